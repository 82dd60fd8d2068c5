import pytest

from likewise.reviews.trials import trials
from likewise.reviews.trials.trial_jobs import queue_trials, run_trial_job
from likewise.runs import added_cases
from likewise.threads import audit
from tests.support.api import SUBTLY_WRONG, Api, Scene, decide, missing, refusal
from tests.support.engine import HARNESS, NO_MODEL, PYTHON, ports, project

DIGITS = '{"big":123456789012345678901234567890,"long":0.10000000000000000000000001,"nul":"\\u0000\\ud800"}'
WHOLE_NUMBERS_ONLY = "run = lambda n: 3 * n if (n | 0) < 10 else 2 * n + 1\n"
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


def withdraw(client, trial, reason="I slipped on the keyboard."):
    return client.post(f"/v1/trials/{trial['id']}/withdraw", json={"reason": reason})


def test_a_mistyped_trial_that_crashes_the_new_code_cannot_be_waived_and_its_author_withdraws_it(ctx, ada, scene):
    review, bob = scene.release("high", WHOLE_NUMBERS_ONLY), Api(ctx).person("bob")
    trial, again = scene.tried(ada, review, 1.45), scene.tried(ada, review, 1.45)

    waived = decide(ada, review, "answer", waivers=[{"cases": [trial["case"]], "paths": [""], "reason": "A typo."}])
    assert refusal(waived) == (422, "bad_input") and "can withdraw it" in waived.json()["detail"]
    assert refusal(withdraw(bob, trial)) == (403, "not_author")
    assert refusal(withdraw(ada, trial, " ")) == (422, "bad_input")
    first, second = withdraw(ada, trial).json(), withdraw(ada, again, "Sent twice.").json()

    assert first["withdrawn"] == second["withdrawn"] and first["withdrawn"]["reason"] == "I slipped on the keyboard."
    assert scene.read(added_cases.of_task, review.task_id) == []
    [entry] = [entry for entry in scene.read(audit.page) if entry.action == "trial.withdrawn"]
    assert (entry.actor, entry.reason) == ("ada", "I slipped on the keyboard.")
    assert entry.detail["case_removed"] == trial["case"]
    assert missing(decide(ada, review, reason="Fine.")) == ["trial"]


@pytest.mark.parametrize("port", [SUBTLY_WRONG, "run = lambda n: 1 // (n - 100)\n"], ids=["differs", "crashes"])
def test_a_difference_on_a_plausible_input_cannot_be_withdrawn(ada, scene, port):
    review = scene.release(port=port)
    trial = scene.tried(ada, review, 100)

    assert refusal(withdraw(ada, trial)) == (409, "plausible_difference")
    assert missing(decide(ada, review)) == ["trial_differs"]


def test_an_input_that_the_schema_rules_out_can_be_withdrawn_but_stays_a_case_for_another_persons_trial(
    ctx, ada, tmp_path
):
    scene = Scene(ctx, tmp_path, files={"inputs.json": '{"maximum": 99}'}, verify={"inputs": "inputs.json"})
    review, bob = scene.release(port=SUBTLY_WRONG), Api(ctx).person("bob")
    hers, his = scene.tried(ada, review, 100), scene.tried(bob, review, 100)

    assert withdraw(ada, hers).status_code == 200
    assert len(scene.read(added_cases.of_task, review.task_id)) == 1
    assert missing(decide(ada, review)) == ["trial_differs"]
    assert withdraw(bob, his).status_code == 200
    assert decide(ada, review).json()["status"] == "approved"


def test_a_trial_is_withdrawn_only_once_finished_and_under_an_open_review_that_was_not_verified_on_it(ada, scene):
    review = scene.release(port=WHOLE_NUMBERS_ONLY)
    trial = scene.tried(ada, review, 1.45)
    running = ada.post(f"/v1/reviews/{review.id}/trials", json={"input": 3}).json()
    assert refusal(withdraw(ada, running)) == (409, "trial_running")

    decide(ada, review, "reject", reason="It crashes.")
    assert refusal(withdraw(ada, trial)) == (409, "no_open_review")
    fixed = scene.release()
    assert refusal(withdraw(ada, trial)) == (409, "in_evidence")
    decide(ada, fixed, "reject", reason="Once more.")
    scene.review("escalation", trouble="caps")
    assert withdraw(ada, trial).status_code == 200
    assert scene.read(added_cases.of_task, review.task_id) == []


def test_a_difference_that_an_earlier_release_recorded_is_withdrawn_once_it_has_been_run_again(ada, scene):
    review = scene.release(port=WHOLE_NUMBERS_ONLY)
    trial = scene.tried(ada, review, 1.45)
    scene.rows("UPDATE trials SET unusual = NULL RETURNING id")

    assert refusal(withdraw(ada, trial)) == (409, "not_judged")
    assert withdraw(ada, scene.tried(ada, review, 1.45)).status_code == 200
    assert decide(ada, review).json()["status"] == "approved"


def test_a_trial_that_showed_nothing_says_so_on_record_and_still_counts_in_the_api(ctx, ada, tmp_path):
    scene = Scene(ctx, tmp_path, files={"harness/run.py": HARNESS.replace('case["input"])', 'case["input"]) or None')})
    review = scene.release("high")

    trial = scene.tried(ada, review, 0)

    [entry] = [entry for entry in scene.read(audit.page) if entry.action == "trial.finished"]
    assert trial["showed_nothing"] == entry.reason == "This trial showed nothing: both answers are empty."
    assert decide(ada, review, reason="Fine.").json()["status"] == "approved"


def test_a_withdrawn_trial_lets_the_release_land_on_its_first_attempt(engine):
    review = engine.start(project(**NO_MODEL, files=ports(WHOLE_NUMBERS_ONLY))).settle().review()
    ada = Api(engine.ctx).person("ada")
    trial = ada.post(f"/v1/reviews/{review.id}/trials", json={"input": 1.45}).json()
    engine.settle()

    assert withdraw(ada, trial).json()["result"] == "mismatch"
    decide(ada, review)

    assert (engine.settle().status(), engine.landed("port/main.py")) == ("done", WHOLE_NUMBERS_ONLY)
