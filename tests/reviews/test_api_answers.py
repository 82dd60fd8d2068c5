from concurrent.futures import ThreadPoolExecutor

import pytest

from likewise.reviews import review_context
from likewise.runs import added_cases, findings
from likewise.spec.claims import Question
from tests.support.api import CITED, GUESSED, Api, Scene, decide, refusal

ZERO = Question(id="zero", text="Is zero allowed?")
ROUNDING = Question(id="rounding", text="Which way is a half rounded?")


@pytest.fixture
def ada(ctx):
    return Api(ctx).person("ada")


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path, ["main", "other", "third"])


def test_all_that_an_answer_holds_is_stored_under_the_callers_name(ada, scene):
    scene.spec(CITED, GUESSED)
    scene.attempt(verdict="fail", differing={"c10": ('{"output": 21}', '{"output": 20}')})
    review = scene.review("escalation", trouble="budget", questions=[ZERO])
    body = {
        "answers": {"zero": "Yes."},
        "rulings": [
            {"claim": "double", "action": "correct", "text": "From nine."},
            {"claim": GUESSED.id, "action": "drop"},
        ],
        "waivers": [{"cases": ["c10"], "paths": [""], "reason": "An old bug."}],
        "guidance": "Use integers.",
        "cases": [{"n": 3}],
        "budget": {"tokens": 3_000_000},
    }

    assert decide(ada, review, "answer", **body).json()["status"] == "answered"
    assert decide(ada, review, "answer", **body).status_code == 200
    assert refusal(decide(ada, review, "answer", guidance="Something else.")) == (409, "decided")

    [answer], [waiver] = scene.read(findings.answers, scene.run.id), scene.read(findings.waivers, review.task_id)
    assert (answer.question, answer.answer, answer.by, answer.task) == (ZERO.text, "Yes.", "ada", "main")
    assert (waiver.cases, waiver.by) == (["c10"], "ada")
    rulings = [(ruling.action, ruling.text, ruling.by) for ruling in scene.read(findings.rulings, review.task_id)]
    assert rulings == [("correct", "From nine.", "ada"), ("drop", GUESSED.text, "ada")]
    assert [(case.input, case.origin) for case in scene.read(added_cases.of_task, review.task_id)] == [
        ('{"n":3}', "person")
    ]
    assert scene.read(review_context.limits_in_force, review).tokens == 3_000_000


def test_a_bad_answer_names_its_flaw_and_stores_nothing(ada, scene):
    scene.spec(CITED)
    review = scene.review("escalation", trouble="budget", questions=[ZERO])
    waiver = {"cases": ["c10"], "paths": [""], "reason": "Known."}
    flawed = {
        "is empty": {"answers": {}},
        "Did you mean `zero`": {"answers": {"zeroo": "Yes."}},
        "is blank": {"answers": {"zero": "..."}},
        "no claim `half`": {"rulings": [{"claim": "half", "action": "drop"}]},
        "needs a `text`": {"rulings": [{"claim": "double", "action": "correct"}]},
        "use `correct`": {"rulings": [{"claim": "double", "action": "confirm", "text": "Another thing."}]},
        "two rulings": {"rulings": [{"claim": "double", "action": action} for action in ("confirm", "drop")]},
        "no case `*`": {"waivers": [{**waiver, "cases": ["*"]}]},
        "no verified code": {"waivers": [waiver]},
        "or else sets `group`": {"waivers": [{**waiver, "group": True}]},
        "names its `cases`": {"waivers": [{**waiver, "paths": []}]},
        "needs a `reason`": {"waivers": [{**waiver, "reason": " "}]},
        "`waivers.0.by`: there is no such field": {"waivers": [{**waiver, "by": "the boss"}]},
        "above the present 2,000,000": {"budget": {"tokens": 500_000}},
        "no `run_usd` limit": {"budget": {"run_usd": 5}},
        "budget is empty": {"budget": {}},
    }
    for expected, body in flawed.items():
        response = decide(ada, review, "answer", **{"answers": {"zero": "Yes."}, **body})
        assert refusal(response) == (422, "bad_input")
        assert expected in response.json()["detail"]
    assert (scene.status(review), scene.rows("SELECT 1 FROM findings UNION SELECT 1 FROM decisions")) == ("open", [])


def test_a_review_takes_only_what_its_thread_would_act_on(ada, scene):
    refused = [
        (scene.review("plan", name=None), {"cases": [1]}),
        (scene.review("release", name=None), {"guidance": "Later."}),
        (scene.review("escalation", trouble="canary_no_data"), {"guidance": "Promote it."}),
        (scene.release(name="other"), {"budget": {"tokens": 9_000_000}}),
    ]
    for review, body in refused:
        assert "takes no" in decide(ada, review, "answer", **body).json()["detail"]


def test_an_answer_closes_other_spec_reviews_only_once_all_their_questions_are_settled(ada, scene):
    asked = scene.review("spec", questions=[ZERO])
    same = scene.review("spec", name="other", questions=[Question(id="q1", text="is zero  allowed")])
    more = scene.review("spec", name="third", questions=[ZERO, ROUNDING])

    decide(ada, asked, "answer", answers={"zero": "Yes."})

    assert [scene.status(review) for review in (asked, same, more)] == ["answered", "answered", "open"]
    [decision] = ada.get(f"/v1/reviews/{same.id}").json()["decisions"]
    assert (decision["actor"], decision["reply"]["answers"]) == ("ada", {"q1": "Yes."})
    assert scene.rows("SELECT 1 FROM procrastinate_jobs WHERE lock = %s", same.thread_id)


def test_simultaneous_answers_to_one_question_store_one(ctx, scene):
    api = Api(ctx)
    asked = [(api.person(name), scene.review("spec", name=name, questions=[ZERO])) for name in scene.tasks]

    with ThreadPoolExecutor(3) as pool:
        sent = list(pool.map(lambda each: decide(*each, "answer", answers={"zero": each[1].id}), asked))

    assert sorted(response.status_code for response in sent) == [200, 409, 409]
    assert len(scene.read(findings.answers, scene.run.id)) == 1
