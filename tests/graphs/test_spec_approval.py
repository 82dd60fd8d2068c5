"""The graph, the review page and the run's figures give one answer to "is this spec approved?"."""

from likewise.access.people import Caller
from likewise.operations import steering
from likewise.operations.figures import run_figures
from likewise.reviews import reviews
from likewise.reviews.review_page import review_page
from likewise.reviews.trials.starting_trials import start_trial
from likewise.runs import attempts, specs
from tests.support.engine import CLAIM, RIGHT, capable, project, spec_reply, writes

HIGH_RISK = {"review": {"high": ["port/**"], "approvals": {"high": 1}}}


def page_and_figures(engine):
    """Whether the open review's page, and the run's figures, call the one claim approved."""
    [claim] = review_page(engine.ctx, engine.review().id, Caller(name="ada", roles=[])).claims
    figures = engine.read(run_figures, engine.run.id)
    return "approved" in claim.statuses, figures.claims_by_status["approved"] == 1


def assert_approved_everywhere(engine, spec_reviews):
    task_id = engine.task().id
    [claim] = engine.read(attempts.get, task_id).standings
    asked = [review for review in engine.read(reviews.of_thread, task_id) if review.kind == "spec"]
    assert (engine.review().kind, len(asked)) == ("release", spec_reviews)
    assert "approved" in claim.statuses
    assert page_and_figures(engine) == (True, True)


def test_spec_revised_without_change_stays_approved_and_a_changed_one_does_not(engine, model):
    changed = {**CLAIM, "text": "From ten on, it is odd.", "citations": [{"path": "legacy/main.py", "quote": "n * 2"}]}
    model.script = capable(spec=lambda asked: asked.round == 3 and spec_reply("main", claims=[changed]))
    engine.start(project(**HIGH_RISK)).settle()
    assert (engine.review().kind, page_and_figures(engine)) == ("spec", (False, False))

    engine.approve().settle().reject(target="spec").settle()
    assert engine.read(specs.get, engine.task().id).version == 2
    assert_approved_everywhere(engine, spec_reviews=1)

    engine.reject(target="spec").settle()
    assert (engine.review().kind, page_and_figures(engine)) == ("spec", (False, False))


def test_reused_spec_keeps_the_approval_of_the_earlier_run(engine, model):
    engine.start(project(**HIGH_RISK)).settle().approve().settle()
    start_trial(engine.ctx, engine.review().id, "approver", "7")  # a high-risk release needs one
    earlier = engine.settle().approve().settle().run
    engine.start(builds_on=earlier.id).settle()
    assert engine.task().reused_from
    assert engine.read(run_figures, engine.run.id).claims_by_status["approved"] == 1

    model.script = capable(coder=lambda asked: writes({"port/main.py": RIGHT + "# Tidied.\n"}))
    steering.restart_task(engine.ctx, engine.task().id, "oncall", "Tidy it", "spec")
    assert_approved_everywhere(engine.settle(), spec_reviews=0)
