import pytest

from likewise.reviews.trials import trials
from likewise.reviews.trials.trial_jobs import queue_trials, run_trial_job
from likewise.runs import added_cases
from tests.support.api import SUBTLY_WRONG, Api, Scene, decide, missing, refusal
from tests.support.engine import PYTHON

DIGITS = '{"big":123456789012345678901234567890,"long":0.10000000000000000000000001,"nul":"\\u0000\\ud800"}'
ECHO = "import sys\nfor line in sys.stdin: print(line.replace('\"input\"', '\"output\"', 1), end='', flush=True)\n"


@pytest.fixture
def ada(ctx):
    return Api(ctx).person("ada")


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path)


def test_a_trial_that_agrees_shows_both_answers_and_adds_no_case(ada, scene):
    review = scene.release()

    trial = scene.tried(ada, review, 12)

    assert (trial["status"], trial["result"], trial["old"], trial["new"]) == ("done", "exact", *[{"output": 25}] * 2)
    assert scene.read(added_cases.of_task, review.task_id) == []
    assert decide(ada, review).json()["status"] == "approved"


def test_an_unfinished_trial_blocks_everyones_approval(ctx, ada, scene):
    review = scene.release()
    assert ada.post(f"/v1/reviews/{review.id}/trials", json={"input": 12}).json()["status"] == "queued"
    assert missing(decide(Api(ctx).person("bob"), review)) == ["trial_running"]


def test_a_trial_that_differs_becomes_a_case_and_blocks_until_that_difference_is_waived(ada, scene):
    review = scene.release("high", SUBTLY_WRONG)

    trial = scene.tried(ada, review, 100)

    assert (trial["result"], trial["old"], trial["new"]) == ("mismatch", {"output": 201}, {"output": 0})
    assert [(case.id, case.input) for case in scene.read(added_cases.of_task, review.task_id)] == [
        (trial["case"], "100")
    ]
    for path, case, status in (("elsewhere", trial["case"], 422), ("", "c10", 422), ("", trial["case"], 200)):
        assert missing(decide(ada, review, reason="Fine.")) == ["trial_differs"]
        waiver = {"cases": [case], "paths": [path], "reason": "Nobody orders 100."}
        assert decide(ada, review, "answer", waivers=[waiver]).status_code == status
    review = scene.review(tier="high")
    assert decide(ada, review, reason="Fine.").json()["status"] == "approved"


def test_an_input_that_the_old_code_cannot_run_neither_counts_nor_becomes_a_case(ada, scene):
    review = scene.release("high")

    trial = scene.tried(ada, review, "not a number")

    assert (trial["status"], trial["result"]) == ("done", "fault")
    assert scene.read(added_cases.of_task, review.task_id) == []
    assert missing(decide(ada, review, reason="Fine.")) == ["trial"]


def test_new_code_that_crashes_on_a_trial_differs(ada, scene):
    assert scene.tried(ada, scene.release(port="run = lambda n: 1 // 0\n"), 3)["result"] == "mismatch"


def test_inputs_and_answers_keep_every_digit(ctx, ada, tmp_path):
    echo = f"{PYTHON} harness/echo.py"
    scene = Scene(ctx, tmp_path, files={"harness/echo.py": ECHO}, verify={"old": echo, "new": echo})
    review = scene.release()

    trial = ada.post(f"/v1/reviews/{review.id}/trials", content=f'{{"input": {DIGITS}}}').json()["id"]
    run_trial_job(ctx.db, ctx.settings, trial)

    for path in (f"/v1/trials/{trial}", f"/v1/reviews/{review.id}"):
        assert ada.get(path).text.count(DIGITS) == 3
    ada.post(f"/v1/reviews/{review.id}/answer", content=f'{{"digest": "{review.digest}", "cases": [{DIGITS}]}}')
    assert [case.input for case in scene.read(added_cases.of_task, review.task_id)] == [DIGITS]


def test_a_trial_needs_an_open_review_with_code(ada, scene):
    def start(review):
        return refusal(ada.post(f"/v1/reviews/{review.id}/trials", json={"input": 1}))

    assert start(scene.review("spec")) == (409, "no_code")
    review = scene.release()
    decide(ada, review)
    assert start(review) == (409, "decided")


def test_a_lost_trial_is_queued_again_once_and_one_that_keeps_killing_workers_is_given_up(ctx, ada, scene):
    trial = ada.post(f"/v1/reviews/{scene.release().id}/trials", json={"input": 1}).json()["id"]
    scene.rows("DELETE FROM procrastinate_jobs RETURNING id")
    for _ in range(3):
        scene.read(trials.start, trial)
        queue_trials(ctx.db)

    assert len(scene.rows("SELECT 1 FROM procrastinate_jobs WHERE lock = %s", trial)) == 1
    run_trial_job(ctx.db, ctx.settings, trial)
    assert ada.get(f"/v1/trials/{trial}").json()["result"] == "fault"
