import shutil

import pytest

from likewise.compare.evidence import Attachment, Example, Mutant, Strength
from likewise.project.plan import Span
from tests.support.api import CITED, GUESSED, Api, Scene, decide
from tests.support.engine import RIGHT

EXAMPLE = Example(id="c10", input="10", old='{"output":21}', new='{"output":21}')
STRENGTH = Strength(
    mutants=[
        Mutant(path="legacy/main.py", line=2, before=">=", after=">", killed_by=["c10"]),
        Mutant(path="legacy/main.py", line=4, before="3", after="4"),
    ]
)


@pytest.fixture
def api(ctx):
    return Api(ctx)


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path, review={"manual": ["Print one"]}, rollout={"restores_data": True})


def read(client, review):
    return client.get(f"/v1/reviews/{review.id}").json()


def test_the_page_sets_each_claim_beside_its_code_and_an_example_and_names_every_gap(api, scene):
    uncited = [Span(path="legacy/main.py", first=4, last=4)]
    scene.spec(CITED.model_copy(update={"kept_bug": True}), GUESSED, strength=STRENGTH, uncited=uncited)
    scene.attempt(examples=[EXAMPLE], attachments=[Attachment(case="c10", side="old", name="a.png", sha256="ab")])

    page = read(api.person("ada"), scene.review(tier="high", reasons=["It handles money."]))

    cited, guessed = page["claims"]
    assert cited["statuses"] == ["observed", "covered", "migrated", "verified"]
    assert (cited["code"][0]["text"], cited["example"]["id"]) == ("    if n >= 10:\n        return n * 2 + 1", "c10")
    assert (guessed["statuses"], guessed["code"], guessed["example"]) == (["inferred", "migrated"], [], None)
    assert (page["inferred"], page["uncovered"], page["kept_bugs"]) == ([GUESSED.id], [GUESSED.id], [CITED.id])
    assert (page["mutants"], [each["line"] for each in page["survivors"]]) == ({"total": 2, "killed": 1}, [4])
    assert [span["text"].strip() for span in page["uncited"]] == ["return n * 3"]
    assert (page["effect"], page["reasons"], page["counts"]["exact"]) == ("It lands.", ["It handles money."], 6)
    assert (page["manual"], page["restores_data"], page["attachments"][0]["name"]) == (["Print one"], True, "a.png")
    assert f"+{RIGHT}" in page["diff"] + "\n"


def test_what_is_missing_is_the_callers_own(api, scene):
    review = scene.release("high")
    ada = api.person("ada")
    scene.tried(ada, review, 3)

    def lacks(client):
        return [lack["code"] for lack in read(client, review)["missing"]]

    assert lacks(ada) == ["manual", "reason"]
    assert lacks(api.person("starter")) == ["own_work", "trial", "manual", "reason"]
    assert lacks(api.person("pager", "oncall")) == ["role"]


def test_changes_count_from_the_last_review_that_this_person_decided(api, scene):
    ada, bob = api.person("ada"), api.person("bob")
    first = scene.release(port="one = 1\nshared = 0\n")
    decide(ada, first, "reject", reason="No.")
    scene.spec(CITED.model_copy(update={"text": "Reworded."}), GUESSED)
    decide(bob, scene.release(port="two = 2\nshared = 0\n"), "reject", reason="No.")
    review = scene.release(port="three = 3\nshared = 0\n")

    for_ada, for_bob = read(ada, review)["changes"], read(bob, review)["changes"]

    assert (for_ada["review"], for_ada["claims_added"], for_ada["claims_changed"]) == (
        first.id,
        [GUESSED.id],
        [CITED.id],
    )
    assert "-one = 1\n+three = 3\n shared = 0" in for_ada["diff"]
    assert "-two = 2\n+three = 3" in for_bob["diff"] and for_bob["claims_added"] == []
    assert read(api.person("cy"), review)["changes"] is None


def test_the_page_opens_with_the_repository_gone_and_says_so(api, ctx, scene):
    review = scene.release(port="# 价格计算\n".encode("gbk"))
    shutil.rmtree(scene.repo)
    shutil.rmtree(ctx.settings.cache)

    page = read(api.person("ada"), review)

    assert page["claims"][0]["code"][0]["text"] == CITED.citations[0].quote
    assert "could not be read" in page["warnings"][0] and "+# 价格计算" in page["diff"]
