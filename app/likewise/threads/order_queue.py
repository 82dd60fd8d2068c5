"""The orders of each thread, in the order that they were given. The thread's checkpoint says how many it has obeyed."""

from likewise.infra.postgres.database import Tx, as_json
from likewise.threads import events
from likewise.threads.order import Order, QueuedOrder


def add(tx: Tx, thread_id: str, number: int, order: Order) -> None:
    tx.execute("INSERT INTO orders (thread_id, number, body) VALUES (%s, %s, %s)", (thread_id, number, as_json(order)))


def after(tx: Tx, thread_id: str, number: int) -> list[QueuedOrder]:
    rows = tx.execute(
        "SELECT number, body FROM orders WHERE thread_id = %s AND number > %s ORDER BY number", (thread_id, number)
    )
    return [QueuedOrder(number=row["number"], **row["body"]) for row in rows]


def refuse(tx: Tx, thread_id: str, order: QueuedOrder, why: str) -> None:
    """Say in the thread's trace, once, that an order is not carried out."""
    refused = tx.execute(
        "UPDATE orders SET refusal = %s WHERE thread_id = %s AND number = %s AND refusal IS NULL",
        (why, thread_id, order.number),
    )
    if refused.rowcount:
        events.record(tx, thread_id, "order_refused", why, order.model_dump(exclude={"number"}))
