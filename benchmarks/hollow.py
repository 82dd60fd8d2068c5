"""The `likewise` command with model, git and harness work left out. Everything else is the real thing."""

import time
from collections.abc import Callable

from likewise.cli.main import main
from likewise.reviews.review import Subject
from likewise_graphs import run, task
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.asking import ReviewRequest, ask

_OUTCOMES = {
    "baseline": "usable",
    "build_spec": "ready",
    "generate": "written",
    "verify": "pass",
    "assess": "needs_people",
    "land": "landed",
}


def _gives(outcome: str) -> Callable[[NodeContext, State], Update]:
    return lambda ctx, state: {"outcome": outcome}


def _review(ctx: NodeContext, state: State) -> Update:
    entered = time.time()
    subject = Subject(title="Release it", effect="Nothing lands.")
    resolution = ask(ctx, state, lambda tx: ReviewRequest("release", "medium", "digest", subject))
    print(f"resumed {resolution.review.id} {entered}", flush=True)
    return {"outcome": "approved"}


if __name__ == "__main__":
    task.NODES |= {name: _gives(outcome) for name, outcome in _OUTCOMES.items()} | {"review_release": _review}
    run.NODES["regress"] = _gives("clean")
    main()
