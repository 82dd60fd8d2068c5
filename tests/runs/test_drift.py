import json

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from likewise.base.errors import BadInput, Conflict
from likewise.cli.commands.console_command import sign_in_link
from likewise.cli.main import app
from likewise.infra.postgres.migrate import migrate
from likewise.notifications import outbox
from likewise.project.config import Config
from likewise.project.plan import TaskPlan
from likewise.reviews import reviews
from likewise.runs import runs
from likewise.runs.drift import watches, watching
from likewise.runs.drift.acknowledging import acknowledge
from likewise.runs.drift.affected import affected_tasks
from likewise.threads import audit
from tests.support.api import Api, refusal
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.engine import CLAIM, NO_MODEL, OLD, RIGHT, capable, project, spec_reply
from tests.support.repos import commit, git, make_repo

GATED = {"review": {"acknowledge_drift": True}}


def hotfix(engine, name="main", note="fixed"):
    return commit(engine.repo, {f"legacy/{name}.py": f"{OLD}# {note}\n"}, "Hotfix")


def looked(engine):
    watching.look_at_due(engine.ctx.db, engine.ctx.settings, interval_s=0)
    return engine.read(watches.read, engine.run)


def told(engine):
    with engine.ctx.db.transaction() as tx:
        return [notice for notice in outbox.take_news(tx) if notice.kind == "drift"]


def likewise(engine, *arguments, exit_code=0):
    settings = engine.ctx.settings
    env = {"LIKEWISE_DATABASE_URL": settings.database_url.get_secret_value(), "LIKEWISE_HOME": str(settings.home)}
    done = CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done.stdout


def test_each_change_to_old_code_is_told_once_and_other_commits_never(engine):
    engine.start(project(["a", "b", "c"], **NO_MODEL))
    commit(engine.repo, {"README.md": "Hello", "legacy/d.py": OLD}, "Unrelated")
    assert looked(engine) is None

    hotfix(engine, "a")
    fixed = hotfix(engine, "b")
    assert [(task.name, task.files) for task in looked(engine).tasks] == [
        ("a", ["legacy/a.py"]),
        ("b", ["legacy/b.py"]),
    ]
    commit(engine.repo, {"README.md": "Again", "likewise.toml": "broken"}, "Unrelated")
    assert not looked(engine).holds_approval
    [notice] = told(engine)
    assert (notice.data["commit"], notice.data["files"]) == (fixed, ["legacy/a.py", "legacy/b.py"])

    commit(engine.repo, {"legacy/a.py": OLD, "legacy/b.py": OLD}, "Revert")
    assert (looked(engine), told(engine)) == (None, [])


def test_the_branch_is_watched_whatever_is_checked_out_later(engine):
    engine.start(project(**NO_MODEL))
    git(engine.repo, "checkout", "-q", "-b", "experiment")
    hotfix(engine)
    assert looked(engine) is None
    git(engine.repo, "branch", "-f", "main", "experiment")
    assert looked(engine).branch == "main"


def test_a_branch_that_cannot_be_read_is_said_and_what_was_known_stays(engine):
    engine.start(project(**NO_MODEL))
    hotfix(engine)
    looked(engine)
    away = engine.repo.rename(engine.repo.with_name("away"))
    assert "could not be checked" in looked(engine).problem
    away.rename(engine.repo)
    assert looked(engine).problem is None
    git(engine.repo, "branch", "-m", "trunk")
    assert ("main is gone" in looked(engine).problem, looked(engine).total) == (True, 1)


def test_a_run_that_cannot_be_watched_says_so_if_approval_relies_on_it(engine):
    make_repo(engine.repo, project(**NO_MODEL, **GATED))
    assert "no branch" in looked(engine.start(ref=git(engine.repo, "rev-parse", "HEAD"))).problem


def test_a_run_from_before_the_upgrade_is_watched_too(engine):
    engine.start(project(**NO_MODEL))
    with engine.ctx.db.transaction() as tx:
        tx.execute("UPDATE runs SET base_branch = NULL")
        tx.execute("DROP TABLE drift, drift_watches; DROP TRIGGER drift_feeds_outbox ON events")
        tx.execute("DELETE FROM likewise_migrations WHERE name = '0014_drift'")
    migrate(engine.ctx.db.pool.conninfo)
    hotfix(engine)
    assert looked(engine).total == 1


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ("old/a/main.py", {"a", "after_a"}),
        ("old/a/added.py", {"a", "after_a"}),
        ("lib/rates.py", {"b"}),
        ("quoted.py", {"after_a"}),
        ("old/b/added.py", set()),
        ("other.py", set()),
    ],
)
def test_old_code_is_source_what_is_read_or_quoted_and_that_of_dependencies(changed, expected):
    verify = {"old": "x", "new": "x", "cases": "x"}
    config = Config.model_validate({"goal": "x", "source": ["old/{task}/*"], "write": ["new"], "verify": verify})
    base = ["old/a/main.py", "old/b/main.py", "old/b/not_its.py", "old/after_a/main.py", "lib/rates.py", "quoted.py"]
    plans = [
        TaskPlan(name=name, goal="x", source=[f"old/{name}/main.py"], write=[], cases="x", **more)
        for name, more in {"a": {}, "b": {"read": ["lib/**"]}, "after_a": {"after": ["a"]}}.items()
    ]
    assert affected_tasks(config, plans, base, {changed: "blob"}, {"after_a": ["quoted.py"]}).keys() == expected


@pytest.mark.slow
def test_a_file_that_the_spec_quotes_is_old_code(engine, model):
    claim = {**CLAIM, "citations": [{"path": "rates.py", "quote": "RATE = 3"}]}
    model.script = capable(spec=lambda asked: spec_reply("main", claims=[CLAIM, {**claim, "id": "rate"}]))
    engine.start(project(files={"rates.py": "RATE = 3\n"})).settle()
    commit(engine.repo, {"rates.py": "RATE = 4\n"}, "Hotfix")
    assert looked(engine).tasks[0].files == ["rates.py"]


@pytest.mark.slow
def test_approval_waits_for_an_acknowledgement_of_exactly_the_change_that_was_seen(engine):
    engine.start(project(["a", "b"], **NO_MODEL, **GATED)).settle()
    ann, drifted, other = Api(engine.ctx).person("ann"), engine.review("a"), engine.review("b")
    path, acknowledging = f"/v1/reviews/{drifted.id}", f"/v1/runs/{engine.run.id}/acknowledge"
    hotfix(engine, "a")

    page = ann.get(path).json()
    assert ([each["code"] for each in page["missing"]], page["drift"]["holds_approval"]) == (["drift"], True)
    assert ann.get(f"/v1/reviews/{other.id}").json()["drift"] is None
    ann.post("/v1/reviews/approve", json={"reviews": [{"id": r.id, "digest": r.digest} for r in (drifted, other)]})
    assert [engine.read(reviews.get, each.id).status for each in (drifted, other)] == ["open", "approved"]
    assert ann.post(acknowledging, json={"digest": page["drift"]["digest"], "task": drifted.task_id}).is_success
    assert ann.get(path).json()["missing"] == []

    second = hotfix(engine, "a", "fixed again")
    engine.approve("a").settle()  # nobody has looked since the second change
    assert engine.statuses() == {"a": "paused", "b": "done"}
    with pytest.raises(Conflict, match="as it is now"):
        acknowledge(engine.ctx, engine.run.id, None, "ann", page["drift"]["digest"])
    again = engine.review("a")
    assert refusal(ann.post(f"/v1/reviews/{again.id}/approve", json={"digest": again.digest}))[1] == (
        "requirements_missing"
    )

    shown = likewise(engine, "show", again.id).splitlines()
    command = next(line.split() for line in shown if "likewise acknowledge" in line)
    likewise(engine, *command[1:], "--reason", "Only a comment.")
    assert engine.approve("a").settle().status() == "done"
    first, last = [entry for entry in engine.read(audit.page) if entry.action == "drift.acknowledged"]
    assert (first.actor, first.thread_id, last.reason) == ("ann", drifted.task_id, "Only a comment.")
    blob = git(engine.repo, "rev-parse", "main:legacy/a.py")
    assert last.detail == {"branch": "main", "commit": second, "files": {"legacy/a.py": blob}}


@pytest.mark.slow
def test_without_the_key_drift_holds_nothing_and_a_short_lived_worker_still_tells_of_it(engine):
    engine.start(project(**NO_MODEL)).settle()
    hotfix(engine)
    assert engine.approve().settle().status() == "done"
    assert len(told(engine)) == 1


@pytest.mark.slow
def test_the_run_s_own_work_is_no_drift_once_it_is_merged(engine):
    engine.start(project(["a", "b"], {"port/README": ""}, **NO_MODEL, read=["port/**"])).settle().approve("a").settle()
    commit(engine.repo, {"port/a.py": RIGHT}, "Squash the run's branch")
    assert looked(engine) is None
    commit(engine.repo, {"port/a.py": "run = abs\n"}, "Change it")
    assert looked(engine).total == 2


@pytest.mark.slow
def test_going_again_redoes_only_what_is_stale_or_was_turned_down(engine):
    names = ["fixed", "landed", "rejected", "waiting"]
    earlier = engine.start(project(names, **NO_MODEL)).settle().approve("landed").settle().reject("rejected").run
    stale = ("status", earlier.id, "--stale", "main", "--check")
    likewise(engine, *stale)
    head = hotfix(engine, "fixed")
    git(engine.repo, "checkout", "-q", "--detach", "main~")

    assert "legacy/fixed.py" in likewise(engine, *stale, exit_code=1)
    assert "main has changed the old code of fixed" in likewise(engine, "status", earlier.id)
    listed = json.loads(likewise(engine, "status", earlier.id, "--json"))["items"]
    assert [task["drift"] for task in listed] == [["legacy/fixed.py"], [], [], []]

    with pytest.raises(BadInput, match="no commit called 'other'"):
        likewise(engine, "run", "--again", earlier.id, "--ref", "other")
    started = json.loads(likewise(engine, "run", "--again", earlier.id, "--json", exit_code=5))
    assert (started["base_commit"], started["drift"], started["open_reviews"]) == (head, None, 3)
    assert engine.read(runs.get, earlier.id).outcome == "cancelled"
    engine.run = engine.read(runs.get, started["id"])
    assert [name for name in names if engine.task(name).reused_from] == ["landed", "waiting"]


@pytest.mark.slow
@needs_chromium
def test_drift_is_acknowledged_in_the_console_with_nothing_typed_lost(engine):
    engine.start(project(["a", "b"], **NO_MODEL, **GATED)).settle()
    review = engine.review("a")
    hotfix(engine, "a")
    hotfix(engine, "b")
    with serving(engine.ctx) as url, open_page(url) as page:
        page.goto(sign_in_link(engine.ctx, url, "ann", f"/reviews/{review.id}"))
        page.get_by_label("Reason").fill("Only a comment.")
        look(page, "drift")
        press(page, "Acknowledge")
        expect(page.locator("#drift")).to_contain_text("acknowledged by ann")
        expect(page.get_by_label("Reason")).to_have_value("Only a comment.")
        press(page, "Approve")
        page.goto(f"/runs/{engine.run.id}")
        press(page, "Acknowledge for 1 task")
    assert engine.read(reviews.get, review.id).status == "approved"
    assert not looked(engine).holds_approval
