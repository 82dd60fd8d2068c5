"""`likewise verify` on many cases, against running the harnesses by hand (old twice, new once).

    python benchmarks/verify_cases.py [--cases N] [--rounds N]

Every round starts with an empty cache. Exits 1 if the ratio or the memory is over its target.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, NamedTuple

MAX_RATIO = 2
MAX_MEGABYTES = 300

PRICING = """\
def price(order):
    lines = [{"sku": line["sku"], "cents": line["qty"] * line["unit"]} for line in order["lines"]]
    net = sum(line["cents"] for line in lines)
    return {"lines": lines, "net": net, "tax": 0 if order["exempt"] else (net * 825 + 5000) // 10000}
"""
HARNESS = """\
import json, sys
sys.path.insert(0, sys.argv[1])
from pricing import price
style = {"sort_keys": True, "separators": (",", ":")} if sys.argv[2] == "other" else {}
encode = json.JSONEncoder(**style).encode
for line in sys.stdin:
    case = json.loads(line)
    print(encode({"id": case["id"], "output": price(case["input"])}), flush=True)
"""
CONFIG = """\
goal = "Port the pricing"
source = ["legacy/pricing.py"]
write = ["port/**"]
[verify]
old = "{python} harness.py legacy same"
new = "{python} harness.py port {style}"
cases = "cases.jsonl"
mutants = 0
"""
# Harnesses in two languages order keys and place spaces differently, which rules out comparing answers as text.
STYLES = {"same": "both sides print the same text", "other": "the sides print other key order and spacing"}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float


def make_project(folder: Path, count: int, style: str, code: str = PRICING, settings: str = "") -> None:
    draw = random.Random(1).randrange
    for side in ("legacy", "port"):
        (folder / side).mkdir(parents=True)
        (folder / side / "pricing.py").write_text(code)
    (folder / "harness.py").write_text(HARNESS)
    (folder / "likewise.toml").write_text(CONFIG.format(python=sys.executable, style=style) + settings)
    with (folder / "cases.jsonl").open("w") as cases:
        for number in range(count):
            lines = [{"sku": f"S{draw(9999)}", "qty": draw(1, 50), "unit": draw(1, 99999)} for _ in range(draw(1, 4))]
            print(json.dumps({"id": f"c{number}", "input": {"lines": lines, "exempt": not draw(9)}}), file=cases)
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)


def timed(argv: list[str], folder: Path, out: Path, stdin: IO[bytes] | None = None, home: str = "") -> Cost:
    # PYTHONUNBUFFERED and its like would slow only the runs by hand, since the sandbox does not pass them on.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {"LIKEWISE_HOME": home}
    began = time.perf_counter()
    with out.open("wb") as stdout, subprocess.Popen(argv, cwd=folder, env=env, stdin=stdin, stdout=stdout) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{argv} exited with {process.returncode}: {out.read_text()[:2000]}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def by_hand(folder: Path, style: str) -> Cost:
    costs = []
    for side in (["legacy", "same"], ["legacy", "same"], ["port", style]):
        with (folder / "cases.jsonl").open("rb") as cases:
            costs.append(timed([sys.executable, "harness.py", *side], folder, folder.parent / "answers", cases))
    walls, cpus, sizes = zip(*costs, strict=True)
    return Cost(sum(walls), sum(cpus), max(sizes))


def by_likewise(folder: Path, count: int) -> Cost:
    out = folder.parent / "result"
    with tempfile.TemporaryDirectory() as home:
        cost = timed([sys.executable, "-m", "likewise", "verify", "--json"], folder, out, home=home)
    if json.loads(out.read_text())["tasks"][0]["cases"]["exact"] != count:
        sys.exit(f"Not every case was compared: {out.read_text()}")
    return cost


def measure(count: int, rounds: int, style: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "project"
        make_project(folder, count, style)
        pairs = [(by_hand(folder, style), by_likewise(folder, count)) for _ in range(rounds)]
    hand, ours = (Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*pairs, strict=True))
    ratio = statistics.median(second.wall_s / first.wall_s for first, second in pairs)
    megabytes = max(second.megabytes for _, second in pairs)
    print(f"{count:,} cases, {STYLES[style]} (median of {rounds})")
    print(f"  by hand          {hand.wall_s:6.2f} s   {hand.cpu_s:6.2f} s of CPU")
    print(f"  likewise verify  {ours.wall_s:6.2f} s   {ours.cpu_s:6.2f} s of CPU outside the sandbox")
    print(f"  ratio {ratio:.2f} (target {MAX_RATIO}), peak {megabytes:.0f} MB (target {MAX_MEGABYTES})")
    return ratio <= MAX_RATIO and megabytes < MAX_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    met = [measure(options.cases, options.rounds, style) for style in STYLES]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
