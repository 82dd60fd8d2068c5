import base64
import json
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import SecretStr
from standardwebhooks import Webhook

from likewise.base.errors import BadInput
from likewise.infra.postgres.database import Database
from likewise.notifications import outbox
from likewise.notifications.addresses import addresses, check_addresses
from likewise.notifications.sending import deliver, remind
from likewise.reviews import reviews
from likewise.threads import events
from tests.support.engine import NO_MODEL, project
from tests.support.stored_runs import open_review, store_run

# Apprise loads all of its plugins, and the one for mail imports this.
pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated:DeprecationWarning")

SECRET = "whsec_" + base64.b64encode(b"a secret that only tests use").decode()


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.received = []
        self.status = 200
        self.answers = threading.Event()
        self.answers.set()
        self.url = f"http://127.0.0.1:{self.server_port}/hook?key=hunter2"
        self.apprise_url = f"json://127.0.0.1:{self.server_port}/"

    @property
    def bodies(self):
        return [json.loads(body) for _, body in self.received]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.answers.wait()
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver(database):
    def start():
        server = stack.enter_context(Receiver())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(server.answers.set)
        return server

    with ExitStack() as stack:
        yield start
    for thread in threading.enumerate():
        if thread.name.startswith("outbox-"):
            thread.join(30)


@pytest.fixture
def task(database):
    with database.transaction() as tx:
        return store_run(tx, "tax")[1]["tax"]


def addressed(settings, **values):
    return settings.model_copy(update={"webhook_secret": SecretStr(SECRET), **values})


def happen(database, task, kind="stalled", message="The key was refused.", times=1):
    with database.transaction() as tx:
        for _ in range(times):
            events.record(tx, task, kind, message, {"cause": "provider_refused"})


def sql(database, statement):
    with database.read() as tx:
        return tx.execute(statement).rowcount


def waiting(database):
    return sql(database, "SELECT FROM outbox UNION ALL SELECT FROM deliveries")


def test_a_webhook_passes_the_standard_verifier_and_links_to_the_review(database, settings, task, receiver):
    hook = receiver()
    with database.transaction() as tx:
        review = open_review(tx, task, tier="high", title="税 \x00 rules")

    deliver(database, addressed(settings, webhook_urls=[hook.url], public_url="https://lw.example/"), wait_s=30)

    [(headers, body)] = hook.received
    sent = Webhook(SECRET).verify(body, headers)
    assert sent["type"] == "review_opened"
    assert (sent["data"]["task"], sent["data"]["name"], sent["data"]["tier"]) == (task, "tax", "high")
    assert sent["data"]["url"] == f"https://lw.example/console/reviews/{review}"
    assert "税" in sent["data"]["message"]
    assert waiting(database) == 0


def test_neither_a_run_nor_its_notifications_write_through_a_read(engine, receiver, monkeypatch, caplog):
    read = Database.read

    @contextmanager
    def read_only(self):
        with read(self) as tx:
            tx.execute("SET default_transaction_read_only = on")
            try:
                yield tx
            finally:
                tx.execute("RESET default_transaction_read_only")

    monkeypatch.setattr(Database, "read", read_only)
    hook = receiver()
    engine.configure(webhook_secret=SecretStr(SECRET), webhook_urls=[hook.url])
    engine.start(project(**NO_MODEL)).settle().approve().settle()

    assert "read-only" not in caplog.text
    assert (engine.status(), hook.bodies[0]["type"]) == ("done", "review_opened")


def test_only_committed_events_that_matter_become_news(database, task):
    happen(database, task, kind="verdict")
    with pytest.raises(RuntimeError), database.transaction() as tx:
        events.record(tx, task, "stalled", "Never happened.")
        raise RuntimeError
    assert waiting(database) == 0

    for kind in ("stalled", "rolled_back", "rollback_failed", "run_paused", "run_finished"):
        happen(database, task, kind)
    assert waiting(database) == 5


@pytest.mark.parametrize("status", [500, 302])
def test_a_refused_webhook_is_sent_again_later_under_its_id(database, settings, task, receiver, caplog, status):
    hook = receiver()
    hook.status = status
    settings = addressed(settings, webhook_urls=[hook.url])
    happen(database, task)
    with caplog.at_level(logging.WARNING):
        deliver(database, settings, wait_s=30)
        deliver(database, settings, wait_s=30)
    assert len(hook.received) == 1
    assert "address 1 of LIKEWISE_WEBHOOK_URLS" in caplog.text
    assert "hunter2" not in caplog.text

    hook.status = 204
    sql(database, "UPDATE deliveries SET due_at = now()")
    deliver(database, settings, wait_s=30)

    first, second = (headers["webhook-id"] for headers, _ in hook.received)
    assert first == second
    assert waiting(database) == 0


@pytest.mark.slow
def test_four_workers_send_each_notice_once(database, settings, task, receiver):
    hook = receiver()
    happen(database, task, times=40)
    settings = addressed(settings, webhook_urls=[hook.url])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda db: deliver(db, settings, wait_s=60), [replace(database) for _ in range(4)]))

    ids = [headers["webhook-id"] for headers, _ in hook.received]
    assert len(ids) == len(set(ids)) == 40


def test_the_claim_of_a_dead_worker_lapses(database, settings, task, receiver):
    hook = receiver()
    settings = addressed(settings, webhook_urls=[hook.url])
    [address] = addresses(settings)
    happen(database, task)
    with database.transaction() as tx:
        outbox.address(tx, address.key, outbox.take_news(tx))
        assert outbox.claim(tx, address.key, 1, claim_s=0)

    deliver(database, settings, wait_s=30)

    assert len(hook.received) == 1


def test_an_address_that_hangs_holds_up_no_other(database, settings, task, receiver):
    hung, sound = receiver(), receiver()
    hung.answers.clear()
    settings = addressed(settings, webhook_urls=[hung.url, sound.url])

    for expected in (3, 6):
        happen(database, task, times=3)
        while len(sound.received) < expected or not hung.received:
            deliver(database, settings, wait_s=0)
            time.sleep(0.02)

    assert len(hung.received) == 1


def test_nothing_piles_up_with_no_address_or_a_dead_one(database, settings, task, receiver):
    happen(database, task)
    deliver(database, settings)
    assert waiting(database) == 1, "another worker may have an address"
    sql(database, "UPDATE outbox SET at = now() - interval '2 hours'")
    deliver(database, settings)
    assert waiting(database) == 0

    dead = receiver()
    dead.status = 503
    happen(database, task)
    deliver(database, addressed(settings, webhook_urls=[dead.url]), wait_s=30)
    assert sql(database, "UPDATE deliveries SET created_at = now() - interval '4 days'") == 1
    deliver(database, settings)
    assert waiting(database) == 0


def test_people_get_one_message_for_a_flood_with_the_alarm_first(database, settings, task, receiver):
    chat, pager = receiver(), receiver()
    happen(database, task, message="<!channel> down", times=200)
    happen(database, task, "rollback_failed", "Still at 25%.")

    deliver(database, addressed(settings, notify_urls=[chat.apprise_url], escalate_urls=[pager.apprise_url]), 60)

    [told], [paged] = chat.bodies, pager.bodies
    assert told["title"] == "Likewise: a rollback is NOT confirmed, and 200 more"
    assert told["message"].startswith(f"tax ({task}): Still at 25%.")
    assert "<!channel>" not in told["message"]
    assert paged["message"] == f"tax ({task}): Still at 25%."


def test_an_old_review_is_recalled_then_escalated_and_never_decided(database, settings, task, receiver):
    hook, pager = receiver(), receiver()
    settings = addressed(settings, webhook_urls=[hook.url], escalate_urls=[pager.apprise_url], remind_s=3600)
    with database.transaction() as tx:
        old, _young, decided = (open_review(tx, task, age_s=age) for age in (4000, 3000, 4000))
        tx.execute("UPDATE reviews SET status = 'approved' WHERE id = %s", (decided,))
        tx.execute("DELETE FROM outbox")

    def heard():
        for _ in range(2):
            remind(database, settings)
            deliver(database, settings, wait_s=60)
        return [(body["type"], body["data"]["review"]) for body in hook.bodies]

    assert heard() == [("review_reminder", old)]
    assert not pager.received
    sql(database, "UPDATE reviews SET reminded_at = reminded_at - interval '1 hour'")
    assert heard() == [("review_reminder", old), ("review_overdue", old)]
    assert [body["title"] for body in pager.bodies] == ["Likewise: a review is overdue"]
    with database.read() as tx:
        assert reviews.get(tx, old).status == "open"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"webhook_urls": ["hunter2.example/hook"]}, "address 1 of LIKEWISE_WEBHOOK_URLS"),
        ({"webhook_urls": ["http://127.0.0.1/hunter2"], "webhook_secret": None}, "LIKEWISE_WEBHOOK_SECRET"),
        ({"notify_urls": ["json://127.0.0.1/", "slak://hunter2"]}, "address 2 of LIKEWISE_NOTIFY_URLS"),
    ],
)
def test_a_wrong_address_is_named_but_not_repeated(settings, values, named):
    with pytest.raises(BadInput, match=named) as refused:
        check_addresses(addressed(settings, **values))
    assert "hunter2" not in str(refused.value)
