"""Evidence between the database and the repository: what lands with a task, and what a later run takes up again."""

from collections.abc import Collection, Sequence

from likewise.base.globs import matches
from likewise.compare.answers import read_reply
from likewise.compare.evidence import Case, Waiver
from likewise.compare.input_rulings import InputRuling, in_force, ruled_out
from likewise.infra.git.tree import Tree
from likewise.project.plan import evidence_folder
from likewise.reviews import decisions
from likewise.runs import added_cases, findings
from likewise.runs.attempts import Attempt
from likewise.verifier.evidence_files import LandedEvidence, landed_changes, read_evidence, with_evidence
from likewise_graphs.node_context import NodeContext

_MADE_UP = ("generated", "search")


def take_up_landed_evidence(ctx: NodeContext) -> None:
    """From the base commit. Its changes need no copy, since they are read with the old code."""
    landed = read_evidence(ctx.run.project, ctx.task.plan, ctx.base)
    if landed == LandedEvidence():
        return
    cases = _still_usable(ctx, landed.cases)
    with ctx.db.transaction() as tx:
        rulings, waivers = findings.input_rulings(tx, ctx.task.id), findings.waivers(tx, ctx.task.id)
        kinds, excluded = {ruling.kind for ruling in rulings}, {ruling.id for ruling in ruled_out(rulings)}
        accepted = {pin for waiver in waivers for pin in waiver.pins}
        added_cases.add(tx, ctx.task.id, [case for case in cases if case.id not in excluded])
        for ruling in landed.rulings:
            if ruling.kind not in kinds:
                findings.add(tx, ctx.run.id, ctx.task.id, ruling)
        for waiver in landed.waivers:
            if waiver not in waivers and not (waiver.pins and accepted.issuperset(waiver.pins)):
                findings.add(tx, ctx.run.id, ctx.task.id, waiver)


def _still_usable(ctx: NodeContext, cases: Sequence[Case]) -> list[Case]:
    """A case that the old harness can no longer run would make every verdict a fault."""
    if not cases:
        return []
    answers = zip(cases, ctx.oracle().ask([case.input for case in cases]), strict=True)
    return [case for case, answer in answers if read_reply(answer).kind != "fault"]


def count_live_inputs(ctx: NodeContext) -> int:
    """Those that would land for the first time."""
    with ctx.db.read() as tx:
        live = {case.id for case in added_cases.of_task(tx, ctx.task.id) if case.origin == "live"}
    return len(live - _landed_ids(ctx, ctx.base))


def private_cases(ctx: NodeContext, attempt: Attempt, head: Tree) -> set[str]:
    """What may not land without consent: live inputs, and whatever may have been made up from one."""
    with ctx.db.read() as tx:
        if attempt.review_id and any(each.land_live_inputs for each in decisions.of_review(tx, attempt.review_id)):
            return set()
        cases = added_cases.of_task(tx, ctx.task.id)
        ruled = {ruling.input for ruling in findings.input_rulings(tx, ctx.task.id)}
    landed, private = _landed_ids(ctx, head), set[str]()
    for case in cases:  # oldest first
        if case.id not in landed and (case.origin == "live" or (private and case.origin in _MADE_UP)):
            private.add(case.id)
    if private:
        private |= {case.id for case in cases if case.input in ruled} - landed
    return private


def _landed_ids(ctx: NodeContext, tree: Tree) -> set[str]:
    return {case.id for case in read_evidence(ctx.run.project, ctx.task.plan, tree).cases}


def with_task_evidence(ctx: NodeContext, tree: Tree, private: Collection[str]) -> Tree:
    project, task = ctx.run.project, ctx.task
    if not matches(project.hidden, f"{evidence_folder(project.config_name)}/{task.name}"):
        return tree  # a run that 0.1.0 started would show these files to its coders
    with ctx.db.read() as tx:
        cases = [case for case in added_cases.of_task(tx, task.id) if case.id not in private]
        waivers = [_without(waiver, private) for waiver in findings.waivers(tx, task.id)]
        rulings = in_force(findings.input_rulings(tx, task.id))
        approved = findings.changes(tx, task.id)
    if private:
        rulings = [ruling.model_copy(update={"input": "null"}) for ruling in ruled_out(rulings)]
    evidence = LandedEvidence(
        cases=cases,
        changes=[*landed_changes(project, task.plan, ctx.base), *approved],
        waivers=[waiver for waiver in waivers if waiver.cases],
        rulings=[_as_it_holds_here(ctx, ruling) for ruling in rulings],
    )
    return with_evidence(project, task.plan, tree, evidence)


def _without(waiver: Waiver, private: Collection[str]) -> Waiver:
    cases = [case_id for case_id in waiver.cases if case_id not in private]
    return waiver.model_copy(update={"cases": cases, "pins": [pin for pin in waiver.pins if pin.case not in private]})


def _as_it_holds_here(ctx: NodeContext, ruling: InputRuling) -> InputRuling:
    """A ruling from another run spares only its very input. With no `task`, it does the same in `likewise verify`."""
    if ruling.task in (ctx.task.id, ctx.task.reused_from):
        return ruling
    return ruling.model_copy(update={"task": ""})
