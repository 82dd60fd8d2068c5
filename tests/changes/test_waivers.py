import json

import pytest

from likewise.base.errors import BadInput
from likewise.compare.comparison import as_mismatch, compare_answers
from likewise.compare.evidence import Waiver
from likewise.compare.rules import scope_of
from likewise.compare.waiving import listed_differences, open_differences, pinned
from likewise.project.verify_config import Rule
from likewise.runs import attempts, findings
from tests.support.api import Api, decide
from tests.support.changes import flat_port, merged, verified
from tests.support.engine import NO_MODEL, limits, ports, project
from tests.support.repos import git, write_files

RULES = [Rule(path="rows.*.at", ignore=True)]


def output(value):
    return json.dumps({"output": value})


def error(kind, message=""):
    return json.dumps({"error": {"kind": kind, "message": message}})


ANSWERS = {
    "heavy": (output({"total": 3080, "rows": [{"n": 1}]}), output({"total": 3000, "rows": [{"n": 2}]})),
    "longer": (output({"rows": [{"n": 1}]}), output({"rows": [{"n": 5}, {"n": 7, "at": 1}]})),
    "refused": (output(5), error("TooHeavy", "line 3")),
    "crashed": (output(5), '{"fault": "It hung."}'),
}
FOUND = open_differences(ANSWERS, scope_of(RULES), [])


def waive(cases, *paths, found=FOUND):
    return pinned(Waiver(cases=cases, paths=paths, reason="Agreed", group=not cases), found)


@pytest.mark.parametrize(
    ("case", "old", "new", "kind"),
    [
        ("heavy", None, output({"total": 3000.0, "rows": [{"n": 2}]}), "waived"),
        ("heavy", None, output({"total": -1, "rows": [{"n": 2}]}), "mismatch"),
        ("heavy", None, output({"rows": [{"n": 2}]}), "mismatch"),
        ("heavy", None, output({"total": 3000, "rows": [{"n": 2}], "more": 1}), "mismatch"),
        ("heavy", None, error("Oops"), "mismatch"),
        ("heavy", output({"total": 9999, "rows": [{"n": 1}]}), None, "mismatch"),
        ("longer", None, output({"rows": [{"n": 5}, {"n": 7, "at": 2}]}), "waived"),
        ("refused", None, error("TooHeavy", "line 4"), "waived"),
        ("refused", None, error("TypeError"), "mismatch"),
        ("refused", None, output({"error": {"kind": "TooHeavy", "message": "line 3"}}), "mismatch"),
    ],
)
def test_a_waiver_holds_only_for_the_values_that_it_was_given_for(case, old, new, kind):
    was_old, was_new = ANSWERS[case]
    assert compare_answers(case, old or was_old, new or was_new, RULES, [waive([case], "")]).kind == kind


def test_a_group_takes_every_like_difference_and_no_other():
    pins = waive([], "rows.*.n").pins
    assert [(pin.case, pin.path, pin.new) for pin in pins] == [("heavy", "rows.0.n", "2"), ("longer", "rows.0.n", "5")]
    assert waive([], "").cases == ["refused"]


def test_a_review_that_an_earlier_release_opened_pins_what_it_lists():
    listed = listed_differences([as_mismatch(case, each) for case, found in FOUND.items() for each in found])
    assert waive([], "rows.*.n", "total", found=listed) == waive([], "rows.*.n", "total")


@pytest.mark.parametrize(
    ("cases", "path", "said"),
    [
        (["light"], "", "`light` agrees"),
        (["heavy"], "totl", "It differs at `rows.0.n`, `total`"),
        (["refused"], "total", "It differs at '' (the whole answer)"),
        (["crashed"], "", "gave no answer"),
        ([], "rows", "no group of differences at `rows`"),
    ],
)
def test_a_waiver_that_would_do_nothing_is_refused_with_the_reason(cases, path, said):
    with pytest.raises(BadInput) as refusal:
        waive(cases, path)
    assert said in str(refusal.value)


SPEC = """
[[claim]]
id = "flat"
text = "From forty it is 77."
citations = [{ quote = "return n * 2 + 1" }]
[[claim]]
id = "triple"
text = "Below ten it is tripled."
citations = [{ quote = "return n * 3" }]
"""


@pytest.mark.slow
def test_waived_cases_are_never_said_to_agree_verify_no_claim_and_hold_after_the_merge(engine):
    # The waived cases come last, after the few killers that a mutant lists.
    cases = "".join(f'{{"id": "c{n}", "input": {n}}}\n' for n in (*range(1, 20), *range(40, 46)))
    files = {"cases/main.jsonl": cases, "spec.toml": SPEC, **ports(flat_port())}
    config = {**NO_MODEL, **limits(0, 0), "spec": "spec.toml", "verify": {"mutants": 6, "search": 0, "holdout": 0.5}}
    engine.start(project(files=files, **config)).settle()
    held_out = {each.id for each in engine.read(attempts.get, engine.task().id).evidence.mismatches if each.held_out}
    assert held_out

    review, ann = engine.review(), Api(engine.ctx).person("ann")
    for _ in range(2):
        assert decide(ann, review, "answer", waivers=[{"group": True, "paths": [""], "reason": "Flat"}]).is_success
    [waiver] = engine.read(findings.waivers, engine.task().id)
    assert {(f"c{n}", str(2 * n + 1), "77") for n in range(40, 46)} <= {(p.case, p.old, p.new) for p in waiver.pins}

    assert engine.settle().approve().settle().status() == "done"
    attempt, page = engine.read(attempts.get, engine.task().id), engine.landed("port/main.spec.md")
    assert ["verified" in each.statuses for each in attempt.standings] == [False, True]
    total, waived = attempt.evidence.counts.total, len(waiver.cases)
    message = git(engine.repo, "log", "-1", "--format=%b", engine.run.branch)
    for text in (engine.events(kind="verdict")[-1].message, message, page):
        assert f"{total - waived} of {total} cases agree" in text and "All " not in text
    assert {n for n in range(40, 46) if f"{2 * n + 1} became 77" in page} == {
        n for n in range(40, 46) if f"c{n}" not in held_out
    }

    after = verified(merged(engine))["main"]
    assert (after.evidence.verdict, after.evidence.counts.waived) == ("pass", waived)
    assert ["verified" in each.statuses for each in after.standings] == [False, True]
    write_files(engine.repo, {"port/main.py": flat_port(-1)})
    assert verified(engine.repo)["main"].evidence.verdict == "fail"
