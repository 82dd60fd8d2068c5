"""An order that takes a thread off its course, whatever node it is at, and what several of them come to."""

from collections.abc import Sequence
from typing import Literal

from likewise.base.text import shorten
from likewise.base.values import Value

OrderAction = Literal["cancel", "restart_spec", "restart_code", "hand_in", "rollback", "regression"]

# A rollback or a regression only says that the code must change. A person who says how goes ahead of both.
_RANKS: dict[OrderAction, int] = {
    "regression": 0,
    "rollback": 1,
    "restart_code": 2,
    "restart_spec": 2,
    "hand_in": 2,
    "cancel": 3,
}
_RESTARTS = ("restart_spec", "restart_code")


class Order(Value):
    action: OrderAction
    by: str
    reason: str = ""
    commit: str | None = None  # hand_in

    @property
    def words(self) -> str:
        return shorten(f"{self.by}: {self.reason}", 2000)


class QueuedOrder(Order):
    number: int  # its place among the orders of its thread


def leading(queue: Sequence[QueuedOrder]) -> QueuedOrder:
    """The order that says where the thread goes next."""
    leader = max(queue, key=lambda order: (_RANKS[order.action], order.number))
    from_spec = [order for order in queue if order.action == "restart_spec"]
    if leader.action == "restart_code" and from_spec:  # a new spec leads to new code, so both are carried out
        return from_spec[-1]
    return leader


def refusal(order: QueuedOrder, leader: QueuedOrder) -> str | None:
    """Why `order` cannot be carried out along with the leading one. None if it can."""
    if order == leader or order.action not in ("hand_in", *_RESTARTS):
        return None
    if order.action in _RESTARTS and leader.action in _RESTARTS:
        return None
    return f"The {_named(order)} was not carried out: the {_named(leader)} overruled it while it waited for a worker."


def _named(order: Order) -> str:
    if order.commit:
        return f"hand-in of {order.commit[:10]} by {order.by}"
    if order.action in _RESTARTS:
        return f"restart by {order.by}"
    return f"{order.action} by {order.by}"
