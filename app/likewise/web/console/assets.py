"""The style sheet, the script, and files that harnesses attached."""

from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse

from likewise.base.errors import NotFound
from likewise.operations.reporting import attachment
from likewise.web.console.visits import TheVisit, page_router

router = page_router()
_STATIC = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}


@router.get("/static/{name}")
async def static_file(name: str) -> Response:
    if name not in _STATIC:
        raise NotFound("There is no such file.")
    return FileResponse(_STATIC[name], headers={"Cache-Control": "max-age=300"})


@router.get("/attachments/{sha256}")
def attached_file(sha256: str, visit: TheVisit) -> Response:
    content, media_type = attachment(visit.ctx, sha256)
    return Response(content, media_type=media_type, headers={"Cache-Control": "private, max-age=86400"})
