"""Which answers each intended change alters, found by running the old code with it and without."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from likewise.base.json_text import excerpt
from likewise.compare.answers import abridged, presentable
from likewise.compare.comparison import compare_answers
from likewise.compare.evidence import ChangeEffect, Example
from likewise.project.plan import TaskPlan
from likewise.verifier.changes.old_code import AppliedChange, OldCode
from likewise.verifier.harness.batches import NOT_RUN
from likewise.verifier.oracle import Oracle, spread

_MOST_EXAMPLES = 20
_MAX_EXAMPLE_TEXT = 4000
_MADE_UP = ("generated", "search")


def change_effects(oracle: Oracle, old: OldCode) -> list[ChangeEffect]:
    """Of the changes that the task has: those that name it, patch its source or alter one of its cases."""
    effects = []
    for applied in old.applied:
        effect = effect_of(oracle, applied)
        if effect.altered or _belongs_to(oracle, applied, oracle.task):
            effects.append(effect)
    return effects


def effect_of(oracle: Oracle, applied: AppliedChange) -> ChangeEffect:
    """Made-up cases are left out, so that the count is the same however many there are by now."""
    real = replace(oracle, extra_cases=[case for case in oracle.extra_cases if case.origin not in _MADE_UP])
    before, after = replace(real, base=applied.before).baseline, replace(real, base=applied.after).baseline
    cases, altered = real.cases, {}
    for case_id in cases.inputs:
        was, now = before.answers.get(case_id, NOT_RUN), after.answers.get(case_id, NOT_RUN)
        if was == now or case_id in after.unstable:
            continue
        if compare_answers(case_id, was, now, oracle.rules).kind == "mismatch":
            altered[case_id] = was, now
    # The examples go into pull requests, where a live request has no place.
    shown = spread([case_id for case_id in altered if cases.origins.get(case_id) != "live"], _MOST_EXAMPLES)
    examples = [
        Example(
            id=case_id,
            input=excerpt(cases.inputs[case_id], _MAX_EXAMPLE_TEXT),
            old=abridged(presentable(altered[case_id][0]), _MAX_EXAMPLE_TEXT),
            new=abridged(presentable(altered[case_id][1]), _MAX_EXAMPLE_TEXT),
            differences=compare_answers(case_id, *altered[case_id], oracle.rules).differences,
        )
        for case_id in shown
    ]
    return ChangeEffect(**dict(applied.change), altered=len(altered), total=len(cases.inputs), examples=examples)


def idle_changes(
    oracle: Oracle,
    old: OldCode,
    tasks: Callable[[], Sequence[TaskPlan]],
    old_side_of: Callable[[TaskPlan], tuple[Oracle, OldCode]],
) -> list[str]:
    """Why each of the task's changes is refused that alters no case, neither here nor in another of `tasks`."""
    refusals = []
    for applied in old.applied:
        name = applied.change.name
        if not _belongs_to(oracle, applied, oracle.task) or effect_of(oracle, applied).altered:
            continue
        others = [task for task in tasks() if task.name != oracle.task.name]
        others.sort(key=lambda task: not _belongs_to(oracle, applied, task))
        if not _alters_any(name, map(old_side_of, others)):
            refusals.append(
                f"The change `{name}` alters no case, so nothing would check it. "
                "Add a case whose answer it alters, or correct or remove the change."
            )
    return refusals


def _alters_any(name: str, sides: Iterable[tuple[Oracle, OldCode]]) -> bool:
    return any(
        effect_of(oracle, applied).altered
        for oracle, old in sides
        for applied in old.applied
        if applied.change.name == name
    )


def _belongs_to(oracle: Oracle, applied: AppliedChange, task: TaskPlan) -> bool:
    if any((entry.name, entry.task) == (applied.change.name, task.name) for entry in oracle.project.config.change):
        return True
    patched = applied.before.changes(applied.after).keys()
    # One that changes no file of the commit would otherwise belong to no task, and never be refused.
    return patched.isdisjoint(applied.before.files()) or not patched.isdisjoint(task.source)
