"""What helps a person to write an input for a task. It reads the repository, and runs none of its code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from likewise.base.settings import Settings
from likewise.base.values import JsonText, digest
from likewise.compare.evidence import Change
from likewise.infra.app_context import AppContext
from likewise.infra.sandbox.process import Unconfined
from likewise.project.plan import TaskPlan
from likewise.runs import findings, runs, tasks
from likewise.runs.runs import Run
from likewise.verifier.changes.old_code import read_old_code
from likewise.verifier.oracle import Oracle, spread
from likewise.verifier.search.constants import Constants
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.input_schema import InputSchema
from likewise.verifier.search.shape import Field

_MOST_EXAMPLES = 200


@dataclass(frozen=True)
class InputGuide:
    """Nothing here comes from a held-out case."""

    examples: dict[str, JsonText]  # by case id
    shape: Field
    constants: Constants
    schema: InputSchema | None  # `verify.inputs`
    outline: dict[str, Any]  # the JSON Schema that the harness kind suggests


NO_GUIDE = InputGuide({}, Field(""), Constants([], []), None, {})


@dataclass(frozen=True, eq=False)
class _Source:
    """All that a guide is made from. A run's base commit and a task's plan never change, so `key` stands for it."""

    key: str
    settings: Settings
    run: Run
    plan: TaskPlan
    changes: Sequence[Change]

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Source) and other.key == self.key

    def oracle(self) -> Oracle:
        """For reading only, so the server needs no sandbox."""
        base = self.run.mirror(self.settings).tree(self.run.base_commit, self.run.folder)
        old = read_old_code(self.run.project, self.plan, base, self.changes)
        return Oracle(self.run.project, self.plan, old.tree, Unconfined(None), self.settings)


def input_guide(ctx: AppContext, task_id: str) -> InputGuide:
    return _guide(_source(ctx, task_id))


def filed_inputs(ctx: AppContext, task_id: str) -> list[JsonText]:
    """Held-out ones too."""
    return list(_source(ctx, task_id).oracle().filed_cases.inputs.values())


def _source(ctx: AppContext, task_id: str) -> _Source:
    with ctx.db.read() as tx:
        task, changes = tasks.get(tx, task_id), findings.changes(tx, task_id)
        run = runs.get(tx, task.run_id)
    return _Source(digest(task.id, run.base_commit, changes), ctx.settings, run, task.plan, changes)


@lru_cache(maxsize=32)  # an open page asks every two seconds
def _guide(source: _Source) -> InputGuide:
    oracle = source.oracle()
    domain, inputs = Domain(oracle), oracle.cases.inputs
    visible = [case_id for case_id in inputs if case_id not in oracle.held_out]
    return InputGuide(
        examples={case_id: inputs[case_id] for case_id in spread(visible, _MOST_EXAMPLES)},
        shape=domain.shape_of_cases(visible),
        constants=domain.constants,
        schema=oracle.input_schema,
        outline=domain.knowledge.outline(),
    )
