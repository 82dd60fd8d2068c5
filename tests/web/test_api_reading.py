import base64
import hashlib
from dataclasses import replace

import pytest

from likewise.infra.postgres.database import open_database
from likewise.infra.postgres.deadlines import Deadlines
from likewise.runs import attachments
from likewise.threads import events
from tests.support.api import Api, Scene, refusal
from tests.support.engine import NO_MODEL, OLD, project
from tests.support.repos import commit, make_repo


@pytest.fixture
def api(ctx):
    return Api(ctx)


@pytest.fixture
def bot(api):
    return api.person("bot", "orchestrator")


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path, ["main", "other", "third"])


def every_page(client, path, **query):
    items, query = [], {**query, "limit": 2}
    while True:
        page = client.get(path, params=query).json()
        assert 0 < len(page["items"]) <= 2
        items += page["items"]
        if page["next"] is None:
            return items
        query["after"] = page["next"]


def test_starting_a_run_honours_the_idempotency_key_and_the_allowed_repositories(bot, tmp_path):
    body = {"repo": str(make_repo(tmp_path / "repo", project(**NO_MODEL))), "on_behalf_of": "olga"}
    key = {"Idempotency-Key": "one"}

    first = bot.post("/v1/runs", json=body, headers=key)

    run = first.json()
    assert (first.status_code, run["status"], run["started_by"], run["on_behalf_of"]) == (201, "running", "bot", "olga")
    assert bot.get(first.headers["Location"]).json() == run == bot.post("/v1/runs", json=body, headers=key).json()
    assert refusal(bot.post("/v1/runs", json={**body, "ref": "main"}, headers=key)) == (409, "idempotency_key_reused")
    assert refusal(bot.post("/v1/runs", json={"repo": str(tmp_path.parent)})) == (403, "repo_not_allowed")
    assert refusal(bot.post("/v1/runs", json={**body, "ref": "nothing"})) == (422, "bad_input")
    assert refusal(bot.post("/v1/runs", json={**body, "builds_on": "nothing"})) == (404, "not_found")
    later = [bot.post("/v1/runs", json={**body, "builds_on": run["id"]}).json() for _ in range(2)]
    assert later[0]["builds_on"] == run["id"]
    assert [each["id"] for each in every_page(bot, "/v1/runs")] == [later[1]["id"], later[0]["id"], run["id"]]


def test_cursors_give_each_task_and_event_once_and_in_order(bot, scene):
    review = scene.release()
    for number in range(3):
        scene.read(events.record, review.task_id, "note", str(number))

    listed = every_page(bot, f"/v1/runs/{scene.run.id}/tasks")
    assert [(task["name"], task["review"]) for task in listed] == [
        ("main", review.id),
        ("other", None),
        ("third", None),
    ]
    assert len(every_page(bot, f"/v1/runs/{scene.run.id}/tasks", status="waiting")) == 2
    of_task = every_page(bot, f"/v1/tasks/{review.task_id}/events")
    assert [event["message"] for event in of_task[1:]] == ["0", "1", "2"]
    started, *rest = every_page(bot, f"/v1/runs/{scene.run.id}/events")
    assert (started["kind"], started["task"], rest) == ("run_started", None, of_task)


def test_inbox_is_by_tier_then_age_and_each_filter_narrows_it(api, ctx, bot, scene, tmp_path):
    tiers = ["low", "medium", "high", "medium", "high"]
    made = [scene.review("spec" if place == 3 else "release", tier).id for place, tier in enumerate(tiers)]
    elsewhere = Scene(ctx, tmp_path / "second").review("spec", "medium")
    api.person("ada").post(f"/v1/reviews/{elsewhere.id}/approve", json={"digest": elsewhere.digest})

    def listed(**query):
        return [[*made, elsewhere.id].index(each["id"]) for each in every_page(bot, "/v1/reviews", **query)]

    assert listed() == [2, 4, 1, 3, 5, 0]
    assert listed(status="open") == listed(run=scene.run.id) == [2, 4, 1, 3, 0]
    assert (listed(status="approved"), listed(tier="high"), listed(kind="spec", status="open")) == ([5], [2, 4], [3])


def test_waiting_for_me_leaves_out_what_i_may_not_decide_or_have_approved(api, scene):
    plain, quorum = scene.release(), scene.release(name="other", needs=2)
    handed, escalation = scene.release(name="third", author="eng"), scene.review("escalation", trouble="caps")
    api.person("ada").post(f"/v1/reviews/{quorum.id}/approve", json={"digest": quorum.digest})
    expected = {"ada": [plain, handed], "Eng": [plain, quorum], "starter": [], "bob": [plain, quorum, handed]}

    for name, found in expected.items():
        mine = every_page(api.person(name), "/v1/reviews", mine=True)
        assert [each["id"] for each in mine] == [review.id for review in [*found, escalation]]
    assert api.person("pager", "oncall").get("/v1/reviews?mine=true").json()["items"] == []


def test_a_patch_comes_byte_for_byte_with_its_parent(bot, scene):
    path = f"/v1/tasks/{scene.tasks['main']}/patch"
    assert (bot.get(path).json()["attempt"], bot.get(path).json()["parent"]) == (0, scene.run.head)
    source = "# 价格\r\nrun = abs\r\n".encode("gbk")
    scene.attempt(source)

    patch = bot.get(path).json()

    assert scene.base.apply(base64.b64decode(patch["base64"])).read("port/main.py") == source
    assert refusal(bot.get(path, params={"attempt": 2})) == (404, "not_found")


def test_only_a_plain_image_is_served_as_anything_but_bytes(bot, scene):
    for content, expected in ((b"\x89PNG\r\n\x1a\n...", "image/png"), (b"<svg onload=x>", "application/octet-stream")):
        sha256 = hashlib.sha256(content).hexdigest()
        scene.read(attachments.add, sha256, content)
        served = bot.get(f"/v1/attachments/{sha256}")
        assert (served.content, served.headers["Content-Type"]) == (content, expected)
        assert served.headers["X-Content-Type-Options"] == "nosniff"


def test_stale_tasks_are_those_whose_old_code_changed_by_the_ref(bot, scene):
    commit(scene.repo, {"legacy/other.py": OLD.replace("10", "12")})
    path = f"/v1/runs/{scene.run.id}/stale"
    assert [task["name"] for task in bot.get(path).json()["items"]] == ["other"]
    assert bot.get(path, params={"ref": "HEAD~1"}).json()["items"] == []


def test_a_password_in_the_repositorys_address_is_not_shown(bot, scene):
    scene.rows("UPDATE runs SET repo = 'https://me:hunter2@git.invalid/a.git' RETURNING id")
    for path in (f"/v1/runs/{scene.run.id}", f"/v1/tasks/{scene.tasks['main']}/patch"):
        assert bot.get(path).json()["repo"] == "https://git.invalid/a.git"


def test_without_its_database_the_api_answers_503_and_stays_alive(ctx, tmp_path):
    down = open_database(f"host={tmp_path}", name="test", size=1, deadlines=Deadlines(0.2, 1, 1))
    try:
        client = Api(replace(ctx, db=down)).client("lw_any")
        assert refusal(client.get("/v1/runs")) == refusal(client.get("/readyz")) == (503, "unavailable")
        assert client.get("/healthz").status_code == 200
    finally:
        down.pool.close()
