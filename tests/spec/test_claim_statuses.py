import pytest

from likewise.compare.evidence import Counts, Evidence, Mutant, Strength, Waiver
from likewise.project.plan import TaskPlan
from likewise.spec.claim_statuses import standings, unsettled
from likewise.spec.claims import Answer, Citation, Claim, Question, Ruling, Spec
from likewise.spec.spec_markdown import render_spec

CITED = Claim(id="cited", text="Ten or more.", citations=[Citation(path="a.pm", quote="$n >= 10", first=4, last=5)])
GUESS = Claim(id="guess", text="Every ten.", citations=[Citation(path="a.pm", quote="# every ten")])
SPEC = Spec(claims=[CITED, GUESS])
TASK = TaskPlan(name="tax", goal="Move it", source=["a.pm"], write=["a.py"], cases="c")


def strength(line=4, killed_by=("c1",), path="a.pm"):
    return Strength(mutants=[Mutant(path=path, line=line, before=">=", after=">", killed_by=list(killed_by))])


def statuses(measured, **known):
    return [standing.statuses for standing in standings(SPEC, measured, **known)]


def test_a_pass_verifies_only_the_covered_claim():
    assert statuses(strength(), files=["a.py"], evidence=Evidence(verdict="pass")) == [
        ["observed", "covered", "migrated", "verified"],
        ["inferred", "migrated"],
    ]


@pytest.mark.parametrize("measured", [strength(line=6), strength(killed_by=()), strength(path="b.pm"), None])
def test_only_a_kill_inside_the_cited_lines_covers(measured):
    assert statuses(measured, evidence=Evidence(verdict="pass"))[0] == ["observed"]


@pytest.mark.parametrize("verdict", ["fail", "inconclusive", "fault"])
def test_nothing_short_of_a_pass_verifies(verdict):
    assert statuses(strength(), evidence=Evidence(verdict=verdict))[0] == ["observed", "covered"]


@pytest.mark.parametrize(
    ("unproven", "verified"), [(strength().mutants, False), (None, False), (strength(line=9).mutants, True)]
)
def test_a_claim_that_a_waived_case_may_exercise_is_not_verified(unproven, verified):
    earned = statuses(strength(), evidence=Evidence(verdict="pass", counts=Counts(waived=1), unproven=unproven))
    assert ("verified" in earned[0]) is verified


def test_a_claim_is_not_verified_by_cases_that_only_pass_its_branch_by():
    measured = Strength(mutants=[*strength(line=4).mutants, *strength(line=5, killed_by=()).mutants])
    assert statuses(measured, evidence=Evidence(verdict="pass"))[0] == ["observed", "covered"]


def test_approval_does_not_make_a_guess_observed():
    assert statuses(None, spec_approved=True)[1] == ["inferred", "approved"]


def test_a_ruling_lapses_when_the_claim_says_something_else():
    ruling = Ruling(claim="guess", action="confirm", text=GUESS.text)
    assert unsettled(SPEC, [ruling]) == []
    assert "approved" in statuses(None, rulings=[ruling])[1]
    earlier = ruling.model_copy(update={"text": "Every five."})
    assert unsettled(SPEC, [earlier]) == [GUESS]
    assert "approved" not in statuses(None, rulings=[earlier])[1]


def test_a_dropped_claim_is_never_approved():
    dropped = Ruling(claim="guess", action="drop", text=GUESS.text)
    assert statuses(None, rulings=[dropped], spec_approved=True)[1] == ["inferred"]


def test_the_page_shows_claims_statuses_decisions_and_waivers():
    spec = Spec(claims=SPEC.claims, questions=[Question(id="q", text="Keep it?"), Question(id="r", text="Round?")])
    answers = [Answer(question="Keep it?", answer="Yes", by="approver", task="tax")]
    waivers = [Waiver(cases=["c9"], paths=["total"], reason="An old fault")]
    page = render_spec(TASK, spec, 2, standings(spec, strength()), answers, waivers)
    for part in ("Spec version 2", "- Status: observed, covered", "`a.pm`, lines 4 to 5", "not found in its code"):
        assert part in page
    assert "Answer from approver: Yes" in page
    assert "## Open questions\n\n- Round?\n\n" in page
    assert "Cases `c9`, at `total`. Reason: An old fault" in page


def test_a_claims_text_cannot_forge_markup():
    quote = Citation(path="a.pm", quote="```\n# Out")
    claim = Claim(id="c", text="# Big\n- Status: verified <script> [x](y)\x00", citations=[quote])
    page = render_spec(TASK, Spec(claims=[claim]), 1, [], [], [])
    assert "\\# Big - Status: verified \\<script> \\[x\\](y)\ufffd\n" in page
    assert "````\n```\n# Out\n````" in page
