"""The `sql` kind beside a harness written by hand, and a fresh Postgres state beside CREATE DATABASE ... TEMPLATE.

Run it from the repository's root: python -m benchmarks.sql_speed [kind|state]

Each figure is the median of three rounds, in which the two take turns.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

from likewise.verifier.kinds.database.postgres import Postgres
from likewise.verifier.kinds.database.postgres_server import Server, initialise
from likewise.verifier.kinds.database.statements import split
from likewise.verifier.oracle import gather
from tests.support.databases import database_oracle, sql_side

MAX_RATIO = 1.5
ROUNDS = 3
CASES = {"sqlite": 2000, "duckdb": 300, "postgres": 1000}
RESETS = 30
SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, region TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), status TEXT, cents INTEGER);
"""
QUERY = """SELECT region, count(*) AS orders, sum(cents) AS cents FROM orders JOIN customers c ON c.id = customer_id
WHERE status <> 'void' GROUP BY region ORDER BY region"""
# The same work: an engine of its own in the sandbox, the schema once, and for each case rows, query and rollback.
BY_HAND = """
import json, pathlib, sys, tempfile
engine, mark = sys.argv[1], "?"
if engine == "sqlite":
    import sqlite3
    db = sqlite3.connect(":memory:", isolation_level=None)
elif engine == "duckdb":
    import duckdb
    db = duckdb.connect()
else:
    from likewise.verifier.kinds.database.postgres_server import Server
    server = Server(pathlib.Path(sys.argv[2]), pathlib.Path(tempfile.mkdtemp()))
    import psycopg
    server.wait()
    db = psycopg.connect(host=str(server.data), port=server.port, user="postgres", dbname="template1", autocommit=True)
    mark = "%s"
cursor = db.cursor()
for statement in open("schema.sql").read().split(";")[:-1]:
    cursor.execute(statement)
query = open("old.sql").read()
for line in sys.stdin:
    case = json.loads(line)
    cursor.execute("BEGIN")
    for table, rows in case["input"]["tables"].items():
        sql = f"INSERT INTO {table} ({','.join(rows[0])}) VALUES ({','.join([mark] * len(rows[0]))})"
        cursor.executemany(sql, [list(row.values()) for row in rows])
    rows = cursor.execute(query).fetchall()
    output = [dict(zip([column[0] for column in cursor.description], row)) for row in rows]
    cursor.execute("ROLLBACK")
    print(json.dumps({"id": case["id"], "output": output}), flush=True)
"""


def tables(random: Random) -> dict[str, list[dict[str, object]]]:
    status = ["paid", "open", "void"]
    return {
        "customers": [{"id": at, "region": random.choice("nsew")} for at in range(3)],
        "orders": [
            {"id": at, "customer_id": random.randrange(3), "status": random.choice(status), "cents": at * 150}
            for at in range(8)
        ],
    }


def medians(*contenders: Callable[[], float]) -> list[float]:
    rounds = [[each() for each in contenders] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def kind_against_hand(engine: str, folder: Path) -> bool:
    side, random = sql_side("old.sql", engine), Random(1)
    oracle = database_oracle(folder, side, side, {"schema.sql": SCHEMA, "old.sql": QUERY, "hand.py": BY_HAND})
    inputs = {f"c{at}": json.dumps({"tables": tables(random)}) for at in range(CASES[engine])}
    outputs = []

    def timed(by_hand: bool) -> float:
        began = time.perf_counter()
        with oracle.harness("old", oracle.base) as harness:
            if by_hand:
                cluster = json.loads(harness.launch.argv[-1])["database"].get("cluster", "")
                argv = [sys.executable, "hand.py", engine, cluster]
                harness = replace(harness, launch=replace(harness.launch, argv=argv))
            answers = gather(harness, inputs)
        seconds = time.perf_counter() - began
        outputs.append([json.loads(answers[case])["output"] for case in inputs])
        return seconds

    ours, theirs = medians(lambda: timed(False), lambda: timed(True))
    assert all(each == outputs[0] for each in outputs), "The two harnesses answer differently."
    ratio = ours / theirs
    print(f"{engine:<9} {len(inputs)} cases  sql {ours:.2f} s  by hand {theirs:.2f} s  {ratio:.2f} times", flush=True)
    return ratio <= MAX_RATIO


def state_against_template(folder: Path) -> bool:
    """After a case that committed rows. The copy is made the quicker way, by files, and is connected to."""
    initialise(folder / "cluster")
    server = Server(folder / "cluster", folder)
    try:
        engine = Postgres(server)
        for statement in split(SCHEMA):
            engine.define(statement)
        engine.seal()

        def timed(fresh: Callable[[], None]) -> float:
            seconds = 0.0
            for _ in range(RESETS):
                engine.insert(tables(Random(1)))
                began = time.perf_counter()
                fresh()
                seconds += time.perf_counter() - began
                assert not any(table.rows for table in engine.snapshot().values())
            return seconds / RESETS * 1000

        ours, template = medians(lambda: timed(engine.reset), lambda: timed(engine.copy_template))
        engine.close()
    finally:
        server.stop()
    print(f"fresh state {ours:.1f} ms  CREATE DATABASE ... TEMPLATE {template:.1f} ms  (target: faster)")
    return ours < template


def main() -> None:
    chosen, met = sys.argv[1:] or ["kind", "state"], []
    if "kind" in chosen:
        print(f"target: at most {MAX_RATIO} times")
        for engine in CASES:
            with tempfile.TemporaryDirectory() as folder:
                met.append(kind_against_hand(engine, Path(folder)))
    if "state" in chosen:
        # In memory, as it is in the sandbox.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            met.append(state_against_template(Path(folder)))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
