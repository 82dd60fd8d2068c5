"""A run's figures, and the audit record."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from likewise.base.paging import DEFAULT_LIMIT, MAX_LIMIT, Page, page_of, position
from likewise.base.spreadsheet import csv_line
from likewise.base.values import Value
from likewise.infra.app_context import Backend
from likewise.operations.figures import run_figures
from likewise.operations.report import Figures
from likewise.runs import runs
from likewise.threads import audit


class AuditView(Value):
    id: int
    at: datetime
    actor: str
    action: str
    run: str | None
    task: str | None
    review: str | None
    digest: str | None
    reason: str
    detail: dict[str, Any]


def report(backend: Backend, run_id: str) -> Figures:
    with backend.db.read() as tx, tx.transaction():
        # One snapshot, so that the figures of a live run agree with each other.
        tx.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        return run_figures(tx, run_id)


def audit_page(
    backend: Backend, *, run_id: str | None = None, after: str | None = None, limit: int = DEFAULT_LIMIT
) -> Page[AuditView]:
    """Oldest first."""
    with backend.db.read() as tx:
        run_id = runs.get(tx, run_id).id if run_id else None
        entries = audit.page(tx, run_id=run_id, after=position(after), limit=limit + 1)
    return page_of([_view(entry) for entry in entries], limit, lambda entry: entry.id)


def audit_csv(backend: Backend, *, run_id: str | None = None, after: str | None = None) -> Iterator[str]:
    """All that follows `after`. A wrong run or cursor is refused here, before the first line is asked for."""

    def lines(page: Page[AuditView]) -> Iterator[str]:
        yield "\ufeff" + csv_line(AuditView.model_fields)  # without the mark, Excel misreads all but ASCII
        while True:
            yield "".join(csv_line(entry.model_dump(mode="json").values()) for entry in page.items)
            if not page.next:
                return
            page = audit_page(backend, run_id=run_id, after=page.next, limit=MAX_LIMIT)

    return lines(audit_page(backend, run_id=run_id, after=after, limit=MAX_LIMIT))


def _view(entry: audit.AuditEntry) -> AuditView:
    task = None if entry.thread_id == entry.run_id else entry.thread_id
    return AuditView(**dict(entry), run=entry.run_id, task=task, review=entry.review_id)
