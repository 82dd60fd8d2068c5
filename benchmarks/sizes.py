"""What each kind of input costs at a usual size and at ten times it.

    python -m benchmarks.sizes [NAME ...]

Cost is the CPU time of this process and its commands, without Postgres: the least of three rounds, each with new
data and an empty cache. Exits 1 if ten times the size costs more than twenty times as much.
"""

import argparse
import json
import resource
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import httpx

from likewise.access.sessions import sign_in
from likewise.base.errors import LikewiseError
from likewise.base.rewriting import plain_text, rewritten
from likewise.base.settings import Settings
from likewise.cli.in_process import InProcess
from likewise.infra.app_context import AppContext
from likewise.infra.git.mirror import Mirror
from likewise.project.loading import load_project
from likewise.runs.starting import StartRequest, start_run
from likewise.verifier.patch import patch_problems
from likewise.verifier.working_tree import WorkingTree
from likewise.wiring import connect

MAX_RATIO = 20  # linear growth gives 10, and quadratic growth 100
ROUNDS = 3

CONFIG = """\
goal = "Port it"
source = ["legacy/{task}.*"]
write = ["port/**"]
read = ["legacy/{task}.txt"]
spec = "none"
[verify]
old = "sed -f legacy/{task}.txt"
new = "sed -f port/{task}.txt"
cases = "cases/{task}.jsonl"
mutants = 0
[coder]
command = "true"
[plan]
each = "legacy/*"
"""
# Each side answers with the input, and the new one gets a number wrong, so that every answer is taken apart.
ECHO = 's/"task":"[^"]*","input"/"output"/\n'
SPOIL = "s/-1/-2/\n"

Work = Callable[[], object]


def repository(folder: Path, files: Mapping[str, str]) -> Path:
    repo = folder / "repo"
    # The name of the folder makes every commit new, so that nothing is remembered from an earlier round.
    for name, text in {"likewise.toml": f"# {folder.name}\n{CONFIG}", **files}.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_bytes(text.encode())
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=repo, check=True)
    return repo


def body(ctx: AppContext, folder: Path, kilobytes: int) -> Work:
    order = {"lines": [{"sku": f"S{number}", "cents": number * 1.5} for number in range(50)]}
    item = {"variant": "new", "input": order, "old": {"output": order}, "new": {"output": order}}
    items = [item] * (kilobytes * 1000 // len(json.dumps(item)))
    text = json.dumps({"id": folder.name, "flag": "main", "items": items})
    client = httpx.Client(base_url="http://likewise", transport=InProcess(ctx, "benchmark"))
    client.post("/v1/observations", json={})
    return lambda: client.post("/v1/observations", content=text).raise_for_status()


def tasks(ctx: AppContext, folder: Path, count: int) -> Work:
    files = {f"legacy/t{number}.txt": ECHO for number in range(count)}
    files |= {f"cases/t{number}.jsonl": f'{{"id": "c", "input": {number}}}\n' for number in range(count)}
    request = StartRequest(repo=str(repository(folder, files)))
    return lambda: start_run(ctx, request, "benchmark", any_repo=True)


def verifying(ctx: AppContext, folder: Path, inputs: list[str]) -> Work:
    lines = "".join(f'{{"id": "c{number}", "input": {given}}}\n' for number, given in enumerate(inputs))
    files = {"legacy/main.txt": ECHO, "port/main.txt": ECHO + SPOIL, "cases/main.jsonl": lines}
    repo = repository(folder, files)

    def work() -> None:
        working = WorkingTree(repo, "HEAD", ctx.settings)
        [task] = working.choose(None)
        evidence = working.verify(task).evidence
        if evidence.counts.mismatch != len(inputs) or evidence.mismatches[0].new != "-2":
            sys.exit(f"Not every case was compared: {evidence.reasons}")

    return work


def cases(ctx: AppContext, folder: Path, count: int) -> Work:
    return verifying(ctx, folder, [f'{{"order": {number}, "total": -1}}' for number in range(count)])


def line(ctx: AppContext, folder: Path, kilobytes: int) -> Work:
    return verifying(ctx, folder, ["[" + '{"sku": "S1234567"},' * 50 * kilobytes + "-1]"])


def nesting(ctx: AppContext, folder: Path, depth: int) -> Work:
    return verifying(ctx, folder, [f'{{"a": {number}, "b": ' * depth + "-1" + "}" * depth for number in range(1000)])


def source(name: str, kilobytes: int) -> str:
    """With mixed line ends, which are the dearest to keep."""
    lines = (f"{name}_{number:07} = price({number % 10})".ljust(38) for number in range(25 * kilobytes))
    return "".join(line + ("\r\n" if number % 2 else "\n") for number, line in enumerate(lines))


def every_tenth_line_changed(data: bytes) -> bytes:
    return rewritten(data, plain_text(data).replace("price(0)", "cost(0)"))


def edit(ctx: AppContext, folder: Path, kilobytes: int) -> Work:
    data = source("total", kilobytes).encode()
    return lambda: every_tenth_line_changed(data)


def patch(ctx: AppContext, folder: Path, count: int) -> Work:
    files = {f"port/m{number}.py": source(f"m{number}", 40) for number in range(count)}
    mirror = Mirror(ctx.settings.cache, str(repository(folder, {"legacy/main.txt": ECHO, **files})))
    base = mirror.tree(mirror.resolve("HEAD"))
    project, [task] = load_project(base, "likewise.toml")

    def work() -> None:
        tree = base.with_files({path: every_tenth_line_changed(base.read(path)) for path in files})
        if patch_problems(project, task, tree, base.changes(tree)) or base.apply(base.diff(tree)) != tree:
            sys.exit("The patch was not accepted.")

    return work


def sign_ins(ctx: AppContext, folder: Path, count: int) -> Work:
    def work() -> None:
        for _ in range(count):
            with suppress(LikewiseError):
                sign_in(ctx, folder.name, token=secrets.token_hex())

    return work


class Measure(NamedTuple):
    prepare: Callable[[AppContext, Path, int], Work]
    usual: int
    unit: str


MEASURES = {
    "body": Measure(body, 400, "kB of observations, posted"),
    "tasks": Measure(tasks, 200, "tasks, started"),
    "cases": Measure(cases, 5000, "cases, verified"),
    "line": Measure(line, 400, "kB in one case, verified"),
    "nesting": Measure(nesting, 9, "levels in each of 1,000 cases, verified"),
    "edit": Measure(edit, 400, "kB in one file, rewritten"),
    "patch": Measure(patch, 20, "files of 40 kB, changed, checked and applied"),
    "sign-in": Measure(sign_ins, 300, "wrong sign-ins from one address"),
}


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="likewise-sizes-") as folder:
        yield Path(folder)


def cpu_so_far() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cpu_seconds(ctx: AppContext, measure: Measure, size: int) -> float:
    with scratch() as folder:
        settings = ctx.settings.model_copy(update={"home": folder / "home"})
        work = measure.prepare(replace(ctx, settings=settings), folder, size)
        before = cpu_so_far()
        work()
        return cpu_so_far() - before


def report(ctx: AppContext, name: str) -> bool:
    measure = MEASURES[name]
    sizes = (measure.usual, 10 * measure.usual)
    rounds = [[cpu_seconds(ctx, measure, size) for size in sizes] for _ in range(ROUNDS)]
    usual, large = map(min, zip(*rounds, strict=True))
    what = f"{sizes[0]:,} and {sizes[1]:,} {measure.unit}"
    print(f"{name:8} {usual:6.2f} s {large:6.2f} s  ratio {large / usual:4.1f}  {what}", flush=True)
    return large <= MAX_RATIO * usual


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Only these: {', '.join(MEASURES)}.")
    chosen = parser.parse_args().names or list(MEASURES)
    if unknown := set(chosen).difference(MEASURES):
        parser.error(f"There is no measure {', '.join(unknown)}. Choose from {', '.join(MEASURES)}.")
    with scratch() as home, connect(Settings(database_url=None, home=home)) as ctx:
        met = [report(ctx, name) for name in chosen]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
