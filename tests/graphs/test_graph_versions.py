"""Threads that really paused under one graph, taken up by a worker whose graph has other names."""

import pytest

from likewise.base.errors import Fault
from likewise.infra.postgres import checkpoints
from likewise.infra.postgres.saver import FencedSaver
from likewise.operations import steering
from likewise.reviews import reviews
from likewise.threads import graph_versions, threads
from likewise.threads.graph_versions import GRAPH_VERSION, UpgradeStep, current_node_names
from likewise.web.console import drawing
from likewise.worker import driver
from likewise_graphs.assembly import Workflow
from likewise_graphs.workflows import WORKFLOWS
from tests.support.engine import NO_MODEL, RIGHT, limits, ports, project, wrong


@pytest.fixture
def next_version(monkeypatch):
    """Raise the graph version, with these nodes of the task graph really renamed."""
    monkeypatch.setattr(graph_versions, "UPGRADE_STEPS", list(graph_versions.UPGRADE_STEPS))

    def release(keys=None, **names):
        old = WORKFLOWS["task"]
        nodes = {names.get(name, name): node for name, node in old.nodes.items()}
        edges = {
            names.get(source, source): {outcome: names.get(target, target) for outcome, target in targets.items()}
            for source, targets in old.edges.items()
        }
        monkeypatch.setitem(WORKFLOWS, "task", Workflow(nodes, edges))
        monkeypatch.setattr(driver, "GRAPH_VERSION", driver.GRAPH_VERSION + 1)
        graph_versions.UPGRADE_STEPS.append(UpgradeStep(driver.GRAPH_VERSION, "task", names, keys or {}))

    return release


def test_approval_given_at_a_node_that_is_then_renamed_twice_still_lands(engine, next_version):
    engine.start(project(**NO_MODEL)).settle().approve()
    next_version(review_release="sign_off")
    next_version(sign_off="release_gate", land="merge")

    assert (engine.settle().status(), engine.landed("port/main.py")) == ("done", RIGHT)
    assert (len(engine.read(reviews.of_thread, engine.task().id)), engine.task().attempts) == (1, 1)
    assert {("release_gate", "approved"), ("merge", "landed")} <= set(engine.edges())
    assert engine.thread().graph_version == engine.thread(None).graph_version == GRAPH_VERSION + 2


def test_open_review_stays_open_at_the_renamed_node_and_is_drawn_there(engine, next_version):
    review = engine.start(project(**NO_MODEL)).settle().review()
    next_version(review_release="sign_off")
    history = engine.read(checkpoints.history, engine.task().id)
    boxes = drawing.workflow(engine.ctx.outline("task"), history, engine.task().node).boxes
    assert [box.label for box in boxes if box.look == "current"] == ["sign_off"]

    engine.read(threads.wake, engine.task().id)
    assert (engine.settle().review(), engine.task().node, engine.task().status) == (review, "sign_off", "paused")
    assert engine.approve().settle().status() == "done"


def test_renamed_key_keeps_its_value_and_the_node_that_escalated_is_renamed_in_the_state(engine, next_version):
    engine.start(project(**NO_MODEL, **limits(0, 0), files=ports(wrong(1)))).settle()
    before = engine.read(checkpoints.history, engine.task().id)[-1].state
    with engine.ctx.db.transaction() as tx:
        tx.execute("""UPDATE checkpoints SET checkpoint = replace(checkpoint::text, '"attempt"', '"try"')::jsonb""")
    next_version(keys={"try": "attempt"}, verify="compare")

    engine.read(threads.wake, engine.task().id)
    after = engine.settle().read(checkpoints.history, engine.task().id)[-1].state
    assert (before["attempt"], before["stopped_at"]) == (1, "verify")
    assert after == {**before, "stopped_at": "compare"}


def test_order_that_was_stored_and_not_yet_applied_is_carried_forward(engine, next_version, monkeypatch):
    engine.start(project(**NO_MODEL)).settle()
    put = FencedSaver.put

    def only_input(saver, config, checkpoint, metadata, versions):
        if metadata["source"] != "input":
            raise Fault("disk_fault", "Full.")
        return put(saver, config, checkpoint, metadata, versions)

    steering.cancel_task(engine.ctx, engine.task().id, "oncall", "Not needed")
    with monkeypatch.context() as broken:
        broken.setattr(FencedSaver, "put", only_input)
        assert engine.settle().thread().parked
    next_version(steer="obey")

    steering.retry_cause(engine.ctx, "disk_fault", "oncall", "Space freed")
    assert (engine.settle().task().status, engine.thread().finished) == ("cancelled", True)
    assert ("obey", "give_up") in engine.edges()


def test_thread_of_a_newer_version_is_parked_untouched(engine):
    engine.start(project(**NO_MODEL)).settle().approve()
    engine.read(threads.set_graph_version, engine.task().id, GRAPH_VERSION + 1, "review_release")
    before = engine.read(checkpoints.history, engine.task().id)

    thread = engine.settle().thread()
    assert (thread.parked, thread.fault_cause) == (True, "unknown_graph_version")
    assert (thread.graph_version, engine.read(checkpoints.history, thread.id)) == (GRAPH_VERSION + 1, before)


def test_only_later_steps_of_the_threads_own_graph_apply(monkeypatch):
    steps = [UpgradeStep(2, "task", {"a": "b"}), UpgradeStep(3, "run", {"b": "x"}), UpgradeStep(4, "task", {"b": "c"})]
    monkeypatch.setattr(graph_versions, "UPGRADE_STEPS", steps)

    assert [current_node_names("task", since) for since in (1, 2, 4)] == [{"a": "c", "b": "c"}, {"b": "c"}, {}]
