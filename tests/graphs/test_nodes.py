"""What holds for every node: its outcomes fit its edges, it stands alone, and its waiting is no error."""

import ast
from pathlib import Path

import pytest

from likewise.operations import steering
from likewise.runs.handover import task_brief
from likewise.spec.brief_text import render_brief
from likewise.threads import threads
from likewise_graphs import nodes
from likewise_graphs.assembly import Workflow
from likewise_graphs.node import Result, node
from likewise_graphs.task import EDGES, NODES
from tests.support.engine import NO_MODEL, NO_REVIEW, canary, project


@pytest.mark.parametrize(
    ("edges", "problem"),
    [
        ({"cleared": "land"}, "assess has no edge for 'needs_people'"),
        ({**EDGES["assess"], "skipped": "land"}, "assess never returns 'skipped'"),
        ({**EDGES["assess"], "cleared": "lnad"}, "lnad is no node"),
    ],
)
def test_edges_that_do_not_fit_a_nodes_outcomes_are_refused(edges, problem):
    with pytest.raises(TypeError, match=problem):
        Workflow(NODES, {**EDGES, "assess": edges})


def test_node_that_names_no_outcome_is_refused():
    def vague(ctx, state) -> Result[str]:
        return Result("anything")

    with pytest.raises(TypeError, match="vague names no outcome"):
        node()(vague)


def test_each_module_of_nodes_declares_one_and_imports_no_other():
    modules = list(Path(nodes.__file__).parent.glob("[a-z]*.py"))
    assert modules
    for path in modules:
        source = path.read_text()
        imports = [each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.Import | ast.ImportFrom)]
        assert "\n@node(" in source, path.name
        assert not any(nodes.__name__ in ast.unparse(each) for each in imports), path.name


def stored(tx):
    checkpoints = tx.execute("SELECT thread_id, checkpoint_id FROM checkpoints ORDER BY 1, 2").fetchall()
    return checkpoints, sorted(row["channel"] for row in tx.execute("SELECT channel FROM checkpoint_writes"))


def assert_waiting_stores_nothing(engine):
    before = engine.read(stored)
    assert "__error__" not in before[1]
    for name in ("main", None):
        engine.read(threads.wake, engine.thread_id(name))
    assert engine.settle().read(stored) == before


def test_canary_hold_and_waiting_for_tasks_store_no_error_and_no_checkpoint(engine, tmp_path):
    engine.start(project(**NO_MODEL, **NO_REVIEW, **canary(tmp_path, {}, hold_s=600))).settle()

    assert (engine.task().status, engine.thread().node, engine.thread(None).node) == ("rolling_out", "rollout", "work")
    assert "its rollout is under way" in render_brief(task_brief(engine.ctx, engine.task().id))
    assert_waiting_stores_nothing(engine)


def test_paused_run_stores_no_error_and_no_checkpoint(engine):
    engine.start(project(**NO_MODEL)).settle()
    steering.pause_run(engine.ctx, engine.run.id, "oncall", "Month end")
    engine.approve().settle()

    assert (engine.task().status, engine.task().node) == ("paused", "land")
    assert_waiting_stores_nothing(engine)
    steering.resume_run(engine.ctx, engine.run.id, "oncall", "Over")
    assert engine.settle().status() == "done"
