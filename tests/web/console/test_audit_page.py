"""The audit record, as the console, the API and the command line give it."""

import csv
import io
import json
import re

import pytest

from likewise.cli.commands.console_command import sign_in_link
from likewise.operations import audit_record
from likewise.operations.audit_record import AuditQuery
from likewise.reviews import deciding
from likewise.rollouts.controlling import roll_back, set_freeze
from likewise.threads import audit
from tests.support.api import SUBTLY_WRONG, Api, Scene
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.canaries import FlagSystem
from tests.support.console_client import signed_in, text_of
from tests.support.operating import likewise
from tests.support.stored_runs import store_run


def sentences(ctx, **query):
    return [line.what for line in audit_record.lines_page(ctx, AuditQuery(**query)).items]


def rows_of(exported):
    return list(csv.DictReader(io.StringIO(exported.removeprefix("\ufeff"))))


@pytest.fixture
def scene(ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ("tax", "fees"))
    spec, release = scene.review("spec", name="tax"), scene.release(name="tax", needs=2)
    deciding.approve(ctx, spec.id, "ada", spec.digest, "=It reads <b>right</b>.")
    deciding.approve(ctx, release.id, "ada", release.digest)
    deciding.reject(ctx, release.id, "bob", release.digest, "Rounds the wrong way.\nSee 退款.", "spec")
    stuck = scene.review("escalation", name="fees")
    deciding.reject(ctx, stuck.id, "bob", stuck.digest, "Not worth it.")
    return scene


def test_a_tasks_record_says_what_kind_of_thing_was_decided_newest_first_also_as_csv(ctx, scene):
    ada = signed_in(Api(ctx), "ada")
    said = [
        "bob rejected the release of tax, and sent its spec back.",
        "ada approved the release of tax; it still needed someone else's approval.",
        "ada approved the spec of tax.",
    ]

    for task in (scene.tasks["tax"], "tax"):
        shown = text_of(ada.get("/audit", params={"task": task}))
        assert re.search(".*".join(rf"\d{{4}}.*{re.escape(each)}" for each in said), shown)
        assert ("=It reads <b>right</b>." in shown, "gave up" in shown) == (True, False)
        rows = rows_of(ada.get("/audit.csv", params={"task": task}).text)
        assert [(row["what"], row["task_name"]) for row in rows] == [(each, "tax") for each in said]
        assert rows[-1]["reason"] == "'=It reads <b>right</b>."
    assert sentences(ctx, task="fees") == ["bob gave up on fees after an escalation."]
    unknown = ada.get("/audit", params={"task": "ta"})
    assert (unknown.status_code, "There is no task" in text_of(unknown, "error")) == (404, True)


def test_the_api_and_the_command_line_filter_by_task_and_keep_their_order_and_columns(ctx, settings, scene):
    with ctx.db.transaction() as tx:
        other_run, others = store_run(tx, "tax")
        audit.record(tx, "otto", "task.retried", run_id=other_run, thread_id=others["tax"])

    everywhere = json.loads(likewise(settings, "audit", "--task", "tax", "--json"))["items"]
    rows = rows_of(likewise(settings, "audit", "--task", "tax", "--run", scene.run.id, "--csv"))

    assert [(entry["actor"], entry["task_name"]) for entry in everywhere] == [
        (actor, "tax") for actor in ("ada", "ada", "bob", "otto")
    ]
    assert [row["actor"] for row in rows] == ["ada", "ada", "bob"]
    assert ",".join(rows[0]) == "id,at,actor,action,run,task,review,digest,reason,detail,task_name"
    assert re.search(r"review.approved \(spec\) +tax", likewise(settings, "audit"))


def test_a_record_includes_the_freezes_that_held_it_and_no_others(engine, tmp_path):
    ctx = engine.ctx

    def freeze(reason):
        set_freeze(ctx, "otto", reason, True)
        set_freeze(ctx, "otto", reason, False)

    engine.start(FlagSystem(tmp_path).project())
    freeze("Before it had a rollout")
    set_freeze(ctx, "otto", "Year end", True)
    engine.settle()
    assert sentences(ctx, run=engine.run.id)[1] == "otto froze all rollouts."
    set_freeze(ctx, "otto", "New year", False)
    engine.settle()
    freeze("After its promotion")
    roll_back(ctx, engine.task().id, "otto", "Looks wrong.")

    for query in (AuditQuery(run=engine.run.id), AuditQuery(task="main", newest_first=True)):
        entries, after = [], None
        while not entries or after:
            page = audit_record.lines_page(ctx, query, after, limit=2)
            entries, after = entries + page.items, page.next
        ids = [entry.id for entry in entries]
        assert ids == sorted(set(ids), reverse=query.newest_first)
        assert sorted(entry.reason for entry in entries if "frozen" in entry.action) == ["New year", "Year end"]
    assert [re.sub(r"commit \w+", "commit", each) for each in sentences(ctx, task="main")] == [
        "otto froze all rollouts.",
        "Likewise landed main on the run's branch as commit.",
        "otto lifted the freeze on rollouts.",
        "Likewise moved 5% of traffic to the new code of main.",
        "Likewise moved 100% of traffic to the new code of main.",
        "Likewise promoted the new code of main.",
        "otto asked to take traffic off the new code of main.",
    ]


def test_an_entry_with_no_detail_or_of_an_unknown_action_still_reads(ctx):
    with ctx.db.transaction() as tx:
        for action in ("review.approved", "task.handed_in", "later.invented"):
            audit.record(tx, "{ada}", action, thread_id="task_{1}")

    assert sentences(ctx) == [
        "{ada} approved a review of task_{1}.",
        "{ada} handed in code for task_{1}.",
        "{ada} recorded “later.invented”.",
    ]


def test_the_record_says_what_each_trial_showed(ctx, tmp_path):
    scene, bob = Scene(ctx, tmp_path), Api(ctx).person("bob")
    release = scene.release(port=SUBTLY_WRONG)
    for given in (7, 100, "no number"):
        scene.tried(bob, release, given)

    assert sentences(ctx, task="main")[1::2] == [
        "Likewise finished bob's trial of main, in which old and new agreed.",
        "Likewise finished bob's trial of main, in which old and new differed.",
        "Likewise finished bob's trial of main, which showed nothing.",
    ]


@needs_chromium
@pytest.mark.slow
def test_the_record_is_narrowed_to_a_task_by_its_name(ctx, scene):
    with serving(ctx) as url, open_page(url) as page:
        page.goto(sign_in_link(ctx, url, "ada", "/audit"))
        look(page, "audit")
        page.get_by_label("Task, by name").fill("fees")
        press(page, "Filter")
        assert page.locator("tbody .name a").all_inner_texts() == ["fees", "Port it"]
