"""What a rollback teaches: its failing inputs become cases, and the claims that they bear on are named."""

from collections.abc import Sequence

from likewise.base.errors import Fault
from likewise.base.json_text import excerpt
from likewise.base.values import JsonText
from likewise.compare.answers import read_reply
from likewise.compare.evidence import Case
from likewise.rollouts import observations
from likewise.rollouts.health import Failure
from likewise.rollouts.line import lineage
from likewise.rollouts.rollout import Rollout
from likewise.runs import added_cases, specs, tasks
from likewise.spec.claims import Spec
from likewise.threads import events
from likewise.verifier.oracle import Oracle
from likewise.verifier.strength.bearing import claims_bearing_on
from likewise_graphs.node_context import NodeContext

_SHOWN = 5


def tasks_at_fault(of_run: Sequence[tasks.Task], failures: Sequence[Failure]) -> list[tasks.Task]:
    named = {failure.task for failure in failures}
    return [task for task in of_run if task.status != "cancelled" and (task.name in named or len(of_run) == 1)]


def lesson(ctx: NodeContext, task: tasks.Task, rollout: Rollout) -> str:
    """Add the failing inputs to the task's cases, and say what went wrong for whoever amends its spec."""
    with ctx.db.read() as tx:
        version, failures = specs.find(tx, task.id), observations.failures(tx, rollout.id)
        if rollout.thread_id != task.id and sum(tasks.counts(tx, task.run_id).values()) > 1:
            failures = [failure for failure in failures if failure.task == task.name]
    by_input = {failure.input: failure for failure in reversed(failures) if failure.input is not None}
    oracle = ctx.oracle(task)
    answers = _old_answers(oracle, list(reversed(by_input)))
    added = [added_cases.case_for(given, "live") for given in answers]
    with ctx.db.transaction() as tx:
        added_cases.add(tx, task.id, added)
    lines = [f"The release was rolled back by {rollout.rolled_back_by}. {rollout.reason}"]
    lines += [_describe_case(case, answers[case.input], by_input[case.input]) for case in added[:_SHOWN]]
    if len(added) > _SHOWN:
        lines.append(f"{len(added) - _SHOWN} more failing inputs are cases too.")
    if dropped := len(by_input) - len(added):
        lines.append(f"Failing inputs that the old harness cannot run, and so are no cases: {dropped}.")
    spec = version.spec if version else Spec()
    claims = claims_bearing_on(oracle, spec, added)
    if claims:
        lines.append("These claims bear on the new cases:")
        lines += [f"- {claim.id}: {claim.text}" for claim in claims]
    elif added and spec.claims:
        lines.append("No claim was found to bear on the new cases, so one may be missing.")
    return "\n".join(lines)


def keep_failing_inputs(ctx: NodeContext, rollout: Rollout) -> None:
    """For a rollback that an order has overtaken, so that its failing inputs become cases all the same."""
    with ctx.db.read() as tx:
        if rollout.attempt is None:
            blamed = tasks_at_fault(tasks.of_run(tx, rollout.run_id), observations.failures(tx, rollout.id))
        else:
            blamed = [tasks.get(tx, rollout.thread_id)]
    for task in blamed:
        lesson(ctx, task, rollout)


def inherit_failing_inputs(ctx: NodeContext, turn: int) -> bool:
    """Make cases of the live inputs that any release of this task has failed on. False if there were none to take."""
    with ctx.db.read() as tx:
        inputs = lineage.inputs_to_inherit(tx, ctx.task.id, turn)
    if not inputs:
        return False
    added = [added_cases.case_for(given, "live") for given in _old_answers(ctx.oracle(), inputs)]
    with ctx.db.transaction() as tx:
        added_cases.add(tx, ctx.task.id, added)
        lineage.note_inherited(tx, ctx.task.id, turn, inputs)
        if added:
            message = f"Live inputs on which an earlier release failed are cases too: {len(added)}."
            events.record(tx, ctx.task.id, "cases_inherited", message)
    return True


def _old_answers(oracle: Oracle, inputs: list[JsonText]) -> dict[JsonText, JsonText]:
    """A case that the old harness cannot answer would make every later verdict a fault."""
    if not inputs:
        return {}
    answers = dict(zip(inputs, oracle.ask(inputs), strict=True))
    usable = {given: answer for given, answer in answers.items() if read_reply(answer).kind != "fault"}
    if not usable and (evidence := oracle.examine()).verdict == "fault":
        raise Fault("harness_fault", " ".join(evidence.reasons))
    return usable


def _describe_case(case: Case, answer: JsonText, failure: Failure) -> str:
    seen = "; ".join(
        f"at `{each.path}` old {each.old or 'absent'}, new {each.new or 'absent'}" for each in failure.differences[:3]
    )
    live = seen or ("the new code raised an error" if failure.kind == "error" else "the answers differed")
    return (
        f"New case {case.id}: input {excerpt(case.input, 2000)}. The old code answers {excerpt(answer, 2000)}. "
        f"In live traffic: {live}."
    )
