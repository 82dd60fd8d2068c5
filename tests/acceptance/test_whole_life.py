"""A migration from its first run to the deletion of the old code, by the commands that a user types."""

import json

import pytest

from tests.support.changes import FLAT, flat_port
from tests.support.engine import NO_MODEL, OLD, ports, project, wait_for
from tests.support.gitea import shared_gitea
from tests.support.processes import Processes
from tests.support.repos import commit, git, make_repo, write_files

pytestmark = pytest.mark.slow

PATCH = """\
--- a/legacy/main.py
+++ b/legacy/main.py
@@ -1,2 +1,4 @@
 def run(n):
+    if n >= 40:
+        return 77
     if n >= 10:
"""
FIXED_PORT = flat_port().replace("3 * count", "4 * count")


@pytest.mark.timeout(900)
def test_a_changed_rule_survives_a_hotfix_a_pull_request_the_merge_and_the_end_of_the_old_code(database_url, tmp_path):
    gitea = shared_gitea()
    config = {**NO_MODEL, "change": [FLAT], "review": {"allow_self": True, "acknowledge_drift": True}}
    clone = make_repo(tmp_path / "shop", project(files={FLAT["patch"]: PATCH, **ports(flat_port())}, **config))
    on_gitea = gitea.api_path(gitea.publish(clone))
    own = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"), "LIKEWISE_HOME": str(tmp_path / "home")}
    user = Processes(clone, LIKEWISE_DATABASE_URL=database_url, **own)
    ci = Processes(clone, LIKEWISE_DATABASE_URL=f"host={tmp_path}/no-database", **own)

    def waiting():
        [review] = json.loads(user.run("reviews", "--json").stdout)["items"]
        return review

    user.run("run", expect=5)
    first = waiting()

    # Someone fixes the old code while the review waits. The scripted coder would now write it so too.
    commit(clone, {"legacy/main.py": OLD.replace("n * 3", "n * 4"), **ports(FIXED_PORT)}, "Hotfix")
    git(clone, "push", "--quiet")
    assert "legacy/main.py" in user.run("approve", first["id"], expect=1).stderr
    user.run("run", "--again", first["run"], expect=5)

    second = waiting()
    shown = " ".join(user.run("show", second["id"]).stdout.split())
    assert "flat alters 1 of 6 cases" in shown and 'before {"output": 101} after {"output": 77}' in shown
    user.run("approve", second["id"])
    user.run("worker", "--until-idle")

    number = json.loads(user.run("pr", second["run"], "--json").stdout)["number"]
    body = gitea.api.get(f"{on_gitea}/pulls/{number}").json()["body"]
    assert FLAT["why"] in body and "return 77" in body
    wait_for(lambda: gitea.api.post(f"{on_gitea}/pulls/{number}/merge", json={"Do": "merge"}).is_success)
    git(clone, "pull", "--quiet", "--ff-only")
    assert (clone / "port/main.py").read_text() == FIXED_PORT
    assert "flat alters 1 of 6 cases" in ci.run("verify").stdout

    ci.run("retire")
    assert not (clone / "legacy/main.py").exists()
    commit(clone, message="Retire the old code")
    ci.run("verify")

    write_files(clone, {"port/main.py": FIXED_PORT.replace("77", "101")})
    [task] = json.loads(ci.run("verify", "--json", expect=1).stdout)["tasks"]
    assert [(each["id"], each["old"], each["new"]) for each in task["mismatches"]] == [("c50", 77, 101)]
