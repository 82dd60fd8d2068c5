"""The console: pages rendered on the server, from the same use cases as the REST API."""

from fastapi import APIRouter

from likewise.web.console import (
    assets,
    audit_pages,
    inbox_pages,
    live_pages,
    oncall_pages,
    review_pages,
    run_pages,
    sign_in_pages,
    start_pages,
)

router = APIRouter(include_in_schema=False)
for _module in (
    sign_in_pages,
    assets,
    inbox_pages,
    review_pages,
    start_pages,
    run_pages,
    live_pages,
    oncall_pages,
    audit_pages,
):
    router.include_router(_module.router)
