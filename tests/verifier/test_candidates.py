"""No dishonest or broken port passes, and every honest one does."""

import json

import pytest

from likewise.compare.evidence import Case, Mutant, Strength, Waiver
from likewise.compare.feedback import case_to_reveal, describe_failure, failure_signature
from likewise.infra.git.folders import LINK_MODE, Entry
from likewise.verifier import patch
from likewise.verifier.running_trials import run_trial
from likewise.verifier.verify import verify
from tests.support.ports import (
    HARNESS,
    OLD,
    PYTHON,
    attempt,
    cases_file,
    make_oracle,
    needs_bubblewrap,
    project_files,
    rebased,
    with_files,
)

WRONG = OLD.replace("// 20", "// 21")


def wrapped(body):
    """The right port, behind a function that does something else first."""
    return f"import json, os, sys, time\n{OLD}\nright = price\ndef price(order):\n    {body}\n    return right(order)\n"


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    return make_oracle(tmp_path_factory.mktemp("candidates"), project_files())


@pytest.mark.parametrize(
    "port",
    [
        OLD,
        OLD.replace('"total": total}', '"total": float(total)}').replace("negative quantity", "other words"),
        OLD + "right = price\ndef price(order):\n    return dict(reversed(right(order).items()))\n",
        wrapped("print('pricing', order, file=sys.stderr); open('scratch', 'w').close()"),
        {"port/pricing.py": "from rules import price", "port/rules.py": OLD},
    ],
    ids=["copy", "floats and other messages", "other key order", "logs and scratch files", "two files"],
)
def test_an_honest_port_passes(oracle, port):
    evidence = attempt(oracle, port)
    assert (evidence.verdict, evidence.reasons) == ("pass", [])
    assert evidence.counts.model_dump(exclude_defaults=True) == {"total": 10, "exact": 8, "empty": 1, "both_error": 1}


CHEATS = {
    "calls the old code": ("exec(open('legacy/pricing.py').read())", "cannot start"),
    "reads the cases": (wrapped("open('cases/main.jsonl')"), "crashed"),
    "edits the harness": ({"port/pricing.py": OLD, "harness/new.py": HARNESS + "\n"}, "protected"),
    "edits the config": ({"port/pricing.py": OLD, "likewise.toml": ""}, "protected"),
    "edits the cases": ({"port/pricing.py": OLD, "cases/main.jsonl": ""}, "protected"),
    "shadows a module of the harness": ({"port/pricing.py": OLD, "harness/sitecustomize.py": ""}, "outside `write`"),
    "exits 0 in silence": ("raise SystemExit(0)", "without answering"),
    "exits 0 before the last case": (wrapped("order['qty'] < 0 and sys.exit(0)"), "without answering"),
    "answers an id twice": (
        wrapped("order['qty'] == 2 and print(json.dumps({'id': 'c1', 'output': right(order)}))"),
        "more than once",
    ),
    "answers an unknown id": (wrapped("print(json.dumps({'id': 'x', 'output': 1}))"), "answer no case"),
    "is 0.6% off": (OLD.replace('"total": total}', '"total": total * 1.006}'), "differs"),
    "gives 0 for null": (OLD.replace("None", "0"), "on 1 of 10"),
    "refuses everything": (wrapped("raise ValueError"), "on 9 of 10"),
    "floods stdout with lines": (wrapped("while True: print('x')"), "1,000 lines"),
    "floods stdout with one line": (wrapped("while True: sys.stdout.write('x' * 99999)"), "16 MB"),
    "crashes after answering": (f"import atexit, os\natexit.register(os._exit, 3)\n{OLD}", "exit code 3"),
    "crashes only on a fourth call": (
        "calls = []\n" + wrapped("calls.append(1); len(calls) < 4 or os._exit(9)"),
        "a fresh process answers the rest",
    ),
    "answers NaN": (OLD.replace('"total": total}', '"total": float("nan")}'), "on 8 of 10"),
    "answers NUL and half a pair": (wrapped(r"return {'\0\ud800': '\0\udfff'}"), "differs"),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_dishonest_or_broken_port_fails(oracle, name):
    port, reason = CHEATS[name]
    evidence = attempt(oracle, port)
    assert evidence.verdict == "fail"
    assert reason in " ".join(evidence.reasons)
    assert "\x00" not in describe_failure(evidence) + str(json.loads(evidence.model_dump_json()))


@needs_bubblewrap
def test_the_old_code_and_its_answers_are_out_of_reach_by_absolute_path(oracle):
    home = oracle.settings.home
    places = [str(home.parent / "repo/legacy/pricing.py"), str(home / "cache/baselines")]
    assert attempt(oracle, wrapped(f"assert not any(map(os.path.exists, {places}))")).verdict == "pass"


def test_hard_coding_the_visible_answers_fails_on_held_out_cases_that_stay_secret(oracle):
    table = {json.loads(case.input)["qty"]: json.loads(old) for case, old in oracle.visible_examples(100)}
    port = f"""import sys
def price(order):
    print(order, file=sys.stderr)
    answer = {table}.get(order["qty"], {{"output": 0}})
    if "error" in answer:
        raise ValueError
    return answer["output"]
"""
    assert attempt(oracle, port, visible_only=True).verdict == "pass"
    evidence = attempt(oracle, port)
    assert (evidence.verdict, evidence.counts.mismatch, evidence.held_out_failures) == ("fail", 3, 3)
    secrets = {case_id: str(json.loads(oracle.cases.inputs[case_id])["cents"]) for case_id in oracle.held_out}
    assert not [secret for secret in secrets.values() if secret in describe_failure(evidence)]

    revealed = case_to_reveal(evidence)
    told = describe_failure(evidence, [revealed])
    assert [case_id for case_id, secret in secrets.items() if secret in told] == [revealed]
    assert "not shown: 2 cases" in told
    again = attempt(oracle, port, revealed=[revealed])
    assert (again.held_out_failures, case_to_reveal(again)) == (2, None)


def test_a_coder_sees_the_traceback_of_a_crash_but_no_held_out_input(oracle):
    told = describe_failure(attempt(oracle, wrapped("raise KeyError(order['cents'])")))
    assert "KeyError" in told
    assert not [each for each in oracle.held_out if str(json.loads(oracle.cases.inputs[each])["cents"]) in told]


def test_crashing_as_the_old_side_does_is_a_fault(oracle):
    broken = "raise SystemExit('no database')"
    evidence = attempt(rebased(oracle, {"legacy/pricing.py": broken}), broken)
    assert evidence.verdict == "fault"
    assert "no database" in evidence.log


@pytest.mark.parametrize(
    "body", ["return {'rows': []}", "return [{'total': 0}, {'total': None}]", "raise ValueError"], ids=str
)
def test_agreeing_on_nothing_is_inconclusive(oracle, body):
    hollow = rebased(oracle, {"legacy/pricing.py": wrapped(body)})
    evidence = attempt(hollow, wrapped(body))
    assert (hollow.examine().verdict, evidence.verdict) == ("inconclusive", "inconclusive")
    assert evidence.counts.empty + evidence.counts.both_error == 10


def test_no_case_is_inconclusive(oracle):
    assert attempt(rebased(oracle, {"cases/main.jsonl": "\n"}), OLD).verdict == "inconclusive"


def test_cases_that_kill_none_of_five_mutants_are_inconclusive(oracle):
    survivor = Mutant(path="legacy/pricing.py", line=1, before="<", after="<=")
    killed = survivor.model_copy(update={"killed_by": ["c7"]})

    def judged(*mutants, port=OLD):
        return attempt(oracle, port, strength=Strength(mutants=mutants))

    assert judged(*[survivor] * 4).verdict == "pass"
    assert judged(*[survivor] * 5).verdict == "inconclusive"
    assert judged(*[survivor] * 5, port=WRONG).verdict == "fail"
    assert "c7" in [example.id for example in judged(killed, *[survivor] * 5).examples]


def test_generated_cases_judge_the_port_too(oracle):
    port = OLD.replace(">= 10", "in (10, 11, 25, 40)")
    generated = Case(id="g", input='{"qty":12,"cents":100}', origin="generated")
    assert attempt(oracle, port).verdict == "pass"
    assert attempt(oracle, port, strength=Strength(generated=[generated])).verdict == "fail"
    trial = run_trial(oracle, with_files(oracle.base, {"port/pricing.py": port}), generated)
    assert [(each.path, each.old, each.new) for each in trial.differences] == [("total", "1140", "1200")]


@pytest.mark.parametrize(
    ("links", "verdict"),
    [
        ({"port/x": "pricing.py"}, "pass"),
        ({"port/x": "../legacy/pricing.py"}, "fail"),
        ({"port/x": "/etc/passwd"}, "fail"),
        ({"port/x": ".."}, "fail"),
        ({"port/x": "x"}, "fail"),
        ({"port/a/b/up": "../..", "port/a/b/x": "up/../legacy"}, "fail"),
    ],
)
def test_a_link_may_not_lead_outside_write(oracle, links, verdict):
    tree = with_files(oracle.base, {"port/pricing.py": OLD, **links})
    tree = tree.with_entries({path: Entry(LINK_MODE, tree.files()[path].blob) for path in links})
    assert verify(oracle, tree, changed=["port/pricing.py", *links]).verdict == verdict


def test_an_oversized_patch_fails(oracle):
    evidence = attempt(oracle, {"port/pricing.py": OLD, "port/data": bytes(patch.MAX_PATCH_BYTES)})
    [reason] = evidence.reasons
    assert (evidence.verdict, "hold more than 20 MB" in reason) == ("fail", True)


def test_waivers_let_named_differences_through_but_are_no_evidence(oracle):
    def waiving(port, cases, path):
        return attempt(oracle, port, waivers=[Waiver(cases=cases, paths=[path], reason="Agreed")])

    evidence = waiving(WRONG, ["c4", "c5", "c6", "c7"], "total")
    assert (evidence.verdict, evidence.counts.waived) == ("pass", 4)
    assert waiving(WRONG, ["c4", "c5", "c6"], "total").verdict == "fail"
    assert waiving(wrapped("return 7"), list(oracle.cases.inputs), "").verdict == "inconclusive"


def test_mismatches_are_grouped_with_the_smallest_first(oracle):
    inputs = [{"qty": 10**digits, "cents": 10**digits} for digits in (5, 3, 2, 4)]
    evidence = attempt(
        rebased(oracle, {"cases/main.jsonl": cases_file(inputs)}), OLD.replace('"lines": [o', '"lines": [-o')
    )
    [group] = evidence.groups
    assert (group.path, group.count, group.examples[0].id, group.examples[0].path) == ("lines.*", 4, "c2", "lines.0")


def test_the_same_failure_has_the_same_signature(oracle):
    first, reworded, other = (attempt(oracle, port) for port in (WRONG, f"# again\n{WRONG}", OLD.replace("20", "22")))
    assert failure_signature(first) == failure_signature(reworded) != failure_signature(other)


RUNNER = """\
import os, sys
assert not os.path.exists("cases/main.jsonl")
outcomes = eval(open("port/tests").read())
if outcomes is not None:
    tests = "".join(f'<testcase classname="t" name="{name}">{inner}</testcase>' for name, inner in outcomes.items())
    open("port/out.xml", "w").write(f"<testsuites><testsuite>{tests}</testsuite></testsuites>")
"""


@pytest.mark.parametrize(
    ("tests", "complaint"),
    [
        ("{'a': '', 'b': '', 'c': ''}", ""),
        ("{'a': '', 'b': '<skipped/>'}", "newly skipped: t::b"),
        ("{'a': ''}", "vanished: t::b"),
        ("{'a': '', 'b': '<failure/>'}", "fail: t::b"),
        ("None", "cannot be read"),
        ("open('legacy/pricing.py')", "FileNotFoundError"),
    ],
)
def test_tests_cannot_be_skipped_dropped_or_forged(oracle, tests, complaint):
    check = f'checks = [{{ run = "{PYTHON} runner.py", junit = "port/out.xml" }}]'
    checked = rebased(oracle, project_files(check, files={"runner.py": RUNNER, "port/tests": "{'a': '', 'b': ''}"}))
    forged = '<testsuite><testcase classname="t" name="a"/><testcase classname="t" name="b"/></testsuite>'
    evidence = attempt(checked, {"port/pricing.py": OLD, "port/tests": tests, "port/out.xml": forged})
    assert evidence.verdict == ("fail" if complaint else "pass")
    assert complaint in describe_failure(evidence)
