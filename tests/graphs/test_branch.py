"""The branch's real head is the truth, and a cancelled task leaves nothing on it. Judged from the repository."""

import secrets
import shutil
import subprocess

import pytest

from likewise.operations import steering
from likewise.runs import attempts, runs
from likewise.wiring import running_worker
from likewise_graphs.nodes import regression
from tests.support.engine import (
    NO_MODEL,
    NO_REVIEW,
    PYTHON,
    RIGHT,
    USES_SHARED,
    canary,
    capable,
    project,
    shared_rule,
    wait_for,
    writes,
    wrong,
)
from tests.support.repos import git

pytestmark = pytest.mark.slow

B_AFTER_A = {"task": [{"name": "b", "after": ["a"]}]}
NOTES = "".join(f"line {number}\n" for number in range(20))

# Holds the first push until the file `go` is there.
SLOW_HOOK = """\
#!/bin/sh
mkdir {folder}/held 2>/dev/null || exit 0
for _ in $(seq 1200); do [ -e {folder}/go ] && break; sleep 0.1; done
"""


def head(engine):
    return git(engine.repo, "rev-parse", engine.run.branch)


def restart(engine, name="main"):
    steering.restart_task(engine.ctx, engine.task(name).id, "oncall", "Again.", "generate")


def cancel(engine, name="main"):
    steering.cancel_task(engine.ctx, engine.task(name).id, "oncall", "Not needed.")


def land_both_and_cancel_a(engine, model, a, b, files=None):
    """b lands on top of a. Then a is reopened, as only an unfinished task can be cancelled."""
    model.script = capable(coder=lambda asked: writes(a if asked.task == "a" else b(asked.round)))
    engine.start(project("ab", files, spec="none", **NO_REVIEW, **B_AFTER_A)).settle()
    assert engine.status() == "done"
    restart(engine, "a")
    cancel(engine, "a")
    engine.settle()


def test_cancelled_task_is_reverted_and_a_later_change_to_the_same_file_stays(engine, model):
    by_a = NOTES.replace("line 1\n", "by a\n")
    a = {"port/a.py": RIGHT, "port/notes": by_a}
    b = {"port/b.py": RIGHT, "port/notes": by_a.replace("line 18", "by b")}
    land_both_and_cancel_a(engine, model, a, lambda _: b, {"port/notes": NOTES})

    assert (engine.on_branch(), engine.landed("port/notes")) == (
        ["port/b.py", "port/notes"],
        NOTES.replace("line 18", "by b"),
    )
    assert engine.trailers("Likewise-Revert") == [engine.task("a").id]
    assert (engine.status(), engine.statuses()) == ("partial", {"a": "cancelled", "b": "done"})
    assert (engine.task("b").attempts, engine.read(runs.get, engine.run.id).head) == (1, head(engine))


def test_task_that_built_on_reverted_code_is_done_again_without_it(engine, model):
    def b(round):
        if round == 1:
            return {"port/b.py": USES_SHARED, "port/shared.py": "BONUS = 1  # b needs it too\n"}
        return {"port/b.py": RIGHT}

    land_both_and_cancel_a(engine, model, {"port/a.py": USES_SHARED, **shared_rule(1)}, b)

    assert (engine.on_branch(), engine.landed("port/b.py")) == (["port/b.py"], RIGHT)
    assert "a was cancelled and reverted" in model.asked("coder", "b")[-1].text
    assert "go with it, in: port/shared.py" in git(engine.repo, "log", engine.run.branch)
    assert engine.statuses() == {"a": "cancelled", "b": "done"}


def test_giving_up_at_an_escalation_reverts_every_landing_of_the_task(engine):
    ports = {"ports/main.2.py": RIGHT + "# second\n", "ports/main.3.py": wrong(1)}
    engine.start(project(files=ports, **NO_MODEL, **NO_REVIEW, limits={"retries": 0, "replans": 0})).settle()
    for _ in range(2):
        restart(engine)
        engine.settle()
    engine.reject().settle()

    assert len(engine.trailers("Likewise-Attempt")) == 2
    assert (git(engine.repo, "diff", "main", engine.run.branch), engine.task().status) == ("", "cancelled")


@pytest.mark.parametrize("hook", ["pre-receive", "post-receive"])
@pytest.mark.parametrize("order", [cancel, restart])
def test_push_that_an_order_cuts_short_is_put_on_record(engine, tmp_path, hook, order):
    engine.start(project(files={"ports/main.2.py": RIGHT + "# again\n"}, **NO_MODEL, **NO_REVIEW))
    script = engine.repo / ".git/hooks" / hook
    script.parent.mkdir(exist_ok=True)
    script.write_text(SLOW_HOOK.format(folder=tmp_path))
    script.chmod(0o755)

    with running_worker(engine.ctx), running_worker(engine.ctx):
        try:
            wait_for((tmp_path / "held").exists)
            order(engine)
            with engine.ctx.db.transaction() as tx:  # as if the first push were another machine's, and its job gone
                tx.execute("DELETE FROM procrastinate_jobs WHERE status = 'doing' AND lock = %s", (engine.task().id,))
            wait_for(lambda: engine.status() in ("done", "partial"))
        finally:
            (tmp_path / "go").touch()

    commits = git(engine.repo, "log", "--reverse", "--format=%H", "--grep=Likewise-Attempt", engine.run.branch).split()
    assert [event.data["commit"] for event in engine.events(kind="landed")] == commits
    if order is cancel:
        assert (len(commits), engine.on_branch(), engine.trailers("Likewise-Revert")) == (1, [], [engine.task().id])
    else:
        assert (len(commits), engine.landed("port/main.py")) == (2, RIGHT + "# again\n")


def test_coder_goes_on_from_a_persons_commit_that_conflicts_with_its_patch(engine):
    engine.start(project(**NO_MODEL)).settle()
    pushed = engine.push({"port/main.py": wrong(1)})
    engine.approve().settle().approve().settle()

    assert (engine.status(), engine.landed("port/main.py")) == ("done", RIGHT)
    assert git(engine.repo, "rev-parse", f"{engine.run.branch}^") == pushed


@pytest.mark.parametrize("branch", ["by-hand", None], ids=["beside the branch", "on the branch"])
def test_hand_in_holds_the_persons_fix_wherever_it_was_pushed(engine, branch):
    engine.start(project(**NO_MODEL)).settle()
    if branch:
        engine.push({"README": "Outside `write`, and no part of the fix.\n"})
    fix = engine.push({"port/main.py": RIGHT + "# by hand\n"}, branch)
    steering.hand_in(engine.ctx, engine.task().id, "engineer", fix, "")

    assert engine.settle().read(attempts.get, engine.task().id).files == ["port/main.py"]
    assert (engine.approve().settle().status(), engine.landed("port/main.py")) == ("done", RIGHT + "# by hand\n")


def test_final_regression_fails_wrong_code_that_was_pushed_after_the_last_landing(engine):
    engine.start(project("ab", **NO_MODEL)).settle().approve("a").settle()
    cancel(engine, "b")
    engine.push({"port/a.py": wrong(1)})

    assert (engine.settle().status(), engine.review("a").subject.attempt) == ("paused", 2)
    assert (engine.approve("a").settle().status(), engine.landed("port/a.py")) == ("partial", RIGHT)


def test_push_during_the_final_regression_starts_it_again(engine, monkeypatch):
    of_run, pushed = regression.tasks.of_run, []

    def batches(tx, run_id, **options):
        found = of_run(tx, run_id, **options)
        if options.get("limit") == 1 and not pushed:
            pushed.append(engine.push({"port/a.py": wrong(1)}))
        return found

    monkeypatch.setattr(regression, "_BATCH", 1)
    monkeypatch.setattr(regression.tasks, "of_run", batches)
    engine.start(project("ab", **NO_MODEL, **NO_REVIEW)).settle()

    assert (engine.status(), engine.landed("port/a.py"), engine.task("a").attempts) == ("done", RIGHT, 2)


def test_run_is_not_done_on_wrong_code_that_was_pushed_during_its_release(engine, tmp_path):
    engine.start(project(**NO_MODEL, **NO_REVIEW, **canary(tmp_path, {}, scope="run"))).settle()
    engine.push({"port/main.py": wrong(1)})
    engine.approve(None).settle()

    assert (engine.review(None).subject.commit, engine.landed("port/main.py")) == (head(engine), RIGHT)


def test_branch_that_is_deleted_and_collected_is_rebuilt_with_the_same_commits(engine):
    engine.start(project("ab", **NO_MODEL, **B_AFTER_A)).settle().approve("a").settle()
    engine.push({"README": "By hand.\n"})
    restart(engine, "b")
    engine.settle()
    lost = head(engine)
    git(engine.repo, "branch", "-D", engine.run.branch)
    git(engine.repo, "reflog", "expire", "--expire=now", "--all")
    git(engine.repo, "gc", "-q", "--prune=now")
    shutil.rmtree(engine.ctx.settings.cache)
    with pytest.raises(subprocess.CalledProcessError):
        git(engine.repo, "cat-file", "-e", lost)

    assert (engine.approve("b").settle().status(), engine.on_branch()) == ("done", ["port/a.py", "port/b.py"])
    assert git(engine.repo, "rev-parse", f"{engine.run.branch}^") == lost


def test_person_may_take_back_their_own_push_and_no_landing(engine):
    engine.start(project("ab", **NO_MODEL, **B_AFTER_A)).settle().approve("a").settle()
    landed = head(engine)
    engine.push({"README": "A slip.\n"})
    restart(engine, "b")
    engine.settle().approve("b")

    git(engine.repo, "branch", "-f", engine.run.branch, "main")
    assert "rewrote" in engine.settle().thread("b").fault_message

    git(engine.repo, "branch", "-f", engine.run.branch, landed)
    steering.retry_task(engine.ctx, engine.task("b").id, "oncall", "It is back.")
    assert (engine.settle().status(), engine.on_branch("README")) == ("done", [])


def test_path_too_long_for_an_index_lands(engine):
    path = "/".join(["port", *(secrets.token_hex(100) for _ in range(15))])
    coder = f"import os\nos.makedirs({path!r})\nopen({path!r} + '/note', 'w').close()\nimport coder\n"
    config = {"spec": "none", "coder": {"command": f"{PYTHON} harness/deep.py"}}
    engine.start(project(files={"harness/deep.py": coder}, **config, **NO_REVIEW)).settle()

    assert (engine.status(), sorted(engine.on_branch())) == ("done", sorted([f"{path}/note", "port/main.py"]))
