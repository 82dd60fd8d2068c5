"""An order that takes a thread off its course, whatever node it is at."""

from typing import Literal

from likewise.base.values import Value


class Order(Value):
    action: Literal["cancel", "restart_spec", "restart_code", "hand_in", "rollback", "regression"]
    by: str
    reason: str = ""
    commit: str | None = None  # hand_in
