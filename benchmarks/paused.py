"""What 100,000 paused threads cost. They are copies, in SQL, of the rows of a thread that really paused."""

import time
from collections.abc import Callable
from functools import partial

from benchmarks.rig import HOLLOW, Site, p95, process_status, report, rig, seconds

FEW, MANY = 100, 100_000
SAMPLES = 400
_IDLE_S = 15
# Each table, the column that names the thread, and what differs in a copy.
_TABLES = {
    "threads": ("id", {"id": "copy"}),
    "tasks": ("id", {"id": "copy", "name": "copy"}),
    "reviews": ("thread_id", {"id": "'review_' || copy", "thread_id": "copy", "task_id": "copy"}),
    "events": ("thread_id", {"thread_id": "copy"}),
    "checkpoints": ("thread_id", {"thread_id": "copy"}),
    "checkpoint_blobs": ("thread_id", {"thread_id": "copy"}),
    "checkpoint_writes": ("thread_id", {"thread_id": "copy"}),
}


def fill(site: Site, count: int) -> None:
    """The copies only wait. Every approval that is measured is of a real thread."""
    [review] = site.pause(1)
    original = site.value("SELECT thread_id FROM reviews WHERE id = %s", review)
    with site.ctx.db.transaction() as tx:
        for table, (key, changed) in _TABLES.items():
            found = tx.execute(
                "SELECT column_name FROM information_schema.columns"
                " WHERE table_name = %s AND is_identity = 'NO' AND is_generated = 'NEVER'",
                (table,),
            )
            columns = [row["column_name"] for row in found]
            tx.execute(
                f"INSERT INTO {table} ({', '.join(columns)})"
                f" SELECT {', '.join(changed.get(column, column) for column in columns)}"
                f" FROM (SELECT 'task_' || n AS copy FROM generate_series(2, %s) n) copies, {table} WHERE {key} = %s",
                (count, original),
            )
        tx.execute("DELETE FROM outbox")
    with site.ctx.db.read() as tx:  # as Postgres does by itself while so many pile up
        tx.execute("VACUUM ANALYZE")
        tx.execute("CHECKPOINT")


def worker_at_rest(site: Site) -> tuple[float, int, int]:
    """Megabytes, threads and connections."""
    worker = site.processes.start("worker", command=HOLLOW)
    time.sleep(_IDLE_S)
    connections = site.value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name LIKE 'likewise-worker%'"
    )
    found = process_status(worker, "VmHWM") / 1024, process_status(worker, "Threads"), connections
    site.processes.kill(worker)
    return found


def footprint(empty: Site, full: Site) -> bool:
    none, many = worker_at_rest(empty), worker_at_rest(full)
    figures = f"{many[0]:.0f} MB, {many[1]} and {many[2]}, against {none[0]:.0f} MB, {none[1]} and {none[2]} with none"
    # The pool and the executor each grow by one when two chores happen to meet.
    met = many[0] < min(250, none[0] * 1.05) and many[1] <= none[1] + 2 and many[2] <= none[2] + 2
    return report(f"Worker memory, threads and connections with {MANY:,} paused", figures, "as with none", met)


def compare(measure: str, sites: list[Site], sample: Callable[[Site], float]) -> bool:
    few, many = map(p95, zip(*([sample(site) for site in sites] for _ in range(SAMPLES)), strict=True))
    figures = f"{many * 1000:.1f} ms against {few * 1000:.1f} ms, {many / few:.2f} times"
    return report(f"{measure} p95, {MANY:,} paused against {FEW}", figures, "1.5 times at most", many <= 1.5 * few)


def reading(path: str, site: Site) -> float:
    return seconds(lambda: site.client.get(path).raise_for_status())


def approving(waiting: dict[Site, list[str]], site: Site) -> float:
    if not waiting[site]:
        waiting[site] = site.pause(20)
    review = waiting[site].pop()
    took = seconds(lambda: site.approve(review))
    site.wait("SELECT finished FROM threads JOIN reviews ON thread_id = threads.id WHERE reviews.id = %s", review)
    return took


def main() -> bool:
    with rig() as made:
        empty, few, many = Site(made), Site(made), Site(made)
        for site, count in ((few, FEW), (many, MANY)):
            site.serve_hollow()
            fill(site, count)
        met = [
            compare("Approval", [few, many], partial(approving, {few: [], many: []})),
            compare("Inbox", [few, many], partial(reading, "/v1/reviews?status=open")),
            compare("Stalled", [few, many], partial(reading, "/v1/stalled")),
        ]
        many.processes.kill_all()
        return all([*met, footprint(empty, many)])
