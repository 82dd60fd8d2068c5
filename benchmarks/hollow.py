"""The `likewise` command with model, git and harness work left out. Everything else is the real thing."""

import time
from dataclasses import replace

from likewise.cli.main import main
from likewise.reviews.review import Subject
from likewise_graphs import run, task
from likewise_graphs.node import NodeFunction, Result
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.asking import ReviewRequest, ask

_OUTCOMES = {
    "baseline": "usable",
    "build_spec": "ready",
    "generate": "written",
    "verify": "pass",
    "assess": "needs_people",
    "land": "landed",
}


def _gives(outcome: str) -> NodeFunction:
    return lambda ctx, state: Result(outcome)


def _review(ctx: NodeContext, state: State) -> Result[str]:
    entered = time.time()
    subject = Subject(title="Release it", effect="Nothing lands.")
    resolution = ask(ctx, state, lambda tx: ReviewRequest("release", "medium", "digest", subject))
    print(f"resumed {resolution.review.id} {entered}", flush=True)
    return Result("approved")


if __name__ == "__main__":
    functions = {name: _gives(outcome) for name, outcome in _OUTCOMES.items()} | {"review_release": _review}
    for name, function in functions.items():
        task.NODES[name] = replace(task.NODES[name], run=function)
    run.NODES["regress"] = replace(run.NODES["regress"], run=_gives("clean"))
    main()
