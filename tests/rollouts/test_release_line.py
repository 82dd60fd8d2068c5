"""The release line's promises. Each story ends in the checker, which reads the hooks' log and the repository."""

import json
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager
from itertools import groupby

import pytest

from likewise.infra.postgres.migrate import migrate
from likewise.operations import steering
from likewise.operations.stall_listing import stalled
from likewise.reviews import reviews
from likewise.reviews.policy import NotReady
from likewise.reviews.trials.starting_trials import start_trial
from likewise.rollouts.controlling import roll_back, set_freeze
from likewise.rollouts.line import batches
from likewise.rollouts.line.live import what_is_live
from likewise.rollouts.observation import Observation
from likewise.rollouts.observing import observe, read_flags
from likewise.wiring import connect, running_worker
from tests.rollouts.line.invariants import violations
from tests.support.canaries import built_in
from tests.support.engine import RIGHT, USES_SHARED, project, shared_rule, wait_for, wrong
from tests.support.operating import likewise
from tests.support.production import Production
from tests.support.repos import commit, git, write_files

pytestmark = pytest.mark.slow

REVIEWED = {"review": {"approvals": {"low": 1, "medium": 1}}}
WRONG_AT_77 = f"{RIGHT}right = run\nrun = lambda count: 0 if count == 77 else right(count)\n"
# As engine.CODER, and it also copies in any ports/<task>.<attempt>.shared.
CODER = """\
import os, pathlib, shutil
task, number = os.environ["LIKEWISE_TASK"], os.environ["LIKEWISE_ATTEMPT"]
os.makedirs("port", exist_ok=True)
own = f"ports/{task}.{number}"
shutil.copy(f"{own}.py" if os.path.exists(f"{own}.py") else "ports/right.py", f"port/{task}.py")
if os.path.exists(f"{own}.shared"):
    shutil.copy(f"{own}.shared", "port/shared.py")
"""


@pytest.fixture
def prod(tmp_path):
    production = Production(tmp_path)
    yield production
    for hung in production.folder.glob("hung-*"):
        hung.unlink()


def assert_sound(engine, prod, **options):
    assert violations(prod.log(), engine.repo, **options) == []


def push(engine, files, message="By hand"):
    """A person's commit on the run's branch."""
    clone = engine.repo.with_name("clone")
    shutil.rmtree(clone, ignore_errors=True)
    git(engine.repo, "clone", "-q", "-b", engine.run.branch, ".", str(clone))
    write_files(clone, files)
    git(clone, "add", "-A")
    git(clone, "-c", "user.name=Pat", "-c", "user.email=pat@example.com", "commit", "-qm", message)
    git(clone, "push", "-q")
    return git(clone, "rev-parse", "HEAD")


def open_review(engine, name="main"):
    found = [each for each in engine.read(reviews.of_thread, engine.thread_id(name)) if each.status == "open"]
    return found[0] if found else None


def stalls(engine, cause):
    return stalled(engine.ctx, cause=cause).items


@contextmanager
def busy_worker(engine):
    """A worker whose only slot is taken by another project's long coder command."""
    repo, run = engine.repo, engine.run
    engine.repo = repo.with_name("other")
    other = engine.start(project(spec="none", coder={"command": "sleep 600"})).run
    with running_worker(engine.ctx, 1):
        wait_for(lambda: engine.statuses() and engine.thread().node == "generate")
        engine.repo, engine.run = repo, run
        try:
            yield
        finally:
            steering.cancel_run(engine.ctx, other.id, "oncall", "Enough.")


def test_tasks_that_land_during_a_freeze_are_all_in_what_is_deployed(engine, prod):
    set_freeze(engine.ctx, "oncall", "Year end", True)
    prod.note("frozen")
    engine.start(prod.project("abcdef", steps=[100])).settle()
    [frozen] = what_is_live(engine.ctx).projects
    assert (frozen.commit, ["Year end" in flag.waits_for for flag in frozen.flags]) == (None, [True] * 6)

    prod.note("unfrozen")
    set_freeze(engine.ctx, "oncall", "Over", False)
    engine.settle()

    head = git(engine.repo, "rev-parse", engine.run.branch)
    assert ([prod.percent(name) for name in "abcdef"], prod.deployed()) == ([100] * 6, [head] * 6)
    assert_sound(engine, prod)
    [live] = json.loads(likewise(engine.ctx.settings, "live", engine.run.id, "--json"))["projects"]
    assert (live["commit"], live["deploying"]) == (head, None)
    assert sorted((each["name"], each["percent"], bool(each["read_at"])) for each in live["flags"]) == [
        (name, 100, True) for name in "abcdef"
    ]
    assert head[:10] in likewise(engine.ctx.settings, "live")


def test_tasks_share_a_commit_once_many_have_traffic(engine, prod, monkeypatch):
    monkeypatch.setattr(batches, "_FROM_SERVING", 2)
    monkeypatch.setattr(batches, "_WAIT_FOR_EACH_S", 3600)
    engine.start(prod.project("abcdefg", steps=[100])).settle(concurrency=1)

    assert (engine.status(), len(prod.deployed())) == ("done", 7)
    assert [len(list(same)) for _, same in groupby(prod.deployed())] == [1, 1, 2, 3]
    assert_sound(engine, prod)


def test_retried_deploy_does_not_bring_rolled_back_code_back(engine, prod):
    prod.report("a", samples=0)
    prod.write("broken-deploy-b")
    engine.start(prod.project("ab", files={"ports/a.1.py": WRONG_AT_77}, config=REVIEWED)).settle()
    with running_worker(engine.ctx):
        engine.approve("a")
        wait_for(lambda: prod.percent("a") == 5)
        engine.approve("b")
        wait_for(lambda: prod.log("deploy-failed"))
        prod.note("failed-on", "a", 77)
        prod.report("a", mismatches=1, inputs=[77])
        wait_for(lambda: open_review(engine, "a"))
        prod.report("a")
        engine.approve("a")
        wait_for(lambda: prod.percent("a") == 100)
        prod.remove("broken-deploy-b")
        steering.retry_task(engine.ctx, engine.task("b").id, "oncall", "Repaired.")
        wait_for(lambda: prod.percent("b") == 100)

    assert git(engine.repo, "show", f"{prod.deployed()[-1]}:port/a.py") == RIGHT.strip()
    assert_sound(engine, prod)


def test_pushed_file_that_breaks_a_live_task_is_not_deployed(engine, prod):
    engine.start(prod.project("ab", config=REVIEWED, steps=[100])).settle().approve("a").settle()
    push(engine, {"port/a.py": wrong(1)})
    engine.approve("b")
    with running_worker(engine.ctx):
        [stall] = wait_for(lambda: stalls(engine, "deploy_refused"))
        assert (stall.name, len(prod.deployed()), prod.percent("b")) == ("b", 1, 0)
        assert stall.detail.startswith("a, which has traffic, fails its cases")
        assert "b waits: a, which has traffic" in likewise(engine.ctx.settings, *stall.next_action.split()[1:])

        push(engine, {"port/a.py": RIGHT})
        wait_for(lambda: prod.percent("b") == 100)
    assert stalls(engine, "deploy_refused") == []
    assert_sound(engine, prod)


def test_pushed_change_is_deployed_only_once_a_person_has_approved_it(engine, prod):
    engine.start(prod.project("ab", config=REVIEWED, steps=[100])).settle().approve("a").settle()
    push(engine, {"port/a.py": WRONG_AT_77}, f"Revert\n\nLikewise-Revert: {engine.task('a').id}")
    engine.approve("b").settle()
    assert "0 if count == 77" in "".join(engine.review("b").subject.reasons)

    with running_worker(engine.ctx):
        engine.reject("b")
        [stall] = wait_for(lambda: stalls(engine, "deploy_refused"))
        assert ("Revert them" in stall.detail, len(prod.deployed())) == (True, 1)
        harmless = push(engine, {"port/a.py": RIGHT, "NOTES.md": "Ported.\n"})
        asked = wait_for(lambda: open_review(engine, "b"))
        assert "changes to NOTES.md, in" in "".join(asked.subject.reasons)
        assert "NOTES.md" in likewise(engine.ctx.settings, "show", asked.id)
        prod.note("approved", value=harmless)
        engine.approve("b")
        wait_for(lambda: prod.percent("b") == 100)
    assert prod.deployed()[-1] == harmless
    assert_sound(engine, prod)


def test_review_of_a_run_wide_release_shows_what_was_pushed(engine, prod):
    engine.start(prod.project("ab", config=REVIEWED, scope="run", steps=[100])).settle().approve("a").settle()
    pushed = push(engine, {"NOTES.md": "Ported.\n"})
    engine.approve("b").settle()
    assert "+Ported." in "".join(engine.review(None).subject.reasons)

    prod.note("approved", value=pushed)
    engine.approve(None).settle()
    assert prod.percent("run") == 100
    with busy_worker(engine):
        prod.note("lower", "run")
        steering.restart_task(engine.ctx, engine.task("a").id, "oncall", "Again.", "generate")
        wait_for(lambda: prod.percent("run") == 0, 30)
    engine.settle()
    assert (prod.percent("run"), engine.review("a").kind, open_review(engine, None)) == (0, "release", None)
    assert_sound(engine, prod, run_wide="ab")


def test_change_to_a_helper_that_breaks_a_live_task_is_sent_back_undeployed(engine, prod):
    files = {
        **shared_rule(1),
        "harness/coder.py": CODER,
        "ports/a.1.py": USES_SHARED,
        "ports/b.1.shared": "BONUS = 2\n",
        "ports/b.2.shared": "BONUS = 1\n",
    }
    config = {"task": [{"name": "b", "after": ["a"]}]}
    engine.start(prod.project("ab", files=files, config=config, steps=[100])).settle()
    assert (prod.percent("a"), prod.percent("b"), len(prod.deployed())) == (100, 0, 1)
    assert "a, which has traffic, fails its cases" in engine.events("b", "rolled_back")[0].message

    assert (engine.approve("b").settle().status(), prod.percent("b")) == ("done", 100)
    assert_sound(engine, prod)


def test_comment_on_rolled_back_high_risk_code_is_still_high_risk(engine, prod):
    risky = {"harness/coder.py": CODER, "ports/main.1.shared": "LIMIT = 1\n", "ports/main.2.py": f"{RIGHT}# Again.\n"}
    config = {"review": {"high": ["port/shared.py"]}}
    engine.start(prod.project(files=risky, config=config, steps=[100])).settle()
    assert engine.review().tier == "high"
    start_trial(engine.ctx, engine.review().id, "approver", "7")
    engine.settle().approve().settle()
    roll_back(engine.ctx, engine.task().id, "oncall", "Looks wrong.")
    engine.settle()

    assert engine.review().tier == "high"
    with pytest.raises(NotReady, match="trial"):
        engine.approve()
    assert prod.percent() == 0


@pytest.mark.parametrize("closed", ["frozen", "paused"])
def test_hooks_that_recover_behind_a_closed_gate_are_not_called(engine, prod, closed):
    prod.report("a", samples=0)
    prod.write("broken-deploy-b")
    engine.start(prod.project("ab"))
    with running_worker(engine.ctx):
        wait_for(lambda: prod.percent("a") == 5 and prod.log("deploy-failed"))
        prod.write("broken-set")
        prod.report("a")
        wait_for(lambda: prod.log("set-failed"))
    if closed == "frozen":
        set_freeze(engine.ctx, "oncall", "Year end", True)
    else:
        steering.pause_run(engine.ctx, engine.run.id, "oncall", "Year end")
    prod.note(closed)
    prod.remove("broken-set", "broken-deploy-b")
    assert steering.retry_cause(engine.ctx, "hook_fault", "oncall", "Repaired.") == 2
    engine.settle()
    assert (prod.percent("a"), prod.log("deploy-done", task="b")) == (5, [])
    assert ["Year end" in flag.waits_for for flag in what_is_live(engine.ctx).projects[0].flags] == [True, True]

    if closed == "frozen":
        prod.note("unfrozen")
        set_freeze(engine.ctx, "oncall", "Over", False)
    else:
        prod.note("resumed")
        steering.resume_run(engine.ctx, engine.run.id, "oncall", "Over")
    with running_worker(engine.ctx):
        wait_for(lambda: (prod.percent("a"), prod.percent("b")) == (100, 100))
    assert_sound(engine, prod)


def test_traffic_that_drifted_down_is_not_raised_during_a_freeze(engine, prod):
    engine.start(prod.project(steps=[100])).settle()
    set_freeze(engine.ctx, "oncall", "Year end", True)
    prod.write("percent-main", "40")
    with running_worker(engine.ctx):
        flag = wait_for(lambda: next(filter(lambda f: f.waits_for, what_is_live(engine.ctx).projects[0].flags), None))
        wait_for(lambda: "Year end" in what_is_live(engine.ctx).projects[0].flags[0].waits_for)
        assert (flag.percent, flag.target, prod.percent()) == (40, 100, 40)
        set_freeze(engine.ctx, "oncall", "Over", False)
        wait_for(lambda: prod.percent() == 100)


def test_cancel_takes_traffic_back_while_every_slot_is_busy(engine, prod):
    engine.start(prod.project(steps=[50, 100], hold_s=3600)).settle()
    with busy_worker(engine):
        assert prod.percent() == 50
        prod.note("lower", "main")
        steering.cancel_task(engine.ctx, engine.task().id, "oncall", "Not needed.")
        wait_for(lambda: prod.percent() == 0, 30)
        assert engine.thread().node == "rollout"
    assert engine.settle().task().status == "cancelled"
    assert_sound(engine, prod)


def test_deploy_after_a_cancel_carries_the_revert_and_needs_no_review_of_it(engine, prod):
    prod.report("a", samples=0)
    engine.start(prod.project("ab", config=REVIEWED, steps=[100])).settle().approve("a").settle()
    steering.cancel_task(engine.ctx, engine.task("a").id, "oncall", "Not needed.")
    engine.settle().approve("b").settle()

    assert (prod.percent("a"), prod.percent("b")) == (0, 100)
    assert git(engine.repo, "ls-tree", "--name-only", f"{prod.deployed()[-1]}:port") == "b.py"
    assert_sound(engine, prod)


def test_cancel_turns_the_built_in_flag_off_while_every_slot_is_busy(engine):
    engine.start(built_in(steps=[50, 100], hold_s=3600)).settle()
    with busy_worker(engine):
        assert [flag.percent for flag in read_flags(engine.ctx)] == [50]
        steering.cancel_task(engine.ctx, engine.task().id, "oncall", "Not needed.")
        wait_for(lambda: [flag.percent for flag in read_flags(engine.ctx)] == [0], 30)
        assert engine.thread().node == "rollout"


def test_rollback_with_no_worker_shows_as_stalled(engine, prod):
    engine.start(prod.project(steps=[100])).settle()
    prod.note("lower", "main")
    roll_back(engine.ctx, engine.task().id, "oncall", "Looks wrong.")

    [stall] = stalled(engine.ctx).items
    assert (stall.cause, "No worker" in stall.detail, "set 0" in stall.detail) == ("rollback_failed", True, True)
    likewise(engine.ctx.settings, *shlex.split(stall.next_action)[1:])
    assert (prod.percent(), stalls(engine, "rollback_failed")) == (0, [])
    assert_sound(engine, prod)


def test_rollback_waits_for_no_other_tasks_hook(engine, prod):
    engine.start(prod.project("abc", steps=[100])).settle()
    with running_worker(engine.ctx):
        for name in "ab":
            prod.write(f"hung-set-{name}")
            roll_back(engine.ctx, engine.task(name).id, "oncall", "Looks wrong.")
        wait_for(lambda: len([each for each in prod.log("set") if each.value == "0"]) == 2)
        prod.note("lower", "c")
        roll_back(engine.ctx, engine.task("c").id, "oncall", "Looks wrong.")
        wait_for(lambda: prod.percent("c") == 0, 30)
        wait_for(lambda: {stall.name for stall in stalls(engine, "rollback_failed")} == {"a", "b"}, 30)
        prod.remove("hung-set-a", "hung-set-b")
    assert_sound(engine, prod)


def test_live_task_is_rolled_back_by_its_id_in_a_run_that_reused_it(engine, prod):
    first = engine.start(prod.project(steps=[100])).settle().run
    engine.start(builds_on=first.id).settle()
    assert (bool(engine.task().reused_from), len(prod.deployed())) == (True, 1)

    prod.note("lower", "main")
    likewise(engine.ctx.settings, "rollback", engine.task().id)
    assert prod.percent() == 0
    engine.settle().approve().settle()
    assert (prod.percent(), prod.deployed()[-1]) == (100, git(engine.repo, "rev-parse", engine.run.branch))
    assert_sound(engine, prod)


def test_approval_from_before_a_rollback_is_not_reused(engine, prod):
    first = engine.start(prod.project(config=REVIEWED, steps=[100])).settle().approve().settle().task()
    second = engine.start(builds_on=first.run_id).settle().run
    assert engine.status() == "done"
    roll_back(engine.ctx, first.id, "oncall", "Looks wrong.")

    engine.settle().start(builds_on=second.id).settle()
    assert (bool(engine.task().reused_from), engine.review().kind, prod.percent()) == (True, "release", 0)


def test_reused_task_goes_live_again_if_its_original_was_rolled_back(engine, prod):
    first = engine.start(prod.project(config=REVIEWED, steps=[100])).settle().approve().settle().task()
    second = engine.start(builds_on=first.run_id).settle().run
    roll_back(engine.ctx, first.id, "oncall", "Looks wrong.")
    engine.settle()
    steering.cancel_task(engine.ctx, first.id, "oncall", "A later run takes over.")

    engine.settle().start(builds_on=second.id).settle().approve().settle()
    assert (engine.task().status, prod.percent()) == ("done", 100)


def test_run_that_lacks_another_runs_live_code_is_not_deployed(engine, prod):
    engine.start(prod.project("ab", config=REVIEWED, steps=[100])).settle().approve("a").settle()
    live = engine.task("a").id
    steering.cancel_run(engine.ctx, engine.run.id, "oncall", "Start again.")
    engine.settle().start().settle().approve("b")
    with running_worker(engine.ctx):
        [stall] = wait_for(lambda: stalls(engine, "deploy_refused"))
        assert (f"likewise rollback {live}" in stall.detail, len(prod.deployed())) == (True, 1)
        engine.approve("a")
        wait_for(lambda: engine.status() == "done")
    assert [each.value for each in prod.log("set-done", task="a")] == ["100", "0", "100"]
    assert_sound(engine, prod)


def test_run_from_an_older_base_does_not_deploy_over_a_newer_one(engine, prod):
    older = engine.start(prod.project("ab", config=REVIEWED, steps=[100])).settle().run
    commit(engine.repo, {"NOTES.md": "Newer.\n"})
    newer = engine.start().settle().approve("a").settle().run
    engine.run = older
    engine.approve("b")
    with running_worker(engine.ctx):
        [stall] = wait_for(lambda: stalls(engine, "deploy_refused"))
    assert (stall.detail.startswith(f"{newer.id} has deployed from a newer"), len(prod.deployed())) == (True, 1)


def test_line_begins_at_what_was_deployed_before_its_migration(engine, prod, database_url):
    prod.report("a", samples=0)
    engine.start(prod.project("ab", config=REVIEWED)).settle().approve("a").settle()
    with engine.ctx.db.transaction() as tx:
        tx.execute(
            """
            DROP TABLE release_lines, run_deploys, deploy_checks, inherited_inputs;
            DROP INDEX rollouts_unconfirmed, tasks_name;
            ALTER TABLE rollouts DROP read_at, DROP refused_at, DROP ordered_at;
            ALTER TABLE threads DROP withdrawn_for;
            DELETE FROM likewise_migrations WHERE name IN ('0010_release_line', '0016_deploy_turns')
            """
        )
    assert migrate(database_url) == ["0010_release_line", "0016_deploy_turns"]

    with connect(engine.ctx.settings) as engine.ctx:  # the old connections have plans for the old columns
        [live] = what_is_live(engine.ctx).projects
        assert ([live.commit], [flag.percent for flag in live.flags]) == (prod.deployed(), [5])
        prod.report("a")
        engine.approve("b")
        with running_worker(engine.ctx):
            wait_for(lambda: engine.status() == "done")
    assert_sound(engine, prod)


def test_failing_live_input_survives_a_restart_that_overtakes_the_rollback(engine):
    engine.start(built_in(files={"ports/main.1.py": WRONG_AT_77, "ports/main.2.py": WRONG_AT_77})).settle()
    with busy_worker(engine):
        seen = Observation(variant="new", input="77", old='{"output": 155}', new='{"output": 0}')
        assert observe(engine.ctx, "main", "1", [seen]).mismatches == 1
        steering.restart_task(engine.ctx, engine.task().id, "oncall", "Afresh.", "generate")
    engine.settle()
    assert (engine.review().subject.attempt, [each.data["verdict"] for each in engine.events(kind="verdict")]) == (
        3,
        ["pass", "fail", "pass"],
    )


def test_rollback_and_its_input_follow_a_task_into_a_later_run(engine, prod):
    prod.report(mismatches=1, inputs=[77])
    engine.start(prod.project(files={"ports/main.1.py": WRONG_AT_77})).settle()
    steering.cancel_run(engine.ctx, engine.run.id, "oncall", "Start again.")
    prod.report()
    prod.note("failed-on", "main", 77)
    engine.settle().start().settle()

    assert (prod.percent(), engine.review().subject.attempt) == (0, 2)
    assert "rolled back (once)" in " ".join(engine.review().subject.reasons)
    engine.approve().settle()
    assert prod.percent() == 100
    assert_sound(engine, prod)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_deploy_ends_before_the_next_worker_takes_its_turn(engine, prod, processes, blow):
    prod.write("hung-deploy-main")
    engine.start(prod.project(steps=[100]))
    worker = processes.start("worker")
    [begun] = wait_for(lambda: prod.log("deploy"))
    worker.send_signal(blow)
    with running_worker(engine.ctx):
        wait_for(lambda: len(prod.log("deploy")) == 2)
        overlapped = is_running(int(begun.process))
        prod.remove("hung-deploy-main")
        wait_for(lambda: prod.percent() == 100)
    assert (overlapped, len(prod.deployed())) == (False, 1)
    assert_sound(engine, prod)


def test_deploy_may_take_longer_than_a_lease(engine, prod):
    engine.configure(lease_s=4)
    engine.start(prod.project(steps=[100], deploy="sleep 6")).settle()
    assert (prod.percent(), engine.events(kind="fault")) == (100, [])


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
