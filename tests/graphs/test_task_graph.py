import json

import pytest

from likewise.compare.evidence import Waiver
from likewise.operations import steering
from likewise.reviews import reviews
from likewise.reviews.review import NewBudget
from likewise.rollouts.controlling import roll_back
from likewise.runs import added_cases, attempts, specs
from likewise.runs.added_cases import case_for
from likewise.runs.drift import watches
from likewise.runs.drift.acknowledging import acknowledge
from likewise_graphs.task import EDGES
from tests.support.edges import EdgeLedger
from tests.support.engine import (
    NO_MODEL,
    NO_REVIEW,
    OLD,
    PYTHON,
    RIGHT,
    USES_SHARED,
    canary,
    capable,
    limits,
    ports,
    project,
    shared_rule,
    spec_reply,
    writes,
    wrong,
)
from tests.support.model_server import Answer, call, calls, finish
from tests.support.repos import commit, git

ledger = EdgeLedger(EDGES, "main")
QUESTION = {"id": "negative", "text": "Should a negative number be refused?"}


def test_every_edge_has_a_test():
    assert ledger.untested() == []


@ledger.takes("__start__:start baseline:usable build_spec:ready generate:written verify:pass")
@ledger.takes("assess:cleared land:landed done:finished")
def test_fully_covered_task_is_low_risk_and_lands_alone_with_its_spec(engine, model):
    small = {
        "id": "triple",
        "text": "Below ten it triples.",
        "citations": [{"path": "legacy/main.py", "quote": "return n * 3"}],
    }
    claims = [*json.loads(spec_reply("main").calls[0][1])["claims"], small]
    model.script = capable(spec=lambda asked: spec_reply("main", claims=claims))
    engine.start(project(verify={"mutants": 20})).settle()

    assert (engine.status(), engine.task().tier) == ("done", "low")
    assert engine.landed("port/main.py") == RIGHT
    assert "Below ten it triples." in engine.landed("port/main.spec.md")
    assert all("verified" in claim.statuses for claim in engine.read(attempts.get, engine.task().id).standings)
    assert (git(engine.repo, "status", "--porcelain"), git(engine.repo, "branch", "--show-current")) == ("", "main")
    assert git(engine.repo, "rev-parse", "HEAD") == engine.run.base_commit


@ledger.takes("verify:retry assess:needs_people review_release:approved")
def test_wrong_code_retries_with_its_mismatches_and_lands_once_approved(engine, model):
    model.script = capable(coder=lambda asked: asked.round == 1 and writes({"port/main.py": wrong(1)}))
    engine.start(project(verify={"holdout": 0.0})).settle()

    assert "101" in model.asked("coder")[-1].text
    assert (engine.task().attempts, engine.task().replans, len(model.asked("spec"))) == (2, 0, 1)
    assert (engine.status(), engine.task().status, engine.task().node) == ("paused", "paused", "review_release")
    assert git(engine.repo, "branch", "--list", engine.run.branch) == ""

    asked = len(model.requests)
    engine.approve().settle()
    assert (engine.status(), len(model.requests)) == ("done", asked)
    message = git(engine.repo, "log", "-1", "--format=%B", engine.run.branch)
    assert {"Likewise-Task: main", "Likewise-Spec-Version: 1", "Approved-by: approver"} <= set(message.splitlines())


@ledger.takes("verify:replan")
def test_same_failure_twice_goes_back_to_the_spec_with_the_reason(engine, model):
    model.script = capable(coder=lambda asked: asked.round <= 2 and writes({"port/main.py": wrong(1)}))
    engine.start(project(**NO_REVIEW, verify={"holdout": 0.0})).settle()

    assert (engine.status(), engine.task().attempts, engine.task().replans) == ("done", 3, 1)
    assert "twice" in engine.events(kind="replan")[0].message
    assert "101" in model.asked("spec")[-1].text


@ledger.takes("verify:escalate escalate:amend")
def test_both_caps_end_in_an_escalation_and_guidance_starts_afresh(engine):
    engine.start(project(**NO_MODEL, **NO_REVIEW, **limits(1, 1), files=ports(*map(wrong, range(1, 6))))).settle()

    review = engine.review()
    assert (review.kind, review.subject.trouble, len(review.subject.tried)) == ("escalation", "caps", 4)
    assert "requirement" in review.subject.title
    assert (engine.task().attempts, engine.task().replans) == (4, 1)

    engine.answer(guidance="Mind the threshold.").settle()
    assert (engine.status(), engine.task().attempts) == ("done", 6)


@ledger.takes("escalate:give_up cancel:finished")
def test_rejected_escalation_cancels_the_task_and_its_dependants_only(engine):
    listed = {"task": [{"name": "later", "after": ["main"]}]}
    files = project(["main", "later", "other"], ports(wrong(1)), **NO_MODEL, **NO_REVIEW, **limits(0, 0), **listed)
    engine.start(files).settle()
    assert engine.statuses() == {"main": "paused", "later": "waiting", "other": "done"}

    engine.reject().settle()
    assert engine.statuses() == {"main": "cancelled", "later": "cancelled", "other": "done"}
    assert engine.status() == "partial"


@ledger.takes("escalate:verify_again")
def test_waived_difference_passes_with_no_new_attempt(engine):
    nearly = "run = lambda n: 0 if n == 50 else 3 * n if n < 10 else 2 * n + 1\n"
    engine.start(project(**NO_MODEL, **limits(0, 0), files=ports(nearly))).settle()
    engine.answer(waivers=[Waiver(cases=["c50"], paths=[""], reason="Nobody orders fifty.")]).settle()

    attempt = engine.read(attempts.get, engine.task().id)
    assert (engine.review().kind, attempt.number, attempt.evidence.counts.waived) == ("release", 1, 1)


@ledger.takes("baseline:escalate escalate:start_over")
def test_empty_baseline_reaches_a_person_before_any_model_is_paid(engine, model):
    old = "def run(n):\n    return n * 2 + 1 if n > 99 else None\n"
    engine.start(project(files={"legacy/main.py": old})).settle()
    assert engine.review().subject.trouble == "inconclusive"

    engine.approve().settle()
    assert (engine.review().subject.trouble, model.requests) == ("inconclusive", [])


@ledger.takes("build_spec:needs_people review_spec:amend generate:question")
def test_questions_pause_at_the_spec_and_answers_reach_the_coder(engine, model):
    model.script = capable(
        spec=lambda asked: asked.round == 1 and spec_reply("main", questions=[QUESTION]),
        coder=lambda asked: asked.round == 1 and calls(call("ask_person", question="Which module name?")),
    )
    engine.start(project(**NO_REVIEW)).settle()
    assert (engine.review().kind, model.asked("coder")) == ("spec", [])

    engine.answer(answers={"negative": "No, keep them."}).settle()
    [question] = engine.review().subject.questions
    engine.answer(answers={question.id: "Call it main."}).settle()

    assert (engine.status(), engine.task().attempts, engine.task().replans) == ("done", 1, 0)
    assert "No, keep them." in model.asked("coder")[-1].text
    assert "Call it main." in model.asked("coder")[-1].text


@ledger.takes("review_spec:approved review_spec:escalate")
def test_high_risk_spec_is_reviewed_before_any_code(engine, model):
    engine.start(project(review={"high": ["port/**"]}, **limits(3, 0))).settle()
    assert (engine.review().kind, engine.review().tier, model.asked("coder")) == ("spec", "high", [])

    engine.reject(reason="It misses small numbers.").settle()
    engine.approve(reason="Try once more.").settle()
    assert "It misses small numbers." in model.asked("spec")[-1].text

    engine.approve().settle()
    assert (engine.review().kind, engine.review().tier) == ("release", "high")


@ledger.takes("build_spec:escalate")
def test_model_that_gives_nothing_usable_escalates_and_can_be_asked_again(engine, model):
    model.script = capable(spec=lambda asked: asked.round == 1 and Answer(text="Hmm."))
    engine.start(project(**NO_REVIEW)).settle()
    assert engine.review().subject.trouble == "model_stuck"

    assert engine.approve().settle().status() == "done"


@ledger.takes("generate:escalate escalate:write")
def test_raised_budget_goes_on_where_it_stopped(engine, model):
    costly = {"prompt_tokens": 99_000, "completion_tokens": 1, "total_tokens": 99_001}
    model.script = capable(spec=lambda asked: calls(*spec_reply("main").calls, usage=costly))
    engine.start(project(**NO_REVIEW, limits={"tokens": 100_000})).settle()
    assert engine.review().subject.trouble == "budget"

    engine.answer(budget=NewBudget(tokens=1_000_000)).settle()
    assert (engine.status(), len(model.asked("spec"))) == ("done", 1)


@pytest.mark.parametrize(("finding", "replans"), [("veto", 0), ("spec_wrong", 1)])
def test_judge_sends_passing_code_back(engine, model, finding, replans):
    citation = {"path": "legacy/main.py", "quote": "return n * 2 + 1"}
    model.script = capable(
        judge=lambda asked: asked.round == 1 and finish(finding=finding, reason="Odd.", citation=citation)
    )
    engine.start(project(**NO_REVIEW)).settle()

    assert (engine.status(), engine.task().attempts, engine.task().replans) == ("done", 2, replans)


@ledger.takes("review_release:retry review_release:replan review_release:escalate")
def test_rejection_goes_to_code_or_spec_as_the_approver_says(engine, model):
    engine.start(project(**limits(3, 1))).settle()

    engine.reject(reason="Name it better.").settle()
    assert (engine.task().attempts, engine.task().replans) == (2, 0)
    assert "Name it better." in model.asked("coder")[-1].text

    engine.reject(reason="It misses a rule.", target="spec").settle()
    assert (engine.task().attempts, engine.task().replans) == (3, 1)
    assert "It misses a rule." in model.asked("spec")[-1].text

    assert engine.reject(target="spec").settle().review().kind == "escalation"


@ledger.takes("review_release:amend review_release:verify_again")
def test_answer_on_a_release_ends_in_a_new_review_with_a_new_digest(engine, model):
    first = engine.start(project()).settle().review()

    second = engine.answer(cases=["1000", '"not a number"']).settle().review()
    assert engine.read(attempts.get, engine.task().id).evidence.counts.total == 7
    assert (second.digest != first.digest, engine.task().attempts) == (True, 1)

    engine.answer(guidance="Say what zero gives.").settle()
    assert (engine.read(specs.get, engine.task().id).version, engine.task().replans) == (2, 0)


@ledger.takes("land:verify_again")
def test_approval_is_void_once_the_evidence_changes(engine):
    engine.start(project(**NO_MODEL)).settle().approve()
    with engine.ctx.db.transaction() as tx:
        added_cases.add(tx, engine.task().id, [case_for("77", "person")])

    assert engine.settle().review().kind == "release"
    assert git(engine.repo, "branch", "--list", engine.run.branch) == ""


@pytest.mark.slow
@ledger.takes("land:retry land:replan land:escalate")
def test_landing_refuses_a_conflict_and_a_patch_that_breaks_a_landed_task(engine, model):
    def coder(asked):
        if asked.task == "first":
            return writes({"port/first.py": USES_SHARED, **shared_rule(1)})
        return writes({"port/main.py": RIGHT, **shared_rule(1 if asked.round > 3 else 5)})

    model.script = capable(coder=coder)
    engine.start(project(["first", "main"], **limits(1, 1))).settle().approve("first").settle()

    engine.approve().settle()
    assert "conflicts" in model.asked("coder", "main")[-1].text
    engine.approve().settle()
    assert "the cases of first" in model.asked("spec", "main")[-1].text
    engine.reject(target="spec").settle().approve().settle()
    assert engine.landed("port/shared.py") == "BONUS = 1\n"

    model.script = capable(coder=lambda asked: writes({"port/main.py": RIGHT, **shared_rule(5)}))
    steering.restart_task(engine.ctx, engine.task().id, "oncall", "Again.", "generate")
    for _ in range(4):
        engine.settle().approve()
    assert engine.settle().review().kind == "escalation"
    assert engine.landed("port/shared.py") == "BONUS = 1\n"


@ledger.takes("land:roll_out rollout:promoted steer:roll_out rollout:replan")
def test_promoted_task_can_be_rolled_back_and_then_needs_a_person(engine, tmp_path):
    engine.start(project(**NO_MODEL, **NO_REVIEW, **canary(tmp_path, {}))).settle()
    assert (engine.status(), (tmp_path / "percent").read_text()) == ("done", "100")

    roll_back(engine.ctx, engine.task().id, "oncall", "Invoices look odd.")
    engine.settle()
    assert (engine.status(), (tmp_path / "percent").read_text()) == ("paused", "0")
    assert (engine.review().kind, engine.task().replans) == ("release", 1)

    assert engine.approve().settle().status() == "done"
    assert (tmp_path / "percent").read_text() == "100"


@ledger.takes("rollout:escalate escalate:roll_out")
def test_canary_without_data_asks_a_person_and_never_promotes(engine, tmp_path):
    engine.start(project(**NO_MODEL, **NO_REVIEW, **canary(tmp_path, {"samples": 0}, max_hold_s=0.5))).settle()
    assert engine.review().subject.trouble == "canary_no_data"

    engine.approve().settle()
    assert (engine.review().subject.trouble, (tmp_path / "percent").read_text()) == ("canary_no_data", "50")

    engine.reject().settle()
    assert (engine.review().kind, (tmp_path / "percent").read_text()) == ("release", "0")


@ledger.takes("__start__:order steer:retry steer:amend steer:give_up")
def test_restart_and_cancel_void_the_open_review(engine):
    first = engine.start(project(**NO_MODEL)).settle().review()
    steering.restart_task(engine.ctx, first.task_id, "oncall", "Afresh.", "generate")
    assert engine.read(reviews.get, first.id).status == "void"
    assert engine.settle().review().subject.attempt == 2

    steering.restart_task(engine.ctx, first.task_id, "oncall", "Afresh.", "spec")
    assert engine.settle().review().subject.spec_version == 2

    engine.approve()
    steering.cancel_task(engine.ctx, first.task_id, "oncall", "Not needed.")
    assert (engine.settle().task().status, engine.status()) == ("cancelled", "partial")
    assert git(engine.repo, "branch", "--list", engine.run.branch) == ""


@pytest.mark.slow
@ledger.takes("steer:start_over")
def test_broken_harness_parks_the_task_and_spends_no_attempt(engine):
    engine.start(project(**NO_MODEL, files={"legacy/main.py": "import missing_module\n"})).settle()
    assert (engine.thread().parked, engine.thread().fault_cause, engine.task().attempts) == (True, "harness_fault", 0)

    steering.restart_task(engine.ctx, engine.task().id, "oncall", "Look again.", "generate")
    assert (engine.settle().thread().node, engine.task().status, engine.status()) == ("baseline", "paused", "paused")


@pytest.mark.slow
@ledger.takes("steer:verify_again")
def test_handed_in_commit_is_verified_and_reviewed_like_any_attempt(engine):
    engine.start(project(**NO_MODEL, **limits(0, 0), files=ports(wrong(1)))).settle()
    git(engine.repo, "checkout", "-q", "-b", "by-hand")
    steering.hand_in(engine.ctx, engine.task().id, "engineer", commit(engine.repo, {"port/main.py": wrong(2)}), "")
    assert engine.settle().review().kind == "escalation"

    steering.hand_in(engine.ctx, engine.task().id, "engineer", commit(engine.repo, {"port/main.py": RIGHT}), "")
    engine.settle().approve().settle()
    assert (engine.status(), engine.landed("port/main.py")) == ("done", RIGHT)
    assert "Handed-in-by: engineer" in git(engine.repo, "log", "-1", "--format=%B", engine.run.branch)


@pytest.mark.slow
@ledger.takes("steer:replan steer:escalate")
def test_final_regression_sends_back_a_task_that_another_broke_from_afar(engine, model):
    def coder(asked):
        if asked.task == "main":
            return (
                writes({"port/main.py": USES_SHARED})
                if asked.round == 1
                else writes({"port/main.py": USES_SHARED.replace("+ BONUS", "+ BONUS - 4")})
            )
        return writes({"port/second.py": RIGHT, **shared_rule(5 if asked.round == 1 else 9)})

    model.script = capable(coder=coder)
    listed = {"task": [{"name": "second", "after": ["main"]}]}
    engine.start(project(["main", "second"], shared_rule(1), **NO_REVIEW, **limits(0, 1), **listed)).settle()
    assert (engine.status(), engine.task().attempts, engine.task().replans) == ("done", 2, 1)

    steering.restart_task(engine.ctx, engine.task("second").id, "oncall", "Again.", "generate")
    assert (engine.settle().review().kind, engine.status()) == ("escalation", "paused")


@pytest.mark.slow
@ledger.takes("baseline:reused")
def test_later_run_reuses_unchanged_work_with_its_approval_at_no_model_cost(engine, model):
    earlier = engine.start(project(["main", "other"])).settle().approve().approve("other").settle().run
    commit(engine.repo, {"legacy/other.py": OLD + "# moved on\n"})
    model.requests.clear()
    engine.start(builds_on=earlier.id).settle()

    assert engine.statuses() == {"main": "done", "other": "paused"}
    assert {asked.task for asked in model.requests} == {"other"}
    assert engine.landed("port/main.py") == RIGHT


@pytest.mark.parametrize("script", ["", "open('legacy/main.py', 'a').write('# Migrated.')"])
def test_in_place_an_attempt_that_changes_no_code_fails(engine, script):
    in_place = {"write": ["legacy/**"], "verify": {"new": f"{PYTHON} harness/run.py legacy"}}
    engine.start(project(**NO_MODEL, **in_place, **limits(0, 0), files={"harness/coder.py": script})).settle()
    assert engine.review().kind == "escalation"
    assert "Nothing was migrated" in engine.read(attempts.get, engine.task().id, 1).problem


@ledger.takes("assess:cleared land:needs_people review_release:approved land:landed")
def test_work_that_needs_nobody_waits_for_a_person_once_its_old_code_has_changed(engine):
    engine.start(project(**NO_MODEL, review={"approvals": {"medium": 0}, "acknowledge_drift": True}))
    commit(engine.repo, {"legacy/main.py": "run = abs\n"}, "Hotfix")

    assert engine.settle().review().needs == 1
    assert git(engine.repo, "branch", "--list", engine.run.branch) == ""
    acknowledge(engine.ctx, engine.run.id, None, "ann", engine.read(watches.read, engine.run).digest)
    assert engine.approve().settle().status() == "done"
