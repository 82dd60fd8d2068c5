"""What is deployed, each task's traffic, and what is waiting."""

from likewise.web.console.visits import page_router

router = page_router()
