"""An order that takes a thread off its course, whatever node it is at."""

from typing import Literal

from likewise.base.values import Value

# The node names and state of each graph are stored schema. A change to them that a paused thread could not
# survive needs a new version here, and a worker that still knows the old one.
GRAPH_VERSION = 1


class Order(Value):
    action: Literal["cancel", "restart_spec", "restart_code", "hand_in", "rollback", "regression"]
    by: str
    reason: str = ""
    commit: str | None = None  # hand_in
