import json
from dataclasses import replace
from itertools import islice

import pytest

from likewise.project.plan import Span
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import Spec
from likewise.verifier.oracle import Oracle
from likewise.verifier.strength import measuring as strength_module
from likewise.verifier.strength.measuring import measure
from likewise.verifier.strength.sampling import sample
from tests.support.old_code import oracle_of, spec_quoting, starter_files

BANDS = {
    "perl": ("Band.pm", "package Band;\nsub band {\n    return $_[0] > 100 ? 'big' : 'small';\n}\n1;\n"),
    "python": ("band.py", "# 5 > 4\ndef band(n):\n    return 'big' if n > 100 else 'small'\n"),
    "javascript": ("band.js", "// 5 > 4\nexports.band = (n) =>\n  n > 100 ? 'big' : 'small';\n"),
    "sql": ("band.sql", "-- 5 > 4\nSELECT\n  CASE WHEN :n > 100 THEN 'big' ELSE 'small' END AS band\n"),
}
LIMIT = "def band(n):\n    return n > 100\n"


def calls(*arguments):
    return [{"call": "band", "args": [each]} for each in arguments]


def python_oracle(folder, code, inputs, mutants=40, **files):
    return oracle_of(folder, starter_files("python", "band.py", code, inputs, mutants) | files)


def arguments_of(strength):
    return [json.loads(case.input)["args"][0] for case in strength.generated]


@pytest.fixture
def no_search(monkeypatch):
    monkeypatch.setattr(strength_module._Measuring, "derive_cases", lambda self: None)


@pytest.mark.slow
@pytest.mark.parametrize("language", BANDS)
def test_the_gap_at_a_boundary_is_found_and_closed(tmp_path, language):
    inputs = [{"args": {"n": n}} for n in (5, 500)] if language == "sql" else calls(5, 500)
    oracle = oracle_of(tmp_path, starter_files(language, *BANDS[language], inputs))
    strength = measure(oracle, Spec())
    generated = {case.id: case for case in strength.generated}
    closed = {mutant.after: mutant.line for mutant in strength.mutants if set(mutant.killed_by) & set(generated)}
    assert closed == {">=": 3, "99": 3, "101": 3}
    assert strength.survivors == []
    assert {case.origin for case in generated.values()} == {"generated"}
    assert len(generated) == 2


def test_survivors_are_reported_with_their_lines(tmp_path, no_search):
    strength = measure(python_oracle(tmp_path, LIMIT, calls(5, 500)), Spec())
    assert {(each.line, each.after, each.code) for each in strength.survivors} == {
        (2, after, "return n > 100") for after in (">=", "99", "101")
    }
    assert strength.killed == 1


LAZY_HARNESS = """import json, sys
for line in sys.stdin:
    case, code = json.loads(line), {}
    try:
        exec(open("band.py").read(), code)
        answer = {"output": code["band"](*case["input"]["args"])}
    except Exception as error:
        answer = %s
    print(json.dumps({"id": case["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize(
    "report",
    [None, '{"error": {"kind": "broken", "message": ""}}', '{"output": repr(error)}', '{"fault": "broken"}'],
    ids=["exit", "error", "output", "fault"],
)
def test_a_mutant_that_does_not_load_is_discarded_however_the_harness_reports_it(tmp_path, no_search, report):
    code = "def band(n):\n    return n\nunused = lambda *rest: rest\n"
    harness = {"harness/old.py": LAZY_HARNESS % report} if report else {}
    strength = measure(python_oracle(tmp_path, code, calls(5, 500), **harness), Spec())
    assert (strength.mutants, strength.discarded) == ([], 1)


def test_a_refusal_of_every_case_by_the_code_itself_is_a_kill(tmp_path, no_search):
    code = "def band(n):\n    if n is not None and n:\n        return n\n    raise ValueError('no number given')\n"
    strength = measure(python_oracle(tmp_path, code, calls(5, 500)), Spec())
    assert [each.before for each in strength.mutants if each.killed_by] == ["not"]


@pytest.mark.slow
def test_a_mutant_that_hangs_on_one_case_is_killed_by_it(tmp_path, no_search):
    code = "def band(n):\n    while n:\n        n -= len([n])\n    return [n]\n"
    oracle = python_oracle(tmp_path, code, calls(0, 3))
    assert [(each.after, each.killed_by) for each in measure(oracle, Spec()).mutants] == [("+=", ["c1"])]


@pytest.mark.slow
def test_an_unstable_case_kills_nothing_and_is_never_generated(tmp_path):
    code = "import uuid\ndef band(n):\n    return uuid.uuid4().hex if n > 100 else n\n"
    strength = measure(python_oracle(tmp_path, code, calls(5, 500)), Spec())
    assert all("c1" not in mutant.killed_by for mutant in strength.mutants)
    assert [mutant.after for mutant in strength.survivors] == ["101"]
    assert arguments_of(strength) == [100]


def test_a_difference_that_a_rule_tolerates_kills_nothing(tmp_path, no_search):
    files = starter_files("python", "band.py", "def band(n):\n    return dict(v=n * 1.0001)\n", calls(5))
    files["likewise.toml"] = files["likewise.toml"].replace("[verify]", '[verify]\nrules = [{path = "v", rel = 0.01}]')
    strength = measure(oracle_of(tmp_path, files), Spec())
    assert (len(strength.mutants), strength.killed) == (3, 0)


@pytest.mark.slow
def test_generated_inputs_keep_the_shape_of_real_ones(tmp_path):
    code = """RATES = {"gold": 3, "silver": 2, "bronze": 5}
def band(order):
    if order["placed"] >= "2025-07-01" and order.get("rush"):
        return 600 // order["count"]
    return RATES[order["tier"]] * order["count"]
"""
    orders = [{"tier": "gold", "count": count, "placed": "2025-03-04"} for count in (2, 7)]
    strength = measure(python_oracle(tmp_path, code, calls(*orders)), Spec())
    assert strength.survivors == []
    for order in arguments_of(strength):
        assert order["tier"] in ("gold", "silver", "bronze")
        assert type(order["count"]) is int
        assert order["count"] > 0
        assert order.get("rush", True) in (True, False)


def test_an_input_on_which_the_old_code_only_crashes_is_not_kept(tmp_path):
    code = "def band(n):\n    return [n][n - n] if n != 77 else [n][n]\n"
    assert 77 not in arguments_of(strength := measure(python_oracle(tmp_path, code, calls(5, 9)), Spec()))
    assert strength.generated


def test_a_proposed_input_is_kept_only_if_it_kills(tmp_path, no_search):
    code = "def band(word):\n    return 7 if word[::-1].title() == 'Emases' else word\n"
    oracle, asked = python_oracle(tmp_path, code, calls("door")), []

    def propose(survivors):
        asked.extend(survivors)
        return ["not json", "NaN", '"\\ud800"', *map(json.dumps, calls("window", "sesame"))]

    strength = measure(oracle, Spec(), propose)
    assert "7" in [mutant.before for mutant in asked]
    assert (arguments_of(strength), strength.survivors) == (["sesame"], [])


@pytest.mark.slow
def test_a_replan_runs_no_mutant_again_and_another_machine_finds_the_same(tmp_path, monkeypatch):
    oracle = python_oracle(tmp_path, LIMIT, calls(5, 500))
    first = measure(oracle, Spec())
    assert measure(python_oracle(tmp_path / "elsewhere", LIMIT, calls(5, 500)), Spec()) == first
    monkeypatch.setattr(Oracle, "answers", lambda *_: pytest.fail("ran again"))
    spec = spec_quoting(oracle.base, "band.py", "return n > 100")
    assert measure(oracle, spec) == first
    assert standings(spec, first)[0].statuses == ["observed", "covered"]


def test_changed_cases_are_measured_afresh(tmp_path, no_search):
    oracle = python_oracle(tmp_path, LIMIT, calls(5, 500))
    assert measure(oracle, Spec()).survivors
    better = starter_files("python", "band.py", LIMIT, calls(100, 101))["cases/main.jsonl"]
    changed = replace(oracle, base=oracle.base.with_files({"cases/main.jsonl": better.encode()}))
    assert measure(changed, Spec()).survivors == []


def test_a_module_that_a_claim_cites_is_mutated_only_if_the_old_code_loads_it(tmp_path, no_search):
    modules = {"limit.py": "def over(n):\n    return n > 100\n", "unused.py": "def under(n):\n    return n < 100\n"}
    oracle = python_oracle(tmp_path, "from limit import over as band\n", calls(100, 101), **modules)
    claims = [spec_quoting(oracle.base, path, code).claims[0] for path, code in modules.items()]
    assert {mutant.path for mutant in measure(oracle, Spec(claims=claims)).mutants} == {"limit.py"}


def test_the_time_limit_ends_the_measuring_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(strength_module, "MUTANTS_S", -1)
    strength = measure(python_oracle(tmp_path, LIMIT, calls(5)), Spec())
    assert (strength.mutants, strength.timed_out) == ([], True)


@pytest.mark.slow
def test_the_sample_of_a_long_file_reaches_every_claim_and_keeps_to_the_tasks_lines(tmp_path):
    code = "".join(f"def f{n}(x):\n    return x > {n}\n" for n in range(10_000))
    oracle = python_oracle(tmp_path, code, calls(5))
    spec = spec_quoting(oracle.base, "band.py", "return x > 17", "return x > 9999")
    lines = [mutation.line for mutation in islice(sample(oracle.project, oracle.task, spec, oracle.base), 3)]
    assert lines[:2] == [36, 20_000]
    assert lines[2] not in lines[:2]
    part = oracle.task.model_copy(update={"lines": [Span(path="band.py", first=31, last=36)]})
    assert {mutation.line for mutation in sample(oracle.project, part, spec, oracle.base)} == {32, 34, 36}
