"""The inbox with 100,000 open reviews against 200: `python benchmarks/inbox.py`.

Both databases are measured in turns, through the service function that the API and the console call.
"""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from likewise.base.settings import Settings
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.embedded import Server
from likewise.reviews.inbox import Filters, list_reviews
from likewise.wiring import connect

SIZES = (200, 100_000)
PAGE = 20  # which the small database can fill under every filter
ROUNDS = 200
RUNS = 5
QUERIES = {
    "open": Filters(status="open"),
    "one run": Filters(status="open", run="run_1"),
    "one tier": Filters(status="open", tier="medium"),
    "one kind": Filters(status="open", kind="spec"),
    "waiting for me": Filters(waiting_for="ada"),
    "waiting for whoever started every run": Filters(waiting_for="starter"),
}
FILL = """
    INSERT INTO runs (id, repo, ref, base_commit, folder, project, branch, head, started_by, request_digest)
    SELECT 'run_' || n, '', '', '', '', '{{"config": {{"review": {{"allow_self": false}}}}}}', '', '', 'starter', ''
    FROM generate_series(0, {runs} - 1) n;
    INSERT INTO threads (id, run_id, graph, graph_version)
    SELECT 'task_' || n, 'run_' || n % {runs}, 'task', 1 FROM generate_series(1, {size}) n;
    INSERT INTO tasks (id, run_id, name, plan, inputs, waits_for)
    SELECT id, run_id, id, '{{}}', '{{}}', '{{}}' FROM threads;
    INSERT INTO reviews (id, run_id, thread_id, task_id, turn, kind, tier, digest, needs, subject)
    SELECT 'review_' || seq, run_id, id, id, 1, CASE WHEN seq % 7 = 0 THEN 'spec' ELSE 'release' END,
        CASE WHEN seq % 3 = 0 THEN 'high' ELSE 'medium' END, '', 1, '{{"title": "Release it", "questions": []}}'
    FROM tasks ORDER BY seq;
    ANALYZE
"""


def filled(stack: ExitStack, url: str, size: int) -> AppContext:
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE inbox_{size}")
    ctx = stack.enter_context(connect(Settings(database_url=make_conninfo(url, dbname=f"inbox_{size}"))))
    with ctx.db.transaction() as tx:
        tx.execute(FILL.format(size=size, runs=RUNS))
    return ctx


def milliseconds(ctx: AppContext, filters: Filters) -> float:
    start = time.perf_counter()
    list_reviews(ctx, filters, limit=PAGE)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    with ExitStack() as stack:
        server = Server(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        server.start("-c fsync=off")
        stack.callback(server.stop, "immediate")
        backends = [filled(stack, server.url, size) for size in SIZES]
        print(f"Median ms with {SIZES[0]:,} and {SIZES[1]:,} open reviews")
        for name, filters in QUERIES.items():
            rounds = [[milliseconds(ctx, filters) for ctx in backends] for _ in range(ROUNDS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            print(f"{name:<40}{few:8.2f}{many:8.2f}   ratio {many / few:.2f}")


if __name__ == "__main__":
    main()
