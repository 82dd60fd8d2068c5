"""What is deployed, each task's traffic, and what is waiting."""

from typing import Annotated, Literal

from fastapi import Query, Response

from likewise.operations import progress, traffic_board
from likewise.operations.traffic_board import FlagGroup
from likewise.web.console.oncall_pages import Sent, oncall_page
from likewise.web.console.visits import TheVisit, page_router

router = page_router()


@router.get("/live")
def live_page(
    visit: TheVisit,
    run: str = "",
    show: FlagGroup | Literal[""] = "",
    name: str = "",
    page: Annotated[int, Query(ge=0, le=10**6)] = 0,
    sent: Sent = None,
) -> Response:
    return oncall_page(
        visit,
        "live.html",
        sent,
        now=progress.conditions(visit.ctx),
        board=traffic_board.board(visit.ctx, run or None, show or None, name.strip(), page),
        run=run,
        show=show,
        name=name.strip(),
        page=page,
    )
