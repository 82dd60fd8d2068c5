"""What on-call's pages say of traffic and of stalls is true, or says why it may not be."""

import re

import pytest
from playwright.sync_api import expect

from likewise.access.tokens import create_token
from likewise.cli.commands.console_command import sign_in_link
from likewise.operations import steering
from likewise.operations.stall_listing import stalled
from likewise.rollouts import rollouts
from likewise.rollouts.controlling import roll_back, set_freeze
from likewise.rollouts.reconciler import reconcile
from likewise.wiring import running_worker
from tests.support.api import Scene
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.canaries import built_in
from tests.support.engine import NO_REVIEW, capable, project, wait_for
from tests.support.model_server import failure
from tests.support.oncall import Console, pretend_a_worker, store_rollout
from tests.support.production import Production
from tests.support.stored_runs import open_review

HOOKS = {"set": "flag {percent}", "get": "flag", "health": "health"}


@pytest.fixture
def console(ctx):
    return Console(ctx)


@pytest.fixture
def prod(tmp_path):
    return Production(tmp_path)


def change(scene, assignments):
    scene.read(lambda tx: tx.execute(f"UPDATE rollouts SET {assignments}"))


def test_a_reading_is_called_live_only_while_it_can_be_trusted(ctx, tmp_path, console):
    scene = Scene(ctx, tmp_path, rollout=HOOKS)
    store_rollout(scene, "main", "promoted", step=2)

    def assert_said(figure, why):
        for path in ("/live", f"/tasks/{scene.tasks['main']}"):
            text = console.text(path)
            assert (figure in text, why in text, "% live" in text) == (True, True, "live" in figure), text

    assert_said("100% when last read", "no worker is alive to read it")
    pretend_a_worker(ctx)
    assert_said("100% live", "s ago")
    change(scene, "read_at = now() - interval '3 minutes', changed_at = now() - interval '50 minutes'")
    assert_said("100% when last read 3 min ago", "promoted")
    change(scene, "read_at = now() - interval '10 minutes'")
    assert_said("100% when last read", "10 min ago; a new reading is overdue")
    change(scene, "ended_at = now() - interval '2 hours', changed_at = now() - interval '2 hours'")
    assert_said("100% when last read", "no longer watched")
    roll_back(ctx, scene.tasks["main"], "bob", "Wrong totals.")
    assert_said("100% when last read", "0% has been asked for, and is not read back yet")


@pytest.mark.parametrize("order", ["rollback", "restart"])
def test_stalled_is_not_empty_from_the_moment_that_traffic_is_to_go_back(ctx, tmp_path, console, order):
    scene = Scene(ctx, tmp_path, rollout=HOOKS)
    store_rollout(scene, "main", "promoted", step=2)
    pretend_a_worker(ctx)
    assert "Nothing is stalled" in console.text("/stalled")

    if order == "rollback":
        roll_back(ctx, scene.tasks["main"], "bob", "Wrong totals.")
    else:
        steering.restart_task(ctx, scene.tasks["main"], "bob", "Wrong totals.", "spec")

    text = console.text("/stalled")
    assert ("Nothing is stalled" in text, "Traffic is to go back" in text) == (False, True)
    assert ("rollback", scene.tasks["main"]) in console.buttons("/stalled")


def test_hundreds_of_flags_are_counted_paged_and_found_with_the_urgent_first(ctx, tmp_path, console):
    names = [f"t{number:03}" for number in range(130)]
    scene = Scene(ctx, tmp_path, names, rollout=HOOKS)
    for name in names:
        store_rollout(scene, name, "promoted" if name < "t100" else "live")
    asking = scene.read(open_review, scene.tasks["t128"], kind="escalation", trouble="canary_no_data")
    scene.read(open_review, scene.run.id)
    roll_back(ctx, scene.tasks["t099"], "bob", "Wrong totals.")

    def rows(path):
        return re.findall(r'class="named"><a [^>]+>(\w+)<', console.html(path))

    assert "1 release waiting for approval 130 in all 1 rolling back30 canary99 promoted" in console.text("/live")
    pages = [rows(f"/live?run={scene.run.id}&page={page}") for page in range(3)]
    assert [name for page in pages for name in page] == ["t099", *names[100:], *names[:99]]
    assert (rows("/live"), "80 more" in console.text("/live")) == (pages[0], True)
    assert (rows("/live?name=T12&show=canary"), rows("/live?name=%25")) == (names[120:], [])

    on_run = f"/runs/{scene.run.id}"
    assert (rows(on_run)[:3], len(rows(on_run))) == (["t099", "t128", "t100"], 20)
    assert "11 more under way" in console.text(on_run)
    assert f'href="/reviews/{asking}">Waits for a person' in console.html(on_run)


def test_a_run_is_plainly_running_only_with_a_worker_and_no_freeze(ctx, tmp_path, console):
    run = Scene(ctx, tmp_path, rollout={}).run.id

    def statuses():
        return {re.search(r'class="tag \w+">(.*?)<', console.html(path))[1] for path in ("/runs", f"/runs/{run}")}

    assert statuses() == {"stopped: no worker"}
    pretend_a_worker(ctx)
    assert statuses() == {"running"}
    set_freeze(ctx, "bob", "Year end", True)
    assert statuses() == {"running, rollouts frozen"}


def test_traffic_is_shown_where_it_is_for_a_reused_and_a_replaced_rollout(engine, prod, console):
    first = engine.start(prod.project(steps=[100], without=["deploy"])).settle().task()
    reused = engine.start(builds_on=first.run_id).settle().task()
    assert "Its code is reused, and has the traffic of main" in console.text(f"/tasks/{reused.id}")
    assert first.run_id in console.ask("restart_spec", reused.id).listed("lowered")[0]

    roll_back(engine.ctx, reused.id, "bob", "Wrong totals.")

    page = console.html(f"/tasks/{first.id}")
    assert ("100% live" in page, "when last read" in page, f'href="/tasks/{reused.id}#rollout_' in page) == (
        False,
        False,
        True,
    )
    assert ("rollback", first.id) not in console.buttons(f"/tasks/{first.id}")


def test_a_task_shows_the_traffic_of_its_run_and_a_rollback_with_no_worker_is_a_stall(engine, console):
    engine.start(built_in(("tax", "fees"), scope="run", hold_s=3600)).settle().approve(None).settle()
    tax = engine.task("tax").id
    assert "5% live" in console.text(f"/tasks/{tax}")
    assert "every task's traffic goes back" in console.ask("restart_code", tax).text
    with engine.ctx.db.transaction() as tx:
        tx.execute("UPDATE threads SET wake_at = NULL")  # as when it has ended

    console.ask("rollback", tax).yes()

    assert "% live" not in console.text(f"/tasks/{tax}")
    assert [(stall.cause, stall.task) for stall in stalled(engine.ctx).items] == [("no_worker", None)]


def test_a_canary_that_waits_for_a_person_shows_how_it_stands_now(engine, prod, console):
    prod.write("broken-health")
    engine.start(prod.project(max_hold_s=0.1, without=["deploy"])).settle()
    assert engine.review().subject.trouble == "canary_no_data"
    assert "the service is down" in console.text("/stalled")

    prod.remove("broken-health")
    with engine.ctx.db.transaction() as tx:
        tx.execute("UPDATE rollout_steps SET looked_at = now() - interval '1 minute'")
        tx.execute("UPDATE rollouts SET check_at = now()")
    reconcile(engine.ctx.db, engine.ctx.settings, f"watch {engine.read(rollouts.latest, engine.task().id).id}")

    for path in ("/stalled", f"/runs/{engine.run.id}"):
        text = console.text(path).partition("Trace")[0]
        assert ("too little data" in text, "the service is down" in text) == (False, False)
    assert "It has its samples now" in console.text("/stalled")


def test_a_promoted_flag_that_cannot_be_put_right_is_a_stall_that_a_retry_clears(engine, prod, console):
    task = engine.start(prod.project(steps=[100], without=["deploy"])).settle().task().id
    prod.write("broken-set")
    prod.write("percent-main", "30")
    with running_worker(engine.ctx):
        [stall] = wait_for(lambda: stalled(engine.ctx, cause="hook_fault").items)
    assert "moved to 30%" in stall.detail and "100% live" not in console.text("/live")

    prod.remove("broken-set")
    asked = console.ask("retry", task)
    assert asked.listed("raised")[0].endswith("100%")
    asked.yes()
    reconcile(engine.ctx.db, engine.ctx.settings, f"watch {engine.read(rollouts.latest, task).id}")
    assert (prod.percent(), stalled(engine.ctx).items) == (100, [])


@needs_chromium
@pytest.mark.slow
def test_open_pages_follow_traffic_after_the_run_has_ended_and_through_a_failing_rollback(engine, prod):
    engine.start(prod.project(steps=[100])).settle()
    with serving(engine.ctx) as url, open_page(url) as page, running_worker(engine.ctx):
        page.goto(sign_in_link(engine.ctx, url, "ada", page="/live"))
        expect(page.locator("#live")).to_contain_text(f"Deployed: {prod.deployed()[0][:10]}")
        expect(page.locator(".figure")).to_contain_text("100% live")
        look(page, "live")
        watcher = page.context.browser.new_page(base_url=url, storage_state=page.context.storage_state())
        watcher.goto(f"/tasks/{engine.task().id}")
        watcher.locator("#checkpoints summary").click()

        prod.write("broken-set")
        press(page, "Roll back main …")
        look(page, "confirm")
        page.get_by_label("Reason, for the audit record").fill("Invoices look odd.")
        press(page, "Yes, roll back")
        expect(watcher.locator(".release")).to_contain_text("the service is down")
        look(watcher, "task")
        page.get_by_role("link", name="Stalled").click()
        expect(page.locator("#cause-rollback_failed")).to_contain_text("the service is down")

        prod.remove("broken-set")
        expect(watcher.locator(".traffic b")).to_have_text("0%")
        expect(watcher.locator("#checkpoints")).to_have_attribute("open", "")
    assert prod.percent() == 0


@needs_chromium
@pytest.mark.slow
def test_on_call_clears_one_cause_for_many_tasks_without_javascript_and_the_trace_follows(engine, model):
    model.script = lambda asked: failure(401, "Incorrect API key provided", code="invalid_api_key")
    engine.start(project("ab", **NO_REVIEW)).settle()
    with serving(engine.ctx) as url, open_page(url) as watcher:
        watcher.goto(sign_in_link(engine.ctx, url, "ada", page="/stalled"))
        look(watcher, "stalled")
        watcher.goto(f"/runs/{engine.run.id}")
        page = watcher.context.browser.new_page(base_url=url, java_script_enabled=False)
        page.goto("/stalled")
        page.get_by_label("Token").fill(create_token(engine.ctx, "oncall", ["oncall"], "test")[1])
        press(page, "Sign in")
        expect(page.locator("#stalls section")).to_contain_text("likewise retry --cause provider_refused")

        model.script = capable()
        press(page, "Retry all…")
        page.get_by_label("Reason, for the audit record").fill("New key.")
        press(page, "Yes, retry all")
        assert engine.settle().status() == "done"
        page.reload()
        expect(page.get_by_role("heading", name="Nothing is stalled")).to_be_visible()
        expect(watcher.locator("#trace li", has_text="b Done.")).to_be_in_viewport()
        look(watcher, "run")
