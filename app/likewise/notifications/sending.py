"""Send notifications, at least once. Any number of workers may do so at the same time."""

import logging
import threading
import time

import psycopg

from likewise.base.errors import BadInput
from likewise.base.fault_points import fault_point
from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database
from likewise.notifications import outbox
from likewise.notifications.addresses import Address, addresses, send
from likewise.notifications.notices import GIVE_UP_S, hears, wait_after

_log = logging.getLogger(__name__)

_CLAIM_S = 120
# A worker with no address leaves news this long, in case another worker has one.
_UNADDRESSED_S = 3600


def deliver(db: Database, settings: Settings, wait_s: float = 1) -> None:
    """Queue new notices and send what is due. Each address has its own thread, which may outlast `wait_s`."""
    known = addresses(settings)
    while known and _address_news(db, known):
        pass
    keep_news_s = GIVE_UP_S if known else _UNADDRESSED_S
    with db.transaction() as tx:
        lost = outbox.expire(tx, news_s=keep_news_s, deliveries_s=GIVE_UP_S)
        if lost:
            _log.error("Gave up %d notifications that could not be delivered in three days.", lost)
        due = [address for address in known if outbox.has_due(tx, address.key)]
    busy = {thread.name for thread in threading.enumerate()}
    senders = []
    for address in due:
        name = f"outbox-{id(db)}-{address.key}"
        if name not in busy:
            senders.append(threading.Thread(target=_send_due, args=(db, settings, address), name=name, daemon=True))
    for sender in senders:
        sender.start()
    deadline = time.monotonic() + wait_s
    for sender in senders:
        sender.join(max(0, deadline - time.monotonic()))


def remind(db: Database, settings: Settings) -> None:
    """Tell people again of reviews that have waited long. The reviews stay open, however long."""
    if addresses(settings):
        with db.transaction() as tx:
            outbox.add_reminders(tx, settings.remind_s)


def _address_news(db: Database, known: list[Address]) -> bool:
    """Turn a batch of the outbox into one delivery for each address. True if more may be left."""
    with db.transaction() as tx:
        news = outbox.take_news(tx)
        if not news:
            return False
        for address in known:
            outbox.address(tx, address.key, [notice for notice in news if hears(address.audience, notice)])
    return len(news) == outbox.BATCH


def _send_due(db: Database, settings: Settings, address: Address) -> None:
    try:
        # People get at most one message a round, with everything that is due in it.
        while _send_next(db, settings, address) and address.audience == "webhook":
            pass
    except psycopg.OperationalError:
        _log.warning("Postgres went away while sending to %s. What was claimed will be sent again.", address.label)
    except Exception:
        _log.exception("Sending to %s failed. What was claimed will be sent again.", address.label)


def _send_next(db: Database, settings: Settings, address: Address) -> bool:
    at_once = 1 if address.audience == "webhook" else outbox.BATCH
    with db.transaction() as tx:
        claimed = outbox.claim(tx, address.key, at_once, _CLAIM_S)
    if not claimed:
        return False
    try:
        with fault_point("notify"):
            problem = send(address, [delivery.notice for delivery in claimed], settings)
    except BadInput as error:
        problem = str(error)
    with db.transaction() as tx:
        if problem is None:
            outbox.arrived(tx, claimed)
            return True
        wait = wait_after(min(delivery.tries for delivery in claimed))
        outbox.put_off(tx, claimed, wait)
    _log.warning("A notification did not reach %s (%s). Next try in %d s.", address.label, problem, wait)
    return False
