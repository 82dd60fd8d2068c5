from dataclasses import replace

import pytest

from likewise.compare.evidence import Counterexample, Counts, Evidence, Mutant, Search, Strength
from likewise.spec.brief import Judgement
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import Spec
from likewise.verifier.assessing import assess, assess_spec
from tests.support.old_code import oracle_of, spec_quoting

OLD = """def size_class(grams, fragile):
    if grams > 2000 or fragile:
        return "parcel"
    return "packet" if grams > 100 else "letter"
"""
PORT = "export const sizeClass = (g, f) => (f || g > 2000 ? 'parcel' : g > 100 ? 'packet' : 'letter');\n"
CONFIG = """goal = "Move it"
source = ["old.py"]
write = ["port/**"]
[verify]
old = "true"
new = "true"
cases = "cases.jsonl"
[review]
high = ["**/migrations/**"]
medium = ["port/api/**"]
"""
KILLED = Mutant(path="old.py", line=2, before=">", after=">=", killed_by=["c1"])
SURVIVOR = Mutant(path="old.py", line=4, before=">", after=">=")
PASSED = Evidence(verdict="pass", search=Search(tried=2000, complete=True))
UNUSUAL = Counterexample(id="search-1", input="null", old="{}", new="{}", why="`grams` is null")


def passed(**changed):
    return {"evidence": PASSED.model_copy(update=changed)}


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    files = {"old.py": OLD, "likewise.toml": CONFIG, "port/store.sql": "DELETE FROM old_rows;\n"}
    return oracle_of(tmp_path_factory.mktemp("risk"), files)


def risk_of(oracle, files=(), quotes=("if grams > 2000",), **changed):
    spec = spec_quoting(oracle.base, "old.py", *quotes)
    written = {"port/size.js": PORT, **dict(files)}
    facts = {
        "strength": Strength(mutants=[KILLED]),
        "evidence": PASSED,
        "candidate": oracle.base.with_files({path: text.encode() for path, text in written.items()}),
        "judgement": Judgement(),
        "replans": 0,
        "rollbacks": 0,
    } | changed
    return assess(oracle, spec=spec, standings=standings(spec, facts["strength"]), parent=oracle.base, **facts)


def planned(oracle, **changed):
    return replace(oracle, task=oracle.task.model_copy(update=changed))


def test_a_clean_and_covered_task_is_low_risk(oracle):
    assert risk_of(oracle).tier == "low"


@pytest.mark.parametrize(
    ("changed", "tier", "said"),
    [
        ({"files": {"port/migrations/1.txt": "x"}}, "high", "these files high risk: port/migrations/1.txt"),
        ({"files": {"port/api/a.txt": "x"}}, "medium", "these files medium risk"),
        (
            {"files": {"port/a.sql": "-- Tidy\nDROP TABLE orders;"}},
            "high",
            "changes a schema: `DROP TABLE` at port/a.sql:2",
        ),
        ({"files": {"port/a.py": 'run(\n    """\n    DELETE FROM a\n    """\n)'}}, "high", "deletes data"),
        ({"files": {"port/a.py": "price = 1"}}, "medium", "may handle money"),
        ({"files": {"port/copy.py": "import os\n" + OLD}}, "medium", "port/copy.py mostly copies the old source"),
        ({"files": {"port/a.bin": "\x00\x00\x01" * 9}}, "medium", "not read"),
        ({"quotes": ()}, "medium", "no spec"),
        ({"quotes": ("made up quote",)}, "medium", "Inferred claims"),
        ({"quotes": ("if grams > 100",)}, "medium", "Uncovered claims"),
        ({"strength": None}, "medium", "unmeasured"),
        ({"strength": Strength()}, "medium", "unmeasured"),
        (passed(search=None), "medium", "No made-up input was tried"),
        (passed(search=Search(tried=9, left_out="The search ended after 9.")), "medium", "ended after 9"),
        (passed(search=Search(tried=9, complete=True, left_out="One was slow.")), "medium", "One was slow"),
        (passed(unusual=[UNUSUAL]), "medium", "unusual inputs: `grams` is null"),
        (passed(unexercised=[SURVIVOR]), "medium", "No input exercises some logic of the new code"),
        ({"strength": Strength(mutants=[KILLED], timed_out=True)}, "medium", "Time ran out"),
        (
            {"strength": Strength(mutants=[KILLED, SURVIVOR])},
            "medium",
            "miss 1 of 2 planted faults in the old code: old.py:4",
        ),
        ({"evidence": Evidence(verdict="pass", sandboxed=False)}, "medium", "no sandbox"),
        ({"evidence": Evidence(verdict="pass", counts=Counts(total=2, tolerated=1))}, "medium", "tolerated"),
        ({"evidence": Evidence(verdict="pass", counts=Counts(total=2, waived=1))}, "medium", "waived"),
        ({"evidence": Evidence(verdict="inconclusive")}, "high", "inconclusive"),
        ({"judgement": Judgement(tier="high", reason="It sends mail.")}, "high", "It sends mail."),
        ({"replans": 1}, "medium", "replan"),
        ({"rollbacks": 2}, "medium", "rolled back"),
    ],
)
def test_each_concern_raises_the_tier_and_is_shown(oracle, changed, tier, said):
    risk = risk_of(oracle, **changed)
    assert risk.tier == tier
    assert any(said in reason for reason in risk.reasons)


def test_comments_and_lines_that_were_already_there_raise_nothing(oracle):
    files = {"port/store.sql": "DELETE FROM old_rows;\nSELECT 1;\n", "port/a.py": "# DROP TABLE price\n"}
    assert risk_of(oracle, files).tier == "low"


def test_deleting_a_file_is_medium_unless_it_is_the_old_source(oracle):
    assert risk_of(oracle, candidate=oracle.base.without(["port/store.sql"])).tier == "medium"
    assert risk_of(oracle, candidate=oracle.base.without(["old.py"])).tier == "low"


def test_neither_the_judge_nor_the_plan_can_lower_a_tier(oracle):
    assert risk_of(planned(oracle, risk="high"), judgement=Judgement(tier="low")).tier == "high"
    assert risk_of(planned(oracle, risk="low"), rollbacks=1).tier == "medium"


@pytest.mark.parametrize(
    ("changed", "tier"),
    [
        ({}, "low"),
        ({"risk": "high"}, "high"),
        ({"write": ["db/migrations/**"]}, "high"),
        ({"source": ["port/store.sql"]}, "high"),
    ],
)
def test_high_risk_is_known_before_any_code_is_written(oracle, changed, tier):
    assert assess_spec(planned(oracle, **changed), spec_quoting(oracle.base, "old.py", "grams > 2000")).tier == tier


def test_a_task_with_no_spec_is_medium_from_the_start(oracle):
    assert assess_spec(oracle, Spec()).tier == "medium"
