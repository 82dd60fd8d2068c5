"""Each kind of wait that came after release 0.1.0 is found as it was stored, and can be ended."""

import pytest
from pydantic import SecretStr

from likewise.wiring import connect
from tests.released import further_waits
from tests.released.stored import SEARCH_PATH, api_client, observe, open_reviews, restore
from tests.released.versions import FOLDER, RELEASED, snapshot
from tests.support.engine import Engine
from tests.support.model_server import ModelServer
from tests.support.repos import commit, git

pytestmark = pytest.mark.slow

REVIEWS = {
    "drafted-change": "spec",
    "intended-change": "release",
    "unusual-input": "release",
    "drift": "release",
    "pushed-changes": "release",
}
STALLS = {"deploy-refused": "deploy_refused", "flag-in-use": "flag_in_use", "pull-request": "git_fault"}


def items(client, path, **query):
    return client.get(path, params=query).json()["items"]


def check_as_stored(client, runs):
    pages = {
        name: client.get(f"/v1/reviews/{review['id']}").json()
        for name, run in runs.items()
        for review in open_reviews(client, run)
    }
    assert {name: page["kind"] for name, page in pages.items()} == REVIEWS
    assert [pages[name]["intended"][0]["name"] for name in ("drafted-change", "intended-change")] == ["flat"] * 2
    assert pages["unusual-input"]["unusual"] and "notes.txt" in str(pages["pushed-changes"])
    assert [each["code"] for each in pages["drift"]["missing"]] == ["drift"]
    for name, cause in STALLS.items():
        assert cause in [stall["cause"] for stall in items(client, "/v1/stalled", run=runs[name])], name
    return pages


def revert_push(client, repo, run, clone):
    branch = client.get(f"/v1/runs/{run}").json()["branch"]
    git(repo, "clone", "--quiet", "--branch", branch, repo, clone)
    (clone / "deploy-refused/notes.txt").unlink()
    commit(clone)
    git(clone, "push", "--quiet")


@pytest.mark.parametrize("version", RELEASED[1:])
def test_every_further_wait_can_be_ended(version, settings, empty_database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", SEARCH_PATH)
    repo, contents = tmp_path / "repo.git", snapshot(version, f"{further_waits.FOLDER}/contents")
    runs = contents["runs"]
    restore(FOLDER / version / further_waits.FOLDER, empty_database_url, repo)
    ends = dict.fromkeys(runs, "done") | {"queued-revert": "cancelled"}

    with (
        ModelServer(further_waits.model_script()) as model,
        connect(settings.model_copy(update={"database_url": SecretStr(empty_database_url), **model.settings})) as found,
        api_client(found, contents["token"]) as client,
    ):
        pages, engine = check_as_stored(client, runs), Engine(found, tmp_path)
        client.post(f"/v1/runs/{runs['drift']}/acknowledge", json={"digest": pages["drift"]["drift"]["digest"]})
        revert_push(client, repo, runs["deploy-refused"], tmp_path / "clone")
        for _ in range(12):
            with found.db.transaction() as tx:  # the time passes that those at a routine look would wait
                tx.execute("UPDATE threads SET wake_at = now(), resting = false WHERE resting")
            engine.settle(seconds=500)
            if (
                statuses := {name: client.get(f"/v1/runs/{run}").json()["status"] for name, run in runs.items()}
            ) == ends:
                break
            for review in items(client, "/v1/reviews", status="open"):
                client.post(f"/v1/reviews/{review['id']}/approve", json={"digest": review["digest"], "reason": "Yes."})
            for rollout in items(client, "/v1/rollouts"):
                if rollout["status"] == "live":
                    observe(client, rollout["flag"])
        assert statuses == ends, str(client.get("/v1/live").json())

        for name, page in pages.items():
            approved = items(client, "/v1/reviews", run=runs[name], status="approved")
            assert page["id"] in [review["id"] for review in approved], f"the stored review of `{name}` was void"
        [unsettled] = items(client, "/v1/rollouts", run=runs["unsettled-difference"])
        assert (unsettled["status"], unsettled["steps"][0]["samples"] % 10) == ("promoted", 6)
        told = str(items(client, f"/v1/runs/{runs['queued-orders']}/events", limit=1000))
        assert "First reason." in told and "Second reason." in told
        reverted = client.get(f"/v1/runs/{runs['queued-revert']}").json()["branch"]
        assert "Likewise-Revert" in git(repo, "log", "-1", reverted)
        assert not git(repo, "ls-tree", "-r", reverted, "queued-revert/port")
