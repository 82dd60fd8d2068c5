"""What the search adds to `likewise verify`, against the two harnesses answering as many inputs by hand.

Run it from the repository's root: python -m benchmarks.search [--inputs N] [--rounds N]

The search's time is that of `verify` with it, less that of `verify` without it, both with no mutants and an empty
cache. Each harness does the same pricing, once in memory and once through a fresh SQLite database for each case.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.verify_cases import MAX_MEGABYTES, MAX_RATIO, PRICING, Cost, make_project, timed

_REAL_CASES = 30
_THROUGH_SQL = """\
import sqlite3
def price(order):
    db = sqlite3.connect(":memory:")
    db.execute("create table lines (sku text, qty integer, unit integer)")
    db.executemany("insert into lines values (:sku, :qty, :unit)", order["lines"])
    lines = [{"sku": sku, "cents": cents} for sku, cents in db.execute("select sku, qty * unit from lines")]
    net = sum(line["cents"] for line in lines)
    return {"lines": lines, "net": net, "tax": 0 if order["exempt"] else (net * 825 + 5000) // 10000}
"""
# A harness that let an error end its process would measure restarts, not the search.
_CATCHING = """
unguarded = price
def price(order):
    try:
        return unguarded(order)
    except Exception:
        return None
"""
WORKLOADS = {"in memory": PRICING, "through SQLite": _THROUGH_SQL}


def project(folder: Path, code: str, search: int) -> Path:
    make_project(folder, _REAL_CASES, "same", code + _CATCHING, f"search = {search}\n")
    return folder


def verified(folder: Path, inputs: int) -> Cost:
    out = folder.parent / "result"
    with tempfile.TemporaryDirectory() as home:
        cost = timed([sys.executable, "-m", "likewise", "verify", "--json"], folder, out, home=home)
    if json.loads(out.read_text())["tasks"][0]["search"]["tried"] != inputs:
        sys.exit(f"Not every input was tried: {out.read_text()[:2000]}")
    return cost


def by_hand(folder: Path) -> float:
    seconds = 0.0
    for side in ("legacy", "port"):
        with (folder / "cases.jsonl").open("rb") as cases:
            seconds += timed([sys.executable, "harness.py", side, "same"], folder, folder.parent / "out", cases).wall_s
    return seconds


def measure(name: str, inputs: int, rounds: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        code, top = WORKLOADS[name], Path(scratch)
        make_project(top / "hand", inputs, "same", code + _CATCHING)
        without, searching, tenfold = (project(top / str(size), code, size) for size in (0, inputs, 10 * inputs))
        hand, added = [], []
        for _ in range(rounds):
            hand.append(by_hand(top / "hand"))
            added.append(verified(searching, inputs).wall_s - verified(without, 0).wall_s)
        megabytes = verified(tenfold, 10 * inputs).megabytes
    ratio = statistics.median(added) / statistics.median(hand)
    print(f"{inputs:,} inputs, {name} (median of {rounds})")
    print(f"  by hand     {statistics.median(hand):6.2f} s")
    print(f"  the search  {statistics.median(added):6.2f} s")
    print(f"  ratio {ratio:.2f} (target {MAX_RATIO}); {megabytes:.0f} MB at ten times as many (target {MAX_MEGABYTES})")
    return ratio <= MAX_RATIO and megabytes < MAX_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    met = [measure(name, options.inputs, options.rounds) for name in WORKLOADS]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
