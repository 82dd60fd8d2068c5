import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from likewise.base.errors import Superseded
from likewise.infra.sandbox import open_sandbox
from tests.support.databases import ENGINES, answers, database_oracle, query_answers, sql_side
from tests.support.engine import wait_for
from tests.support.ports import needs_bubblewrap

pytestmark = pytest.mark.slow

SCHEMAS = {
    "sqlite": "CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT);",
    "duckdb": "CREATE SEQUENCE ids; CREATE TABLE notes (id INTEGER PRIMARY KEY DEFAULT nextval('ids'), body TEXT);",
    "postgres": "CREATE TABLE notes (id serial PRIMARY KEY, body text);",
}
FIXED = "INSERT INTO notes (body) VALUES ('first'), ('second');"
# Runs each argument on a connection that it keeps, and commits only when told to.
CLIENT = """
import os, sqlite3
kept = []

def connect():
    scheme, _, path = os.environ["DATABASE_URL"].partition(":///")
    if scheme == "sqlite":
        return sqlite3.connect(path, isolation_level=None)
    if scheme == "duckdb":
        import duckdb
        return duckdb.connect(path)
    import psycopg
    return psycopg.connect(autocommit=True)

def run(*statements):
    kept.append(connect())
    for statement in statements:
        cursor = kept[-1].execute(statement)
    rows = cursor.fetchall() if statement.startswith("SELECT") else None
    if "BEGIN" not in statements:
        kept.pop().close()
    return rows
"""


def client_oracle(folder, engine, **database):
    side = {"call": "old.py:run", "with": sys.executable}
    side["database"] = {"engine": engine, "schema": "schema.sql", **database}
    return database_oracle(
        folder, side, side, {"schema.sql": SCHEMAS[engine] + FIXED, "old.py": CLIENT}, source="old.py"
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_every_case_starts_from_the_same_state_whatever_the_last_one_did(tmp_path, engine):
    look = {"args": ["INSERT INTO notes (body) VALUES ('third')", "SELECT * FROM notes"]}
    deeds = [
        ["UPDATE notes SET body = 'changed' WHERE id = 1"],
        ["DELETE FROM notes"],
        ["CREATE TABLE more (n INTEGER)", "DROP TABLE notes"],
        ["BEGIN", "DELETE FROM notes"],
    ]
    got = answers(client_oracle(tmp_path, engine), look, *(each for deed in deeds for each in ({"args": deed}, look)))
    added = {"notes": {"removed": [], "added": [{"id": 3, "body": "third"}]}}
    assert got[::2] == [{"output": {"result": [[1, "first"], [2, "second"], [3, "third"]], "tables": added}}] * 5
    updated, _, dropped, uncommitted = (each["output"] for each in got[1::2])
    assert updated["tables"] == {
        "notes": {"removed": [{"id": 1, "body": "first"}], "added": [{"id": 1, "body": "changed"}]}
    }
    assert dropped["tables"] == {"more": {"columns": ["n"], "added": []}, "notes": "dropped"}
    assert uncommitted is None


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_that_only_a_query_saw_use_up_no_number(tmp_path, engine):
    given = {"tables": {"notes": [{"body": "mine"}]}}
    got = query_answers(tmp_path, engine, SCHEMAS[engine] + FIXED, "SELECT max(id) AS id FROM notes", given, given, {})
    assert [each["output"] for each in got] == [[{"id": 3}], [{"id": 3}], [{"id": 2}]]


@pytest.mark.parametrize("engine", ENGINES)
def test_clock_and_randomness_are_frozen(tmp_path, engine):
    schema = "CREATE TABLE log (n INTEGER, made TIMESTAMP DEFAULT CURRENT_TIMESTAMP)"
    query = "SELECT CURRENT_DATE AS today, made, random() AS drawn, 'CURRENT_DATE' AS quoted FROM log"
    given = {"tables": {"log": [{"n": 1}]}}
    first, second = query_answers(tmp_path, engine, schema, query, given, given)
    [row] = first["output"]
    assert first == second
    assert (row["today"], row["made"][11:], row["quoted"]) == ("2025-03-14", "09:26:53", "CURRENT_DATE")


def test_a_procedure_may_commit_and_its_next_key_follows_the_rows_of_the_case(tmp_path):
    procedure = """
    CREATE PROCEDURE note(what text, fails boolean, OUT made int) LANGUAGE plpgsql AS $$
    BEGIN
      INSERT INTO notes (body) VALUES (what) RETURNING id INTO made; COMMIT;
      IF fails THEN RAISE EXCEPTION 'too late'; END IF;
    END $$;"""
    inputs = [{"args": ["a", False], "tables": {"notes": [{"id": 7}]}}, {"args": {"what": "b", "fails": True}}]
    done, failed = query_answers(tmp_path, "postgres", SCHEMAS["postgres"], procedure, *inputs)
    assert done["output"]["result"] == 8
    added = {"notes": {"removed": [], "added": [{"id": 1, "body": "b"}]}}
    assert failed == {"output": {"error": "RaiseException", "tables": added}}


def test_a_bad_case_or_schema_is_a_fault_that_says_where(tmp_path):
    bad = [{"nots": []}, {"notes": [{"bdy": 1}]}, {"notes": [{"id": 1}, {"id": 1}]}, {"notes": 1}, {}]
    inputs = [{"tables": tables} for tables in bad]
    *faults, good = query_answers(tmp_path, "sqlite", SCHEMAS["sqlite"], "SELECT count(*) AS n FROM notes", *inputs)
    expected = ["the schema's tables are: notes", "its columns are: id, body", "UNIQUE", "a list of rows"]
    assert all(words in each["fault"] for words, each in zip(expected, faults, strict=True))
    assert good["output"] == [{"n": 0}]
    (tmp_path / "other").mkdir()
    [broken] = query_answers(tmp_path / "other", "sqlite", "CREATE TABLE a (n);\n\nCREATE TABEL b (n);", "SELECT 1")
    assert broken["fault"].startswith("schema.sql, line 3: ")


DUMP = """\
\\restrict abc
SET transaction_timeout = 0;
SELECT pg_catalog.set_config('search_path', '', false);
CREATE DATABASE shop;
CREATE EXTENSION IF NOT EXISTS "uuid-ossp" WITH SCHEMA public;
CREATE TABLE public.visits (id uuid DEFAULT public.uuid_generate_v4());
\\connect shop
CREATE TABLE public."Towns" (id integer NOT NULL, "Name" text, mayor integer NOT NULL); -- it's; here
ALTER TABLE public."Towns" OWNER TO shop_owner;
CREATE TABLE public.people (id integer NOT NULL, town integer NOT NULL, tags text[], extra jsonb);
COPY public."Towns" (id, "Name", mayor) FROM stdin;
1\tZürich; 'old\t1
\\.
INSERT INTO public.people VALUES (1, 1);
ALTER TABLE ONLY public."Towns" ADD CONSTRAINT a PRIMARY KEY (id);
ALTER TABLE ONLY public.people ADD CONSTRAINT b PRIMARY KEY (id);
ALTER TABLE ONLY public.people ADD CONSTRAINT c FOREIGN KEY (town) REFERENCES public."Towns"(id);
ALTER TABLE ONLY public."Towns" ADD CONSTRAINT d FOREIGN KEY (mayor) REFERENCES public.people(id);
CREATE EXTENSION vector WITH SCHEMA public;
CREATE TABLE public.places (spot public.vector(2));
CREATE INDEX near ON public.places USING hnsw (spot public.vector_cosine_ops);
GRANT ALL ON TABLE public.people TO reporting;
"""


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_dump_loads_as_windows_saved_it(tmp_path, sandbox):
    schema = DUMP.replace("\n", "\r\n").encode("utf-16")
    query = 'SELECT "Name", tags, extra FROM "Towns" t JOIN people p ON p.id = mayor ORDER BY t.id'
    person = {"id": 2, "town": 2, "tags": ["x"], "extra": [1]}
    given = {"tables": {"towns": [{"id": 2, "name": "O'Hare", "mayor": 2}], "people": [person]}}
    [answer] = query_answers(tmp_path, "postgres", schema, query, given, settings={"sandbox": sandbox})
    assert answer["output"] == [
        {"name": "Zürich; 'old", "tags": None, "extra": None},
        {"name": "O'Hare", "tags": ["x"], "extra": [1]},
    ]


@needs_bubblewrap
def test_the_server_sees_no_more_of_the_machine_than_the_code_does(tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("not for the sandbox")
    inputs = [{"args": [str(private)]}, {"args": ["PG_VERSION"]}]
    outside, inside = query_answers(tmp_path, "postgres", "", "SELECT pg_read_file($1, 0, 2, true) AS text", *inputs)
    assert (outside["output"], inside["output"]) == ([{"text": None}], [{"text": "18"}])


def _busy_servers():
    """Each is named after the statement that it runs, and no other test runs this one."""
    found = set()
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if b"postgres disposable [local] DO" in file.read_bytes():
                found.add(file)
    return found


def test_a_busy_server_ends_when_its_harness_is_killed_even_with_no_sandbox(tmp_path):
    side = sql_side("old.sql", "postgres")
    files = {"schema.sql": "", "old.sql": "DO $$ BEGIN LOOP PERFORM pg_sleep(0.01); END LOOP; END $$"}
    oracle = database_oracle(tmp_path, side, side, files, settings={"sandbox": "off"}, timeout_s=300)
    stop, others = threading.Event(), _busy_servers()
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(answers, replace(oracle, sandbox=open_sandbox(oracle.settings, stop)), {})
        wait_for(lambda: _busy_servers() - others)
        ours = _busy_servers() - others
        stop.set()
        assert isinstance(asking.exception(), Superseded)
    wait_for(lambda: not ours & _busy_servers())
