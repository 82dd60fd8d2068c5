"""`call` against a hand-written harness: whole verifications of one project, each with an empty cache.

    python -m benchmarks.kinds [--cases N] [--rounds N]

The hand-written harness does the same work as far as a page of code can: it keeps prints out of the answers, reports
errors, and notices changed arguments. It neither freezes the clock nor resets state. Exits 1 if a ratio is over 1.5.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.doc_examples import verify_files

MAX_RATIO = 1.5

PYTHON = """\
def price(lines, exempt):
    priced = [{"sku": line["sku"], "cents": line["qty"] * line["unit"]} for line in lines]
    net = sum(line["cents"] for line in priced)
    return {"lines": priced, "net": net, "tax": 0 if exempt else (net * 825 + 5000) // 10000}
"""
PYTHON_HARNESS = """\
import copy, json, sys
sys.path.insert(0, sys.argv[1])
answers, sys.stdout = sys.stdout, sys.stderr
from pricing import price
for line in sys.stdin:
    case = json.loads(line)
    given = copy.deepcopy(case["input"])
    try:
        answer = {"output": price(**given)}
        if given != case["input"]:
            answer = {"output": {"returned": answer["output"], "changed_args": given}}
    except Exception as error:
        answer = {"error": {"kind": type(error).__name__, "message": str(error)}}
    print(json.dumps({"id": case["id"], **answer}), file=answers, flush=True)
"""
JAVASCRIPT = """\
function price(lines, exempt) {
  const priced = lines.map((line) => ({ sku: line.sku, cents: line.qty * line.unit }));
  const net = priced.reduce((sum, line) => sum + line.cents, 0);
  return { lines: priced, net, tax: exempt ? 0 : Math.floor((net * 825 + 5000) / 10000) };
}
"""
JAVASCRIPT_HARNESS = """\
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const { price } = await import(`./${process.argv[2]}`);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  const given = structuredClone(input);
  let answer;
  try {
    answer = { output: await price(given.lines, given.exempt) };
    if (!isDeepStrictEqual(given, input)) answer = { output: { returned: answer.output, changed_args: given } };
  } catch (error) {
    answer = { error: { kind: error.name, message: error.message } };
  }
  write(JSON.stringify({ id, ...answer }) + "\\n");
}
"""
# By name: the file, its code, the interpreter, and the hand-written harness's arguments.
LANGUAGES = {
    "Python": ("pricing.py", PYTHON, sys.executable, "harness.py {side}"),
    "CommonJS": ("pricing.cjs", JAVASCRIPT + "exports.price = price;", "node", "harness.mjs {side}/pricing.cjs"),
    "ES module": ("pricing.mjs", "export " + JAVASCRIPT, "node", "harness.mjs {side}/pricing.mjs"),
}


def project(language: str, by_hand: bool, count: int, settings: str) -> dict[str, str]:
    file, code, interpreter, arguments = LANGUAGES[language]
    side = f'{{ call = "{{side}}/{file}:price", with = "{interpreter}" }}'
    if by_hand:
        side = f'"{interpreter} {arguments}"'
    draw = random.Random(1).randrange
    cases = []
    for number in range(count):
        lines = [{"sku": f"S{draw(9999)}", "qty": draw(1, 50), "unit": draw(1, 99999)} for _ in range(draw(1, 4))]
        cases.append(json.dumps({"id": f"c{number}", "input": {"lines": lines, "exempt": not draw(9)}}))
    sides = "".join(f"{name} = {side.replace('{side}', name)}\n" for name in ("old", "new"))
    config = f'goal = "Port"\nsource = "old/*"\nwrite = "new/*"\n[verify]\n{sides}cases = "cases.jsonl"\n{settings}'
    files = {"likewise.toml": config, "cases.jsonl": "\n".join(cases), f"old/{file}": code, f"new/{file}": code}
    return files | {"harness.py": PYTHON_HARNESS, "harness.mjs": JAVASCRIPT_HARNESS}


def seconds(files: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        began = time.perf_counter()
        evidence = verify_files(files, Path(scratch))
        if evidence.verdict != "pass":
            sys.exit(f"The port did not pass: {evidence.reasons} {evidence.log}")
        return time.perf_counter() - began


def measure(language: str, count: int, settings: str, rounds: int) -> bool:
    projects = [project(language, by_hand, count, settings) for by_hand in (True, False)]
    pairs = [[seconds(files) for files in projects] for _ in range(rounds)]
    hand, ours = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(second / first for first, second in pairs)
    work = f"{count:,} cases, {settings or 'mutants and search'}"
    print(f"{language:10} {work:32} by hand {hand:5.2f} s, call {ours:5.2f} s, ratio {ratio:.2f}", flush=True)
    return ratio <= MAX_RATIO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    met = [measure(language, options.cases, "mutants = 0", options.rounds) for language in LANGUAGES]
    met.append(measure("Python", 30, "", options.rounds))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
