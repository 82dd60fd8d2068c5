"""Event streams wait on notifications, lose nothing, and end with their task or their token."""

import json
import time
from contextlib import ExitStack
from datetime import timedelta

import psycopg
import pytest

from likewise.access.tokens import revoke_tokens
from likewise.base.settings import Settings
from likewise.threads import events, following, threads
from likewise.web.api import streaming
from likewise.wiring import connect
from tests.support.api import Api, refusal
from tests.support.engine import wait_for
from tests.support.outages import own_postgres, stopped
from tests.support.serving import served
from tests.support.stored_runs import store_run

STREAM = {"Accept": "text/event-stream"}


class Trace:
    def __init__(self, ctx):
        self.ctx = ctx
        with ctx.db.transaction() as tx:
            self.task = store_run(tx, "main")[1]["main"]
        self.path = f"/v1/tasks/{self.task}/events"

    def note(self, *messages):
        with self.ctx.db.transaction() as tx:
            for message in messages:
                events.record(tx, self.task, "note", message)

    def finish(self):
        with self.ctx.db.transaction() as tx:
            threads.finish(tx, self.task)

    def rows(self, query):
        with self.ctx.db.read() as tx:
            return tx.execute(query).fetchall()

    def follow(self, client, **headers):
        return client.stream("GET", self.path, headers=STREAM | headers)

    def wait_until_followed(self):
        wait_for(lambda: self.rows("TABLE followed_threads"))


@pytest.fixture
def trace(ctx):
    return Trace(ctx)


@pytest.fixture
def client(ctx):
    with served(ctx, Api(ctx).token("ada")) as client:
        yield client


@pytest.fixture(autouse=True)
def _only_notifications_wake_a_stream(monkeypatch):
    monkeypatch.setattr(following, "_RENEW_S", 3600)
    monkeypatch.setattr(following, "_COMMIT_S", 3600)
    monkeypatch.setattr(streaming, "_KEEP_ALIVE_S", 3600)


def streamed(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: "))


def messages(response):
    return (event["message"] for event in streamed(response))


def test_events_stream_live_resume_from_the_last_id_and_end_with_the_task(client, trace):
    trace.note("one\n\ndata: forged")
    with trace.follow(client) as response:
        live = streamed(response)
        first = next(live)
        trace.wait_until_followed()
        trace.note("two")
        second = next(live)
        trace.finish()
        assert list(live) == []

    assert (first["message"], second["message"]) == ("one\n\ndata: forged", "two")
    assert list(streamed(client.get(trace.path, headers={**STREAM, "Last-Event-ID": str(first["id"])}))) == [second]
    assert client.get(trace.path, headers={**STREAM, "Last-Event-ID": str(second["id"])}).status_code == 204


def test_a_trace_of_many_pages_comes_whole_and_once(client, trace):
    written = [str(number) for number in range(500)]
    trace.note(*written[:250])
    with trace.follow(client) as response:
        trace.note(*written[250:])
        trace.finish()
        assert list(messages(response)) == written


def test_an_event_that_commits_after_a_later_one_is_still_sent(client, trace, ctx):
    with trace.follow(client) as response:
        live = messages(response)
        with ctx.db.transaction() as slow:
            events.record(slow, trace.task, "note", "begun first")
            trace.wait_until_followed()
            trace.note("committed first")
            assert next(live) == "committed first"
        assert next(live) == "begun first"


def test_idle_streams_share_one_listener_read_nothing_and_close_when_their_token_is_revoked(
    client, trace, ctx, monkeypatch
):
    reads, read = [], streaming._read
    monkeypatch.setattr(streaming, "_read", lambda *given: reads.append(given) or read(*given))

    def stay_idle():
        before = len(reads)
        time.sleep(1.2)
        return len(reads) == before

    with ExitStack() as stack:
        streams = [stack.enter_context(trace.follow(client)) for _ in range(45)]
        trace.wait_until_followed()
        wait_for(stay_idle)
        assert client.get("/v1/runs").status_code == 200
        listeners = "pg_stat_activity WHERE datname = current_database() AND application_name = 'likewise-streams'"
        assert len(trace.rows(f"SELECT 1 FROM {listeners}")) == 1

        revoke_tokens(ctx, "ada", "test")
        assert [response.read() for response in streams] == [b""] * 45
    wait_for(lambda: not trace.rows(f"SELECT 1 FROM {listeners}"))


def test_an_idle_stream_closes_when_its_token_expires(client, trace, ctx):
    brief = {"Authorization": f"Bearer {Api(ctx).token('bo', lifetime=timedelta(hours=1))}"}
    with trace.follow(client, **brief) as response:
        trace.rows("UPDATE tokens SET expires_at = now() + interval '1 second' WHERE name = 'bo' RETURNING id")
        assert (response.status_code, list(streamed(response))) == (200, [])
    assert refusal(client.get(trace.path, headers=brief)) == (401, "unauthenticated")


def test_a_writer_notifies_only_for_a_task_that_someone_follows(client, trace, ctx, database_url):
    unfollowed = Trace(ctx)
    with psycopg.connect(database_url, autocommit=True) as listener, trace.follow(client):
        listener.execute("LISTEN likewise_streams")
        trace.wait_until_followed()
        unfollowed.note("unheard")
        unfollowed.finish()
        trace.note("heard")
        assert [notice.payload for notice in listener.notifies(timeout=60, stop_after=1)] == [trace.task]


def test_a_stream_beyond_the_limit_is_refused_until_another_closes(client, trace, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_STREAMS", 2)

    def is_taken():
        with trace.follow(client) as response:
            return response.status_code == 200

    with trace.follow(client):
        with trace.follow(client):
            refused = client.get(trace.path, headers=STREAM)
            assert (refusal(refused), refused.headers["Retry-After"]) == ((503, "busy"), "5")
            assert client.get(trace.path).status_code == 200
        wait_for(is_taken)


def test_a_stream_outlives_a_restart_of_postgres_and_misses_nothing(tmp_path):
    with own_postgres(tmp_path) as server, connect(Settings(database_url=server.url, home=tmp_path)) as ctx:
        trace = Trace(ctx)
        with served(ctx, Api(ctx).token("ada")) as client, trace.follow(client) as response:
            live = messages(response)
            trace.wait_until_followed()
            with stopped(server):
                pass
            with psycopg.connect(server.url) as tx:
                tx.execute("DELETE FROM followed_threads")  # as after a crash
                events.record(tx, trace.task, "note", "while nobody listened")
            assert next(live) == "while nobody listened"
            trace.note("afterwards")
            assert next(live) == "afterwards"
