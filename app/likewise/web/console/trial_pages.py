"""A review's trials."""

from likewise.web.console.visits import page_router

router = page_router()
