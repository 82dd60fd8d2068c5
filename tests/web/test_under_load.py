"""Flags and orders have capacity of their own, large bodies hold nobody up, and an outage is answered."""

import json
import os
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

import psycopg
import pytest
from fastapi.routing import iter_route_contexts

from likewise.access.people import ROLES
from likewise.access.sessions import sign_in
from likewise.base.settings import Settings
from likewise.web import bodies
from likewise.web.console.visits import COOKIE
from likewise.web.gate import MAX_BODY_BYTES
from likewise.web.lanes import CAPACITIES, lane_name
from likewise.web.large_bodies import HUGE_BYTES, LARGE_BYTES
from likewise.wiring import build_app, connect
from tests.support.api import Api, refusal
from tests.support.canaries import built_in, compared
from tests.support.engine import wait_for
from tests.support.outages import all_at_once, children_of, frozen, own_postgres, request_bytes, stopped
from tests.support.serving import served

FLAGS = "/ofrep/v1/evaluate/flags"
WHY = {"reason": "An incident."}


@contextmanager
def everyone(ctx):
    """One client with every role, which is signed in to the console too."""
    token = Api(ctx).token("ada", *ROLES)
    with served(ctx, token) as client:
        client.cookies[COOKIE] = sign_in(ctx, "test", token=token)
        yield client


@contextmanager
def locked(database_url, table):
    """Gives a function that counts who waits for the table."""
    with psycopg.connect(database_url) as holder:
        holder.execute(f"LOCK {table}")
        waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = %s::regclass"
        yield lambda: holder.execute(waiting, (table,)).rowcount


def change(monkeypatch, lane, **capacity):
    monkeypatch.setitem(CAPACITIES, lane, replace(CAPACITIES[lane], **capacity))


def test_flags_observations_and_orders_are_served_while_the_console_holds_all_that_it_can(
    ctx, database_url, monkeypatch
):
    change(monkeypatch, "other", statement_s=600, wait_s=600)
    with everyone(ctx) as client, ThreadPoolExecutor(60) as crowd:
        with locked(database_url, "reviews") as waiters:
            pages = [crowd.submit(client.get, "/") for _ in range(60)]
            wait_for(lambda: waiters() == ctx.db.pool.max_size and client.app.state.lanes["other"]._waiting == 44)

            assert client.post(FLAGS).json() == {"flags": []}
            assert client.get("/readyz").status_code == 200
            assert client.post("/v1/observations", json={"id": "1", "flag": "main", "items": []}).status_code == 200
            assert client.post("/v1/freeze/lift", json=WHY).status_code == 200
            asked = client.get("/confirm?action=freeze").text
            hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', asked))
            assert client.post("/confirm?action=freeze", data=hidden | WHY).status_code == 303
            assert not any(page.done() for page in pages)
        assert {page.result().status_code for page in pages} == {200}


def test_every_route_that_only_on_call_may_use_is_in_the_lane_for_orders(ctx):
    others = Api(ctx).person("ada", "orchestrator", "approver", "app")
    for route in iter_route_contexts(build_app(ctx).routes):
        if route.path.startswith("/v1/") and "POST" in route.methods:
            path = re.sub(r"\{\w+\}", "x", route.path)
            is_an_order = others.post(path, json={}).status_code == 403
            assert (lane_name({"method": "POST", "path": path}) == "orders") == is_an_order, path


@pytest.mark.parametrize(("capacity", "said"), [({"waiting": 0}, "more are waiting"), ({"wait_s": 0.5}, "has waited")])
def test_a_request_beyond_its_lanes_limits_is_refused_and_takes_no_place(
    ctx, database_url, monkeypatch, capacity, said
):
    change(monkeypatch, "other", at_once=1, **capacity)
    with everyone(ctx) as client, ThreadPoolExecutor() as crowd:
        with locked(database_url, "runs") as waiters:
            first = crowd.submit(client.get, "/v1/runs")
            wait_for(waiters)
            refused, page = client.get("/v1/runs"), client.post("/", data={"reason": "What I typed"})
        assert (refusal(refused), said in refused.json()["detail"]) == ((503, "busy"), True)
        assert (page.status_code, "What I typed" in page.text) == (503, True)
        assert first.result().status_code == client.get("/v1/runs").status_code == 200


def test_a_request_whose_statement_waits_too_long_gets_503(ctx, database_url, monkeypatch):
    change(monkeypatch, "other", statement_s=1)
    with everyone(ctx) as client, locked(database_url, "runs"):
        assert refusal(client.get("/v1/runs")) == (503, "unavailable")


def test_a_crowd_gets_503_from_a_frozen_or_stopped_postgres_and_is_served_after_it(tmp_path, monkeypatch):
    for lane in CAPACITIES:  # so that nothing but the outage itself can end a wait
        change(monkeypatch, lane, statement_s=600, wait_s=600)
    with (
        own_postgres(tmp_path) as server,
        connect(Settings(database_url=server.url, home=tmp_path)) as ctx,
        everyone(ctx) as client,
    ):
        headers = {"Authorization": client.headers["Authorization"], "Cookie": f"{COOKIE}={client.cookies[COOKIE]}"}
        requests = [
            request_bytes("POST", FLAGS, headers),
            request_bytes("GET", "/v1/runs", headers),
            request_bytes("POST", "/v1/freeze", headers, json.dumps(WHY).encode()),
            request_bytes("GET", "/runs", headers),
        ]
        for outage in (frozen, stopped):
            with outage(server):
                answers = all_at_once(str(client.base_url), requests * 50)
                assert client.get("/healthz").status_code == 200
            kinds = Counter((status, "text/html" in head) for status, head, _ in answers)
            assert kinds == {(503, False): 150, (503, True): 50}
            wait_for(lambda: {status for status, _, _ in all_at_once(str(client.base_url), requests)} == {200})


def test_flags_are_read_while_a_large_body_is_parsed(ctx, monkeypatch):
    parsing, read, check = Event(), Event(), bodies.check_json

    def slowly(text):
        parsing.set()
        assert read.wait(60)
        check(text)

    monkeypatch.setattr(bodies, "check_json", slowly)
    with everyone(ctx) as client, ThreadPoolExecutor() as sender:
        order = sender.submit(client.post, "/v1/freeze", json={"reason": "x" * LARGE_BYTES})
        assert parsing.wait(60)
        assert client.post(FLAGS).status_code == 200
        read.set()
        assert order.result().json()["frozen"]


def test_a_huge_form_is_parsed_away_from_the_loop_and_few_such_bodies_at_a_time(ctx, monkeypatch):
    parsing, refused = Event(), Event()

    def slowly(text):
        parsing.set()
        assert refused.wait(60)
        return text

    monkeypatch.setattr("likewise.web.console.visits.clean", slowly)
    change(monkeypatch, "huge", at_once=1, waiting=0)
    with everyone(ctx) as client, ThreadPoolExecutor() as sender:
        form = sender.submit(client.post, "/sign-in", data={"token": "x" * HUGE_BYTES})
        assert parsing.wait(60)
        assert refusal(client.post("/v1/runs", json={"repo": "x" * HUGE_BYTES})) == (503, "busy")
        assert client.post("/v1/freeze", json={"reason": "x" * LARGE_BYTES}).status_code == 200
        refused.set()
        assert (form.result().status_code, "not known here" in form.result().text) == (401, True)


def batch_processes():
    return [pid for pid in children_of(os.getpid()) if b"answer_batches" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def test_large_batches_go_to_a_process_that_answers_as_the_server_would_and_is_replaced_if_it_dies(engine, ctx):
    engine.start(built_in(hold_s=3600)).settle()
    fine = [compared(number, "same", "same") for number in range(999)]
    with everyone(ctx) as client:

        def post(batch_id, items, **options):
            return client.post("/v1/observations", json={"id": batch_id, "flag": "main", "items": items}, **options)

        assert (post("small", fine[:10]).json()["counted"], batch_processes()) == (10, [])
        assert post("large", fine).json()["counted"] == 999
        assert "`items.999.variant`" in post("wrong", [*fine, {"variant": "newer"}]).json()["detail"]
        assert refusal(client.post("/v1/observations", content=b"[" * 2 * LARGE_BYTES)) == (400, "bad_json")
        assert refusal(client.post("/v1/observations", content=iter([b" " * MAX_BODY_BYTES, b" "])))[0] == 413
        approver = {"Authorization": f"Bearer {Api(ctx).token('bo')}"}
        assert refusal(post("forbidden", fine, headers=approver)) == (403, "role_missing")

        [process] = batch_processes()
        os.kill(process, signal.SIGSTOP)
        with ThreadPoolExecutor() as sender:
            cut_short = sender.submit(post, "differs", [*fine, compared(7, 21, 22)])
            wait_for(client.app.state.lanes["batches"]._places.locked)
            assert client.post(f"{FLAGS}/main", json={"context": {"targetingKey": "a"}}).json()["reason"] == "SPLIT"
            os.kill(process, signal.SIGKILL)
            assert refusal(cut_short.result()) == (503, "unavailable")

        assert post("large", fine).json()["repeated"]
        assert post("differs", [*fine, compared(7, 21, 22)]).json()["mismatches"] == 1
        assert client.post(f"{FLAGS}/main").json()["value"] == "old"
    assert batch_processes() == []
