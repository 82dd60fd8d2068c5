"""The audit record, newest first."""

from contextlib import suppress
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import StreamingResponse

from likewise.base.errors import NotFound
from likewise.base.paging import Page
from likewise.operations import audit_record
from likewise.operations.audit_record import AuditLine, AuditQuery
from likewise.runs import goals, tasks
from likewise.web.console.visits import TheVisit, page_router

router = page_router()


@router.get("/audit")
def audit_page(visit: TheVisit, run: str = "", task: str = "", after: str | None = None) -> Response:
    task = task.strip()
    entries, error = Page[AuditLine](items=[], next=None), None
    try:
        entries = audit_record.lines_page(visit.ctx, AuditQuery(run, task, newest_first=True), after)
    except NotFound as unknown:
        error = unknown
    with visit.ctx.db.read() as tx:
        # A link gives a task's id, and the form shows its name and its run.
        with suppress(NotFound):
            linked = tasks.get(tx, task)
            run, task = run or linked.run_id, linked.name
        run_goals = goals.recent_and(tx, [run, *(entry.run for entry in entries.items if entry.run)])
    return visit.page(
        "audit.html",
        error=error,
        error_beside=True,
        entries=entries,
        run=run,
        task=task,
        goals=run_goals,
        query=urlencode({"run": run, "task": task}),
        is_first_page=not after,
    )


@router.get("/audit.csv")
def audit_file(visit: TheVisit, run: str = "", task: str = "") -> Response:
    lines = audit_record.lines_csv(visit.ctx, AuditQuery(run, task, newest_first=True))
    headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
    return StreamingResponse(lines, media_type="text/csv", headers=headers)
