"""Each of on-call's actions says what it moves, asks first, and is carried out once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from likewise.base.errors import Fault
from likewise.operations import steering
from likewise.rollouts import rollouts
from likewise.rollouts.controlling import get_freeze, set_freeze
from likewise.runs import runs, tasks
from likewise.threads import audit, threads
from tests.support.api import Scene
from tests.support.oncall import Console, store_rollout, words
from tests.support.stored_runs import store_run


@pytest.fixture
def console(ctx):
    return Console(ctx)


@pytest.fixture
def scene(ctx, tmp_path):
    """`tax` is done and live, `fees` is a canary at 25% of the built-in flag, and `dates` waits for `fees`."""
    after = [{"name": "dates", "after": ["fees"]}]
    scene = Scene(ctx, tmp_path, ("tax", "fees", "dates"), task=after, rollout={})
    store_rollout(scene, "tax", "promoted", step=2)
    store_rollout(scene, "fees", step=1)
    return scene


def orders(scene):
    return [entry.action for entry in scene.read(audit.page) if entry.actor == "ada" and entry.reason]


def traffic(scene):
    return {flag.key: flag.percent for flag in scene.read(rollouts.flags)}


def fail(scene, name):
    scene.read(threads.note_fault, scene.tasks[name], Fault("hook_fault", "It is down."))


@pytest.mark.parametrize(
    ("action", "name", "recorded"),
    [
        ("rollback", "tax", "rollout.rollback_requested"),
        ("restart_spec", "tax", "task.restarted"),
        ("restart_code", "fees", "task.restarted"),
        ("cancel_task", "fees", "task.cancelled"),
    ],
)
def test_what_takes_traffic_back_names_it_first_and_acts_once_however_often_sent(
    scene, console, action, name, recorded
):
    assert (action, scene.tasks[name]) in console.buttons(f"/tasks/{scene.tasks[name]}")
    asked = console.ask(action, scene.tasks[name])

    [moved] = asked.listed("lowered")
    assert moved.startswith(name) and f"{traffic(scene)[name]}% live" in moved and moved.endswith(" 0%")
    assert str(scene.repo) in asked.text
    assert ("No worker is alive" in asked.text) == (action != "rollback")
    assert ("cancelled too: dates" in asked.text) == (action == "cancel_task")
    assert orders(scene) == []

    with ThreadPoolExecutor(4) as pool:
        replies = [*pool.map(lambda _: asked.yes(), range(4)), asked.yes()]

    [(status, then)] = {(reply.status_code, reply.headers.get("Location")) for reply in replies}
    assert (status, orders(scene)) == (303, [recorded])
    assert "ordered by ada" in console.text(then)


def test_a_yes_counts_only_for_what_was_shown_and_its_reason_is_kept(scene, console):
    asked = console.ask("restart_spec", scene.tasks["fees"])
    scene.read(rollouts.aim, scene.read(rollouts.latest, scene.tasks["fees"]), 2)

    reply = asked.yes("Typed at <3 a.m.")

    assert (reply.status_code, orders(scene)) == (409, [])
    assert "Things have changed" in reply.text and "100% live" in reply.text and "Typed at &lt;3 a.m." in reply.text


def test_two_people_who_restart_at_once_restart_once(scene, console, ctx):
    first, second = (each.ask("restart_spec", scene.tasks["tax"]) for each in (console, Console(ctx, "bob")))
    first.yes()

    reply = second.yes()

    assert (reply.status_code, scene.read(threads.get, scene.tasks["tax"]).steered) == (409, 1)
    assert "“Restart tax from spec”, by ada" in words(reply.text)


def test_an_order_given_by_the_api_meanwhile_is_noticed(scene, console, ctx):
    asked = console.ask("restart_code", scene.tasks["fees"])
    steering.restart_task(ctx, scene.tasks["fees"], "bob", "Mine.", "spec")
    assert (asked.yes().status_code, orders(scene)) == (409, [])


def test_an_old_form_neither_lifts_a_later_freeze_nor_freezes_again(scene, console, ctx):
    freeze = console.ask("freeze")
    assert [row.split()[0] for row in freeze.listed("held")] == ["fees"]
    scene.read(rollouts.aim, scene.read(rollouts.latest, scene.tasks["fees"]), 2)  # which must not keep a freeze out
    freeze.yes()
    lift = console.ask("lift")

    set_freeze(ctx, "bob", "Over.", False)
    assert (freeze.yes().status_code, get_freeze(ctx).frozen) == (303, False)
    set_freeze(ctx, "bob", "A second incident.", True)
    reply = lift.yes()
    assert (reply.status_code, get_freeze(ctx).frozen, "A second incident." in reply.text) == (409, True, True)


def test_what_lets_traffic_rise_says_how_far_unless_something_else_holds_it(scene, console, ctx):
    run = scene.run.id
    fail(scene, "fees")
    for question in (("retry", scene.tasks["fees"]), ("retry_cause", run, "hook_fault")):
        [row] = console.ask(*question).listed("raised")
        assert "25% live" in row and row.endswith("100%")

    console.ask("pause", run).yes()
    set_freeze(ctx, "bob", "Year end", True)
    for asked in (console.ask("lift"), console.ask("resume", run), console.ask("retry", scene.tasks["fees"])):
        assert (asked.listed("raised"), len(asked.listed("held"))) == ([], 1)

    console.ask("lift").yes()
    resume = console.ask("resume", run)
    assert len(resume.listed("raised")) == 1
    assert (resume.yes().status_code, scene.read(runs.get, run).held) == (303, None)


def test_cancelling_a_run_names_what_stays_live_and_offers_to_take_it_back_then_or_later(scene, console):
    run = scene.run.id
    asked = console.ask("cancel_run", run)
    assert [[row.split()[0] for row in asked.listed(part)] for part in ("lowered", "left-live")] == [["fees"], ["tax"]]
    assert console.buttons(f"/confirm?action=cancel_run&on={run}") == [("take_back", run)]
    assert [row.split()[0] for row in console.ask("take_back", run).listed("lowered")] == ["fees", "tax"]

    asked.yes()
    assert (traffic(scene)["tax"], console.buttons(f"/runs/{run}")[0]) == (100, ("take_back", run))
    console.ask("take_back", run).yes()
    assert (traffic(scene)["tax"], ("take_back", run) in console.buttons(f"/runs/{run}")) == (0, False)


def test_retry_on_the_stalled_page_of_a_run_leaves_other_runs_alone(scene, console):
    other = scene.read(store_run, "other")[1]["other"]
    scene.tasks["other"] = other
    for name in ("fees", "dates", "other"):
        fail(scene, name)
    button = ("retry_cause", scene.run.id, "hook_fault")
    assert {button, ("retry", scene.tasks["fees"])} <= set(console.buttons(f"/stalled?run={scene.run.id}"))

    reply = console.ask(*button).yes()

    assert reply.headers["Location"].startswith(f"/stalled?run={scene.run.id}")
    assert scene.read(threads.troubled, "hook_fault", None) == [other]


def test_bad_requests_are_explained_and_do_nothing(scene, console, ctx):
    tax, run = scene.tasks["tax"], scene.run.id
    blank = console.ask("rollback", tax).yes(" \u200b")
    assert (blank.status_code, "Give a reason" in blank.text) == (422, True)
    assert "is done" in console.ask("cancel_task", tax).text
    assert "has its own rollout" in console.ask("rollback", run).text
    for query, status in {
        "action=restart_spec": 422,
        f"action=restart_spec&on={run}": 422,
        f"action=pause&on={tax}": 422,
        f"action=freeze&on={run}": 422,
        "action=retry_cause": 422,
        "action=explode": 422,
        "action=rollback&on=task_none": 404,
    }.items():
        assert console.client.get(f"/confirm?{query}").status_code == status, query

    reader = Console(ctx, "eve", "approver")
    assert reader.buttons("/live") == reader.buttons(f"/tasks/{tax}") == []
    assert reader.client.get(f"/confirm?action=rollback&on={tax}").status_code == 403
    assert (orders(scene), scene.read(tasks.get, tax).status) == ([], "done")
