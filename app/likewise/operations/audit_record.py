"""Reading the audit record: all of it, a run's or a task's, by pages or as CSV."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from likewise.base.errors import NotFound
from likewise.base.paging import DEFAULT_LIMIT, MAX_LIMIT, Page, page_of, position
from likewise.base.spreadsheet import csv_line
from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.operations.audit_words import sentence
from likewise.runs import runs
from likewise.threads import audit
from likewise.threads.audit import AuditEntry

# A freeze holds each rollout that is under way while it lasts. One that was promoted is no longer under way, though a
# later rollback gives it a new `ended_at`.
_FREEZES_THAT_HELD = """
    SELECT id, lift_id FROM (
        SELECT id, at, action, lead(id) OVER (ORDER BY id) AS lift_id,
            lead(at, 1, 'infinity') OVER (ORDER BY id) AS lifted_at
        FROM audit WHERE action IN ('rollout.frozen', 'rollout.unfrozen')
    ) frozen
    WHERE action = 'rollout.frozen' AND EXISTS (
        SELECT 1 FROM rollouts
        WHERE {scope} AND created_at < lifted_at AND coalesce(ended_at, 'infinity') > frozen.at AND NOT EXISTS (
            SELECT 1 FROM audit AS ending
            WHERE ending.thread_id = rollouts.thread_id AND ending.id < frozen.id
                AND ending.action IN ('rollout.promoted', 'rollout.rollback_requested')
                AND ending.detail ->> 'rollout' = rollouts.id
        )
    )
"""


@dataclass(frozen=True)
class AuditQuery:
    run: str | None = None
    task: str | None = None  # an id; or a name, which stands for the task of that name in every run
    newest_first: bool = False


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
    task_name: str | None = None


class AuditLine(AuditView):
    """An entry for a person to read."""

    what: str
    review_title: str | None


_LINE_COLUMNS = (
    "at",
    "actor",
    "what",
    "task_name",
    "reason",
    "action",
    "run",
    "task",
    "review",
    "review_title",
    "digest",
    "detail",
    "id",
)


def audit_page(
    ctx: AppContext, query: AuditQuery, after: str | None = None, limit: int = DEFAULT_LIMIT
) -> Page[AuditView]:
    found = _entries(ctx, query, after, limit)
    return Page(items=[_view(entry) for entry in found.items], next=found.next)


def audit_csv(ctx: AppContext, query: AuditQuery, after: str | None = None) -> Iterator[str]:
    return _csv(partial(audit_page, ctx, query), after, list(AuditView.model_fields))


def lines_page(
    ctx: AppContext, query: AuditQuery, after: str | None = None, limit: int = DEFAULT_LIMIT
) -> Page[AuditLine]:
    found = _entries(ctx, query, after, limit)
    lines = [
        AuditLine(**dict(_view(each)), what=sentence(each), review_title=each.review_title) for each in found.items
    ]
    return Page(items=lines, next=found.next)


def lines_csv(ctx: AppContext, query: AuditQuery) -> Iterator[str]:
    return _csv(partial(lines_page, ctx, query), None, _LINE_COLUMNS)


def _csv(read: Callable[[str | None, int], Page[Any]], after: str | None, columns: Sequence[str]) -> Iterator[str]:
    """All that follows `after`. A wrong run, task or cursor is refused here, before the first line is asked for."""

    def lines(page: Page[Any]) -> Iterator[str]:
        yield "\ufeff" + csv_line(columns)  # without the mark, Excel misreads all but ASCII
        while True:
            rows = [entry.model_dump(mode="json") for entry in page.items]
            yield "".join(csv_line(row[column] for column in columns) for row in rows)
            if not page.next:
                return
            page = read(page.next, MAX_LIMIT)

    return lines(read(after, MAX_LIMIT))


def _entries(ctx: AppContext, query: AuditQuery, after: str | None, limit: int) -> Page[AuditEntry]:
    with ctx.db.read() as tx:
        run_id = runs.get(tx, query.run).id if query.run else None
        task_ids = _tasks_called(tx, query.task, run_id) if query.task else []
        found = audit.page(
            tx,
            run_id=run_id,
            task_ids=task_ids,
            also=_freezes_that_held(tx, run_id, task_ids),
            after=position(after),
            limit=limit + 1,
            newest_first=query.newest_first,
        )
    return page_of(found, limit, lambda entry: entry.id)


def _tasks_called(tx: Tx, id_or_name: str, run_id: str | None) -> list[str]:
    rows = tx.execute(
        "SELECT id FROM tasks WHERE (id = %(task)s OR name = %(task)s) AND run_id = coalesce(%(run)s, run_id)",
        {"task": clean(id_or_name), "run": run_id},
    )
    if ids := [row["id"] for row in rows]:
        return ids
    where = run_id or "any run"
    raise NotFound(f"There is no task {id_or_name!r} in {where}. Give a task's whole name, or its id.")


def _freezes_that_held(tx: Tx, run_id: str | None, task_ids: list[str]) -> list[int]:
    """The ids of the entries by which each began, and was lifted."""
    if not run_id and not task_ids:
        return []
    scope = "thread_id = ANY(%(tasks)s)" if task_ids else "run_id = %(run)s"
    rows = tx.execute(_FREEZES_THAT_HELD.format(scope=scope), {"run": run_id, "tasks": task_ids})
    return [entry_id for row in rows for entry_id in (row["id"], row["lift_id"]) if entry_id]


def _view(entry: AuditEntry) -> AuditView:
    return AuditView(**dict(entry), run=entry.run_id, task=entry.task_id, review=entry.review_id)
