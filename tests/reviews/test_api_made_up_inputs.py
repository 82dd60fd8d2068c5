import pytest

from likewise.compare.evidence import Counterexample, Mutant, Search
from likewise.runs import added_cases, findings
from likewise.runs.starting import StartRequest, start_run
from likewise.runs.tasks import of_run
from tests.support.api import NULL_INPUT, Api, Scene, decide, refusal

NEGATIVE = Counterexample(id="search-neg", input="-1", old='{"output":-3}', new='{"output":3}', kind="sign")


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path, names=("main", "other"))


@pytest.fixture
def ana(ctx):
    return Api(ctx).person("ana")


def release(scene, **evidence):
    scene.attempt(**{"search": Search(tried=2000, complete=True), "unusual": [NULL_INPUT], **evidence})
    return scene.review()


def page(client, review):
    return client.get(f"/v1/reviews/{review.id}").json()


def cases(scene):
    return [(case.origin, case.input) for case in scene.read(added_cases.of_task, scene.tasks["main"])]


def test_review_shows_what_search_tried_found_and_left_out(scene, ana):
    unexercised = Mutant(path="port/main.py", line=1, column=9, before="10", after="11")
    cut_short = Search(tried=1200, left_out="Time ran out.")
    shown = page(ana, release(scene, search=cut_short, unexercised=[unexercised]))

    assert shown["search_summary"] == (
        "Search tried 1,200 made-up inputs, and found 1 difference on unusual input. It is not complete. Time ran out."
    )
    assert (shown["search"], shown["unexercised"]) == (cut_short.model_dump(), [unexercised.model_dump()])
    assert shown["unusual"] == [NULL_INPUT.model_dump()]
    assert {"can_occur", "cannot_occur"} <= set(shown["takes"])


def test_pass_that_was_stored_without_a_search_says_so(scene, ana):
    shown = page(ana, scene.release())
    assert (shown["search"], shown["search_summary"]) == (None, "No search ran, so nothing beyond the cases was tried.")
    assert "can_occur" not in shown["takes"]


def test_approving_without_a_ruling_settles_nothing_for_later(scene, ana):
    assert decide(ana, release(scene)).json()["status"] == "approved"
    assert (cases(scene), scene.read(findings.input_rulings, scene.tasks["main"])) == ([], [])


def test_can_occur_makes_one_case_however_often_it_is_sent_and_is_audited(scene, ana):
    review = release(scene)
    for _ in range(2):
        assert (
            decide(ana, review, "answer", can_occur=[NULL_INPUT.id], reason="Imports.").json()["status"] == "answered"
        )

    assert cases(scene) == [("person", "null")]
    [entry] = scene.rows("SELECT actor, detail FROM audit WHERE action = 'review.answered'")
    [ruling] = entry["detail"]["inputs"]
    assert (entry["actor"], ruling["input"], ruling["can_occur"], ruling["reason"]) == ("ana", "null", True, "Imports.")


def test_cannot_occur_holds_for_that_task_in_later_runs_of_that_project_only(scene, ana, ctx, tmp_path):
    decide(ana, release(scene), "answer", cannot_occur=[NULL_INPUT.id]).raise_for_status()
    later = start_run(ctx, StartRequest(repo=str(scene.repo)), "starter")
    elsewhere = Scene(ctx, tmp_path / "elsewhere")

    kinds = {
        task.name: [ruling.kind for ruling in scene.read(findings.input_rulings, task.id)]
        for task in scene.read(of_run, later.id)
    }
    assert kinds == {"main": [NULL_INPUT.kind], "other": []}
    assert scene.read(findings.input_rulings, elsewhere.tasks["main"]) == []
    assert cases(scene) == []


def test_ruling_out_is_shown_on_later_reviews_and_can_be_taken_back(scene, ana):
    decide(ana, release(scene), "answer", cannot_occur=[NULL_INPUT.id]).raise_for_status()
    later = release(scene, unusual=[])
    assert [(each["id"], each["by"]) for each in page(ana, later)["ruled_out"]] == [(NULL_INPUT.id, "ana")]

    decide(ana, later, "answer", can_occur=[NULL_INPUT.id]).raise_for_status()
    assert (page(ana, later)["ruled_out"], cases(scene)) == ([], [("person", "null")])


def test_cannot_occur_removes_a_case_that_search_made_up(scene, ana):
    scene.read(added_cases.add_found, scene.tasks["main"], NEGATIVE)
    review = release(scene, unusual=[])
    assert [each["id"] for each in page(ana, review)["found"]] == [NEGATIVE.id]
    decide(ana, review, "answer", cannot_occur=[NEGATIVE.id]).raise_for_status()
    assert cases(scene) == []


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"cannot_occur": ["search-nul"]}, "Did you mean `search-null`?"),
        ({"cannot_occur": ["c1"]}, "no made-up input `c1`"),
        ({"cannot_occur": [NULL_INPUT.id], "can_occur": [NULL_INPUT.id]}, "two rulings"),
    ],
)
def test_flawed_ruling_is_refused_whole(scene, ana, body, said):
    review = release(scene)
    response = decide(ana, review, "answer", **body)
    assert refusal(response)[0] == 422 and said in response.json()["detail"]
    assert (scene.status(review), scene.read(findings.input_rulings, scene.tasks["main"])) == ("open", [])
