"""Who rejected what and why, and what has changed since, for every reader."""

import pytest
from typer.testing import CliRunner

from likewise.cli.main import app
from likewise.project.plan import Span, TaskPlan
from likewise.reviews import rejections
from tests.support.api import CITED, GUESSED, Api, Scene, decide

FIRST, SECOND = "one = 1\nshared = 0\n", "two = 2\nshared = 0\n"


@pytest.fixture
def api(ctx):
    return Api(ctx)


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path)


@pytest.fixture
def show(database_url, settings):
    def invoke(review):
        env = {"LIKEWISE_DATABASE_URL": database_url, "LIKEWISE_HOME": str(settings.home)}
        result = CliRunner().invoke(app, ["show", review.id], env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return " ".join(result.stdout.split())

    return invoke


def read(client, review):
    return client.get(f"/v1/reviews/{review.id}").json()


def test_a_reader_who_decided_nothing_sees_each_rejection_and_whether_its_code_is_back(api, scene, show):
    ada, reader = api.person("ada"), api.person("pager", "oncall")
    first = scene.release(port=FIRST)
    decide(ada, first, "reject", reason="It rounds down.")
    scene.spec(CITED, GUESSED)
    second = scene.release(port=SECOND)
    decide(api.person("bob"), second, "reject", reason="Nobody said that.", target="spec")
    review = scene.release(port=FIRST)

    by_bob, by_ada = read(reader, review)["history"]

    assert [(each["actor"], each["reason"]) for each in by_ada["decisions"]] == [("ada", "It rounds down.")]
    assert (by_ada["unchanged"], by_ada["since"]) == (True, "The code has not changed. The spec has 1 claim added.")
    assert (by_bob["unchanged"], by_bob["since"]) == (False, "The code has changed. The spec has not changed.")
    assert "-two = 2\n+one = 1" in by_bob["changes"]["diff"]
    assert [read(reader, each)["next_review"] for each in (first, second, review)] == [review.id, review.id, None]
    assert read(reader, first)["history"] == []
    screen = show(review)
    assert "ada rejected it: It rounds down. Since then: The code has not changed." in screen
    assert "bob rejected the spec: Nobody said that." in screen
    assert f"likewise show {review.id}" in show(first)


def test_rejected_code_is_known_again_in_a_later_run_and_the_released_batch_still_takes_it(api, ctx, scene, tmp_path):
    decide(api.person("ada"), scene.release(port=FIRST), "reject", reason="It rounds down.")
    again, elsewhere = Scene(ctx, tmp_path), Scene(ctx, tmp_path / "elsewhere")
    review, changed = again.release(port=FIRST), again.release(port=SECOND)

    def rejected_by(each):
        return [rejection.actor for rejection in scene.read(rejections.of_same_work, each)]

    assert [rejected_by(each) for each in (review, changed, elsewhere.release(port=FIRST))] == [["ada"], [], []]
    bob = api.person("bob")
    assert [past["unchanged"] for past in read(bob, review)["history"]] == [True]
    batch = bob.post("/v1/reviews/approve", json={"reviews": [{"id": review.id, "digest": review.digest}]})
    assert batch.json()["items"][0]["review"]["status"] == "approved"


def test_the_terminal_shows_each_planned_tasks_lines_and_cases_and_how_the_plan_changed(api, scene, show):
    def planned(name, first, last, *case_ids):
        lines = [Span(path="legacy/main.py", first=first, last=last)]
        files = {"source": ["legacy/main.py"], "write": [f"port/{name}.py"], "cases": "cases/main.jsonl"}
        return TaskPlan(name=name, goal="Port it.", lines=lines, case_ids=list(case_ids), **files)

    whole = scene.review("plan", name=None, plan=[planned("whole", 1, 4, "c1", "c10", "c11")])
    decide(api.person("ada"), whole, "reject", reason="Split it.")
    review = scene.review("plan", name=None, plan=[planned("large", 2, 3, "c10", "c11"), planned("small", 4, 4, "c1")])

    screen = show(review)

    assert "large Port it. old code legacy/main.py:2-3 cases 2: c10, c11" in screen
    assert "small Port it. old code legacy/main.py:4 cases 1: c1" in screen
    assert "Split it. Since then: New tasks: large, small. Dropped tasks: whole." in screen
