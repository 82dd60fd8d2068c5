"""How many mistakes planted in SQL reports are found from one seed case, and whether their right twins pass.

Run it from the repository's root: python -m benchmarks.sql_reports [NAME ...] [--empty]

Search has its default size. Mutants are off, because the cases that they add would find some mistakes first. A mistake
counts as found only if the seed case misses it and the verdict is `fail`.
"""

import argparse
import json
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from likewise.compare.evidence import Evidence
from likewise.verifier.kinds.table import harness_for
from tests.support.ports import attempt, make_oracle, rebased

LEAST_FOUND = 0.9
_CORPUS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
_CONFIG = """
goal = "Port the report"
source = ["old.sql"]
write = ["new.sql"]
[verify]
old = {{ sql = "old.sql", database = {{ engine = "{0}", schema = "schema.sql" }} }}
new = {{ sql = "new.sql", database = {{ engine = "{1}", schema = "schema.sql" }} }}
cases = "cases.jsonl"
mutants = 0
"""


def verified(report: dict[str, Any], empty: bool, folder: Path, home: Path) -> tuple[Evidence, Evidence, Evidence]:
    """The wrong port on the seed case alone, the wrong port, and the right one."""
    schema, config = _CORPUS["schemas"][report["schema"]], _CONFIG.format(*report["engines"])
    given = {"args": report["args"]} if "args" in report else {}
    if not empty:
        given["tables"] = schema["seed"]
    files = {"schema.sql": schema["ddl"], "old.sql": report["old"], "likewise.toml": config}
    folder.mkdir()
    (folder / "home").symlink_to(home)
    unsearched = make_oracle(folder, files | {"cases.jsonl": json.dumps({"id": "seed", "input": given})})
    verify = unsearched.project.config.verify
    size = min(harness_for(side, "main").search_size for side in (verify.old, verify.new))
    oracle = rebased(unsearched, {"likewise.toml": f"{config}search = {size}\n"})
    assert report["mistake"][0] in report["right"]
    wrong = {"new.sql": report["right"].replace(*report["mistake"])}
    return attempt(unsearched, wrong), attempt(oracle, wrong), attempt(oracle, {"new.sql": report["right"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help="Only these reports.")
    parser.add_argument("--empty", action="store_true", help="Start from a case with no rows.")
    arguments = parser.parse_args()
    reports = [each for each in _CORPUS["reports"] if not arguments.only or each["name"] in arguments.only]
    found = passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        home.mkdir()
        for report in reports:
            seeded, wrong, right = verified(report, arguments.empty, Path(scratch, report["name"]), home)
            outcome = "found" if wrong.verdict == "fail" else "missed"
            if seeded.verdict == "fail":
                outcome = "unsound: the seed shows it"
            found += outcome == "found"
            passed += right.verdict == "pass"
            engines = " to ".join(report["engines"])
            print(f"{report['name']:<30} {engines:<22} {outcome:<8} twin: {right.verdict}", flush=True)
    print(f"found               {found} of {len(reports)} (target: {LEAST_FOUND:.0%} or more)")
    print(f"right twins passed  {passed} of {len(reports)} (target: all)")
    sys.exit(found < LEAST_FOUND * len(reports) or passed < len(reports))


if __name__ == "__main__":
    main()
