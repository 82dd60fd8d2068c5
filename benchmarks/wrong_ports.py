"""How many ports with one ordinary mistake `likewise verify` fails, and whether it passes their right twins.

Run it from the repository's root: python -m benchmarks.wrong_ports {seen,unseen} [NAME_OR_KIND ...] [--self-check]
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.corpus.pairs import HALVES, VERSIONS, PortPair, case_lines, compile_java, read_pairs, write_project

LEAST_FOUND = 0.9
_COMMIT = "git init -q && git add . && git -c user.name=corpus -c user.email=corpus@example.com commit -qm Port"


def verified(pair: PortPair, port: str, scratch: Path) -> dict[str, Any]:
    """The task's entry in `likewise verify --json`."""
    folder = scratch / f"{pair.name}-{port}"
    write_project(pair, port, folder, scratch / "classes")
    subprocess.run(_COMMIT, shell=True, cwd=folder, check=True)
    command = [str(Path(sys.executable).with_name("likewise")), "verify", "--json"]
    environment = {**os.environ, "LIKEWISE_HOME": str(scratch / "home")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if not done.stdout:
        raise RuntimeError(f"{pair.name} could not be verified: {done.stderr}")
    [task] = json.loads(done.stdout)["tasks"]
    return task


def outcome(task: dict[str, Any]) -> str:
    if task["verdict"] == "fail":
        return "found"
    if task.get("unusual"):
        return "shown as unusual"
    return "missed"


def measure(pairs: Sequence[PortPair], scratch: Path) -> bool:
    outcomes: Counter[str] = Counter()
    twins: Counter[str] = Counter()
    for pair in pairs:
        wrong = outcome(verified(pair, "wrong", scratch))
        right = verified(pair, "right", scratch)["verdict"]
        outcomes[wrong] += 1
        twins[right] += 1
        print(
            f"{pair.kind:<12} {pair.name:<18} {' to '.join(pair.languages):<22} {wrong:<17} twin: {right}", flush=True
        )
    share = outcomes["found"] / len(pairs)
    print(f"found               {outcomes['found']} of {len(pairs)}, {share:.0%} (target: {LEAST_FOUND:.0%} or more)")
    print(f"shown as unusual    {outcomes['shown as unusual']}")
    print(f"missed              {outcomes['missed']}")
    print(f"right twins failed  {twins['fail']} (target: 0), and {twins['inconclusive']} inconclusive")
    return share >= LEAST_FOUND and twins["pass"] == len(pairs)


def _answers(pair: PortPair, version: str, scratch: Path) -> list[dict[str, Any]]:
    folder = scratch / f"{pair.name}-{version}"
    write_project(pair, "wrong" if version == "wrong" else "right", folder, scratch / "classes")
    command, lines = shlex.split(pair.command(version)), case_lines(pair.inputs())
    done = subprocess.run(command, cwd=folder, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    for answer in answers:
        answer.get("error", {}).pop("message", None)
    return answers


def self_check(pairs: Sequence[PortPair], scratch: Path) -> bool:
    """With the harnesses alone: all versions agree on the cases, and only the wrong one differs on the witness."""
    sound = 0
    for pair in pairs:
        old, right, wrong = (_answers(pair, version, scratch) for version in VERSIONS)
        answered = len(old) == len(pair.inputs()) and not any("fault" in answer for answer in old)
        if answered and old == right and old[:-1] == wrong[:-1] and old[-1] != wrong[-1]:
            sound += 1
        else:
            print(f"{pair.name} is unsound:\n  old   {old}\n  right {right}\n  wrong {wrong}")
    print(f"{sound} of {len(pairs)} pairs are sound")
    return sound == len(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=HALVES)
    parser.add_argument("only", nargs="*", metavar="NAME_OR_KIND", help="Only these pairs.")
    parser.add_argument("--self-check", action="store_true", help="Check the pairs themselves, with no verifier.")
    arguments = parser.parse_args()
    pairs = read_pairs(arguments.half)
    if unknown := set(arguments.only) - {word for pair in pairs for word in (pair.name, pair.kind)}:
        parser.error(f"There is no pair or kind {', '.join(sorted(unknown))} in {arguments.half}.")
    if arguments.only:
        pairs = [pair for pair in pairs if pair.name in arguments.only or pair.kind in arguments.only]
    with tempfile.TemporaryDirectory() as scratch:
        compile_java(pairs, Path(scratch) / "classes")
        met = (self_check if arguments.self_check else measure)(pairs, Path(scratch))
    sys.exit(not met)


if __name__ == "__main__":
    main()
