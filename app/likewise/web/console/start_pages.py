"""Starting a run."""

from likewise.web.console.visits import page_router

router = page_router()
