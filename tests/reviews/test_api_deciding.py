from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from likewise.operations import steering
from likewise.reviews import reviews
from likewise.spec.claims import Question
from likewise.threads import audit
from tests.support.api import CITED, GUESSED, Api, Scene, decide, missing, refusal


@pytest.fixture
def api(ctx):
    return Api(ctx)


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path)


def audited(scene):
    return [entry for entry in scene.read(audit.page) if entry.action.startswith("review.")]


def wake_ups(scene, review):
    return len(scene.rows("SELECT 1 FROM procrastinate_jobs WHERE lock = %s", review.thread_id))


def test_approval_closes_the_review_wakes_its_thread_and_is_audited(api, scene):
    review = scene.release()
    scene.rows("UPDATE reviews SET created_at = now() - interval '90 seconds' RETURNING id")

    answer = decide(api.person("ada"), review, reason="Read it.")

    assert (answer.status_code, answer.json()["status"], answer.json()["approved_by"]) == (200, "approved", ["ada"])
    assert (scene.status(review), wake_ups(scene, review)) == ("approved", 1)
    [entry] = audited(scene)
    assert (entry.actor, entry.action, entry.digest, entry.reason) == (
        "ada",
        "review.approved",
        review.digest,
        "Read it.",
    )
    assert entry.detail["waited_s"] >= 90


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_the_same_persons_repeat_succeeds_and_anyone_elses_decision_conflicts(api, scene, action):
    review = scene.release()
    ada = api.person("ada")
    decide(ada, review, action, reason="Why.")

    assert decide(ada, review, action, reason="Why.").status_code == 200
    assert refusal(decide(ada, review, {"approve": "reject", "reject": "approve"}[action], reason="No.")) == (
        409,
        "decided",
    )
    assert refusal(decide(api.person("bob"), review, action, reason="Why.")) == (409, "decided")
    assert len(audited(scene)) == 1


@pytest.mark.parametrize(
    ("action", "body"), [("approve", {}), ("reject", {"reason": "No."}), ("answer", {"guidance": "So."})]
)
def test_a_wrong_digest_or_a_void_review_is_stale(api, scene, action, body):
    review = scene.release()
    ada = api.person("ada")

    assert refusal(decide(ada, review, action, **body, digest="0" * 64)) == (409, "stale")
    scene.read(reviews.void_pending, review.thread_id)
    assert refusal(decide(ada, review, action, **body)) == (409, "stale")
    assert not audited(scene)


@pytest.mark.parametrize("needs", [1, 3])
def test_twenty_simultaneous_approves_and_rejects_give_one_outcome(api, scene, needs):
    review = scene.release(needs=needs)
    people = [(api.person(f"person {n}"), "reject" if n % 4 == 3 else "approve") for n in range(20)]
    start = Barrier(20)

    def send(person):
        start.wait()
        return decide(person[0], review, person[1], reason="Mine.").status_code

    with ThreadPoolExecutor(20) as pool:
        statuses = list(pool.map(send, people))

    after_each = [entry.detail["status"] for entry in audited(scene)]
    assert set(statuses) == {200, 409}
    assert after_each == ["open"] * (statuses.count(200) - 1) + [scene.status(review)]
    assert len(after_each) == needs if scene.status(review) == "approved" else len(after_each) <= needs
    assert wake_ups(scene, review) == 1


def test_a_decision_that_races_a_cancellation_never_fails_with_a_deadlock(api, ctx, tmp_path):
    names = [f"part{n}" for n in range(12)]
    scene, ada = Scene(ctx, tmp_path, names), api.person("ada")
    with ThreadPoolExecutor(2) as pool:
        for review in [scene.review("spec", name=name) for name in names]:
            approval = pool.submit(decide, ada, review)
            pool.submit(steering.cancel_task, ctx, review.task_id, "oncall", "Not needed.").result()
            assert approval.result().status_code in (200, 409)


def test_nobody_approves_their_own_run_a_run_for_them_or_their_own_commit(api, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, on_behalf_of="Olga")
    scene.attempt(author="eng")
    review = scene.release()  # a later attempt starts from the commit that was handed in
    whole_run = scene.review(name=None, commit=scene.run.head)

    for name in ("starter", "olga", "eng"):
        assert refusal(decide(api.person(name), review)) == (403, "own_work")
        assert refusal(decide(api.person(name), whole_run)) == (403, "own_work")
    assert decide(api.person("starter"), review, "reject", reason="I see a flaw.").status_code == 200


def test_allow_self_lets_the_starter_approve(api, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, review={"allow_self": True})
    assert decide(api.person("starter"), scene.release(author="starter")).json()["status"] == "approved"


def test_a_quorum_takes_distinct_people_not_distinct_tokens(api, scene):
    review = scene.release(needs=2)

    for name in ("ada", "ada", "Ada"):
        assert decide(api.person(name), review).json()["status"] == "open"
    assert wake_ups(scene, review) == 0
    assert decide(api.person("bob"), review).json()["approved_by"] == ["ada", "bob"]
    assert scene.status(review) == "approved"


def test_one_rejection_ends_a_review_whoever_approved_and_needs_a_reason(api, scene):
    review = scene.release(needs=2)
    ada = api.person("ada")
    decide(ada, review)

    assert refusal(decide(ada, review, "reject", reason=" ... ")) == (422, "bad_input")
    assert decide(ada, review, "reject", reason="On second thoughts.").json()["status"] == "rejected"
    assert ada.get(f"/v1/reviews/{review.id}").json()["decisions"][-1]["target"] == "code"


def test_high_risk_release_lists_all_that_is_missing_until_each_is_done(api, scene):
    scene.spec(CITED, GUESSED)
    review = scene.release("high")
    ada = api.person("ada")

    assert missing(decide(ada, review)) == ["inferred_claims", "trial", "reason"]
    confirmed = decide(ada, review, "answer", rulings=[{"claim": GUESSED.id, "action": "confirm"}])
    assert confirmed.json()["status"] == "open"
    scene.tried(api.person("bob"), review, 7)
    assert missing(decide(ada, review, reason="Read it.")) == ["trial"]
    scene.tried(ada, review, 12)
    assert decide(ada, review, reason="Read it.").json()["status"] == "approved"


def test_a_trial_on_an_earlier_attempt_does_not_count(api, scene):
    ada = api.person("ada")
    first = scene.release("high")
    scene.tried(ada, first, 7)
    decide(ada, first, "reject", reason="Unreadable.")

    assert missing(decide(ada, scene.release("high"), reason="Better.")) == ["trial"]


def test_high_risk_spec_needs_a_reason_and_settled_claims_but_no_trial(api, scene):
    scene.spec(CITED, GUESSED)
    ada = api.person("ada")
    assert missing(decide(ada, scene.review("spec", "high"))) == ["inferred_claims", "reason"]
    assert missing(decide(ada, scene.review("release", "high", name=None))) == ["reason"]


def test_approving_does_not_settle_a_question(api, scene):
    review = scene.review("spec", questions=[Question(id="zero", text="Is zero allowed?")])
    assert missing(decide(api.person("ada"), review)) == ["questions"]


def test_each_manual_step_must_be_confirmed_on_a_release_and_is_audited(api, ctx, tmp_path):
    steps = ["Open the page on a phone", "打印发票"]
    scene, ada = Scene(ctx, tmp_path, review={"manual": steps}), api.person("ada")
    review = scene.release()

    assert decide(ada, review, confirmed=steps[:1]).json()["missing"][0]["items"] == steps[1:]
    assert decide(ada, review, confirmed=steps).json()["status"] == "approved"
    assert audited(scene)[0].detail["confirmed"] == steps
    assert decide(ada, scene.review("spec")).json()["status"] == "approved"


def test_a_batch_approves_each_by_its_digest_and_never_high_risk(api, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ["a", "b", "c", "d"])
    found = [scene.review("spec", "high" if name == "c" else "medium", name=name) for name in "abcd"]
    items = [{"id": review.id, "digest": review.digest} for review in found] + [{"id": "nothing", "digest": "x"}]
    items[1]["digest"] = found[0].digest

    results = api.person("ada").post("/v1/reviews/approve", json={"reviews": items, "reason": "Alike."}).json()["items"]

    told = [each["review"]["status"] if each["review"] else each["problem"]["code"] for each in results]
    assert told == ["approved", "stale", "not_batchable", "approved", "not_found"]
    assert [scene.status(review) for review in found] == ["approved", "open", "open", "approved"]
