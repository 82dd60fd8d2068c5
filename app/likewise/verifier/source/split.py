"""Check a model's plan: it must leave no logic and no case to no task."""

from collections.abc import Sequence

from likewise.base.errors import BadInput
from likewise.base.globs import matches
from likewise.base.text import first_few
from likewise.infra.git.tree import Tree
from likewise.project.plan import TaskPlan, in_order
from likewise.spec.claims import Spec
from likewise.verifier.source.citations import uncited
from likewise.verifier.source.source_file import read_source


def split_problems(
    whole: TaskPlan, plans: Sequence[TaskPlan], case_ids: Sequence[str], base: Tree, encoding: str | None = None
) -> list[str]:
    """Empty if `plans` together are a sound split of `whole`."""
    if not plans:
        return ["The plan has no task."]
    try:
        in_order(plans, "The plan")
    except BadInput as error:
        return [str(error)]
    problems = [problem for plan in plans for problem in _own_problems(whole, plan, set(case_ids))]
    given = {case for plan in plans for case in (case_ids if plan.case_ids is None else plan.case_ids)}
    if left := [case for case in case_ids if case not in given]:
        problems.append(f"These cases belong to no task: {first_few(left, 30)}.")
    if gaps := _unassigned(whole, plans, base, encoding):
        problems.append(f"These lines hold logic and belong to no task: {first_few(gaps, 30)}.")
    return problems


def _own_problems(whole: TaskPlan, plan: TaskPlan, case_ids: set[str]) -> list[str]:
    problems = []
    if plan.case_ids == []:
        problems.append(f"{plan.name} has no case, so nothing could verify it.")
    if unknown := [case for case in plan.case_ids or [] if case not in case_ids]:
        problems.append(f"{plan.name} names cases that do not exist: {first_few(unknown, 30)}.")
    if outside := [path for path in plan.write if not _within(whole.write, path)]:
        problems.append(
            f"{plan.name} may not write {first_few(outside, 30)}: name files within {', '.join(whole.write)}."
        )
    if foreign := [span.path for span in plan.lines if span.path not in whole.source]:
        problems.append(f"{plan.name} names lines of {first_few(foreign, 30)}, which is not in the source.")
    return problems


def _within(allowed: list[str], pattern: str) -> bool:
    # A pattern could match more than the allowed ones do, unless it is one of them or names a single file.
    return pattern in allowed or (not set(pattern) & set("*?[!") and matches(allowed, pattern.lstrip("/")))


def _unassigned(whole: TaskPlan, plans: Sequence[TaskPlan], base: Tree, encoding: str | None) -> list[str]:
    whole_files = {path for plan in plans if not plan.lines for path in plan.source}
    spans = [span for plan in plans for span in plan.lines]
    gaps: list[tuple[str, int, int]] = []
    for logic in uncited(Spec(), whole, base, encoding):
        mine = [
            span for span in spans if span.path == logic.path and span.last >= logic.first and span.first <= logic.last
        ]
        code = read_source(base, logic.path, encoding).code_lines
        written = [n for n in range(logic.first, logic.last + 1) if code[n - 1].strip()]
        lines = [n for n in written if not any(span.first <= n <= span.last for span in mine)]
        if lines and logic.path not in whole_files:
            gaps.append((logic.path, lines[0], lines[-1]))
    return [f"{path}:{first}-{last}" for path, first, last in gaps]
