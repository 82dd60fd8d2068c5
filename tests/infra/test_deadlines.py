"""No statement waits for ever, and none that is merely slow is taken for an outage."""

from contextlib import closing
from dataclasses import replace

import psycopg
import pytest

from likewise.base.errors import Unavailable
from likewise.infra.postgres.database import is_outage, open_database
from likewise.infra.postgres.deadlines import Deadlines, Overdue
from likewise.wiring import connect
from tests.support.engine import wait_for
from tests.support.outages import frozen, own_postgres

NEVER = 600


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with own_postgres(tmp_path_factory.mktemp("postgres")) as started:
        yield started


@pytest.fixture
def db(server):
    opened = open_database(server.url, name="test", size=1, deadlines=Deadlines(NEVER, NEVER, silence_s=NEVER))
    with closing(opened.pool):
        with opened.transaction() as tx:
            tx.execute("DROP TABLE IF EXISTS notes; CREATE TABLE notes (n int)")
        yield opened


def within(db, **deadlines):
    return replace(db, deadlines=replace(db.deadlines, **deadlines))


def rows(db, query):
    with db.read() as tx:
        return tx.execute(query).fetchall()


def test_a_slow_statement_outlasts_the_deadline_for_silence_while_postgres_answers_others(db):
    assert rows(within(db, silence_s=1.25), "SELECT 1 AS n FROM pg_sleep(2.5)") == [{"n": 1}]


def test_a_slow_statement_goes_on_while_postgres_takes_no_more_connections(postgres, database_url):
    db = open_database(database_url, name="test", size=1, deadlines=Deadlines(NEVER, NEVER, silence_s=1.25))
    with closing(db.pool), db.read() as tx, psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {tx.info.dbname} ALLOW_CONNECTIONS false")
        assert tx.execute("SELECT 1 AS n FROM pg_sleep(2.5)").fetchall() == [{"n": 1}]


def test_a_statement_past_its_deadline_is_cancelled_and_its_transaction_undone(db, server):
    with psycopg.connect(server.url) as other:
        other.execute("SELECT pg_advisory_xact_lock(1)")
        with pytest.raises(Overdue, match="no answer for") as raised, within(db, statement_s=0.3).transaction() as tx:
            tx.execute("INSERT INTO notes VALUES (1)")
            tx.execute("SELECT pg_advisory_xact_lock(1)")
        wait_for(lambda: not rows(db, "SELECT 1 FROM pg_locks WHERE NOT granted"))
    assert is_outage(raised.value)
    assert rows(db, "TABLE notes") == []


def test_a_command_that_runs_out_of_time_ends_with_a_message(settings):
    with pytest.raises(Unavailable, match=r"no answer for .* Run the command again"), connect(settings) as ctx:
        rows(within(ctx.db, statement_s=0.1), "SELECT pg_sleep(60)")


@pytest.mark.parametrize("way", ["read", "transaction", "batch"])
def test_a_frozen_postgres_is_an_outage_and_the_pool_works_again_after_it(db, server, way):
    use = getattr(within(db, silence_s=0.1), way)
    with frozen(server):
        with pytest.raises(Overdue, match="answered nobody"), use() as tx:
            tx.execute("SELECT 1")
        with pytest.raises(psycopg.OperationalError, match="out of reach"), use():
            pass
    assert rows(db, "SELECT 1 AS n") == [{"n": 1}]


def test_a_transaction_that_was_given_up_does_not_commit_when_postgres_wakes(db, server):
    with pytest.raises(Overdue), within(db, silence_s=0.1).transaction() as tx:
        tx.execute("INSERT INTO notes VALUES (1)")
        with frozen(server):
            tx.execute("INSERT INTO notes VALUES (2)")
    with db.transaction() as tx:
        tx.execute("LOCK notes")
        assert tx.execute("TABLE notes").fetchall() == []
