"""examples/workbench, played to its end in a real Chromium."""

import shutil
import subprocess

import pytest

from tests.support.examples import Played, play
from tests.support.processes import Processes
from tests.support.repos import git

ORDER = ["order-list", "filters", "paging", "batch-approval", "stale-responses"]


@pytest.fixture
def _browser_and_node():
    if not any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        pytest.skip("needs Chromium")
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("needs Node and npm")
    if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 20:
        pytest.skip("needs Node 20 or later")


@pytest.mark.slow
@pytest.mark.examples
@pytest.mark.timeout(3600)
@pytest.mark.usefixtures("_browser_and_node")
def test_landing_catches_the_later_task_that_breaks_batch_approval(tmp_path):
    done = play("workbench", "--in", tmp_path)
    assert done.returncode == 0, done.stdout
    with Processes(tmp_path) as processes:
        played = Played("workbench", processes)
        assert played.ask("show", played.run_id)["status"] == "done"
        assert played.landed() == ORDER
        assert git(played.repo, "status", "--porcelain") == ""

        # The page looked right; only the request log showed the missing header.
        assert [attempt["verdict"] for attempt in played.attempts("order-list")] == ["fail", "pass"]

        # Both attempts pass their own cases, so it can only have been landing that stopped the first.
        breaking, mended = played.attempts("stale-responses")
        assert (breaking["verdict"], breaking["commit"]) == ("pass", None)
        assert mended["verdict"] == "pass"
        assert mended["commit"] == git(played.repo, "rev-parse", played.branch)
        refusals = [event for event in played.events("stale-responses") if event["kind"] == "regression"]
        assert [event["data"]["broken"] for event in refusals] == ["batch-approval"]

        releases = played.ask("reviews", "--status", "approved", "--kind", "release")["items"]
        assert sorted(release["task_name"] for release in releases) == sorted([*ORDER, "stale-responses"])
        for release in releases:
            review = played.ask("show", release["id"])
            assert review["approved_by"] == ["scripted-approver"]
            assert review["manual"]
            assert review["counts"]["exact"] == review["counts"]["total"] > 0
            assert {shot["side"] for shot in review["attachments"]} == {"old", "new"}
