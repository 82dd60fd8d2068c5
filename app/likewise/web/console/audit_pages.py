"""The audit record, as a page and as a file."""

from fastapi import Response
from fastapi.responses import StreamingResponse

from likewise.operations import reporting
from likewise.web.console.visits import TheVisit, page_router

router = page_router()


@router.get("/audit")
def audit_page(visit: TheVisit, run: str | None = None, after: str | None = None) -> Response:
    return visit.page("audit.html", run=run, entries=reporting.audit_page(visit.ctx, run_id=run, after=after))


@router.get("/audit.csv")
def audit_file(visit: TheVisit, run: str | None = None) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
    return StreamingResponse(reporting.audit_csv(visit.ctx, run_id=run), media_type="text/csv", headers=headers)
