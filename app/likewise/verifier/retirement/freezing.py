"""Collect the answers that a task's old code leaves behind."""

import time
from dataclasses import replace

from likewise.base.values import JsonText, digest
from likewise.compare.comparison import compare_replies
from likewise.compare.evidence import Case, Waiver
from likewise.compare.rules import scope_of
from likewise.infra.git.tree import Tree
from likewise.verifier.harness.views import new_side
from likewise.verifier.oracle import Oracle, gather, spread
from likewise.verifier.retirement.frozen_answers import FrozenAnswer
from likewise.verifier.search.differential import DEFAULT_GUARD_S
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.rings import Rings
from likewise.verifier.search.rounds import Rounds
from likewise.verifier.search.sides import PACE_CASES, opened
from likewise.verifier.working_tree import Findings

MOST_MADE_UP = 500  # enough for each field's edges, in a file that people can still review


def freeze(oracle: Oracle, port: Tree, findings: Findings) -> list[FrozenAnswer]:
    """For a port that has just passed: the cases, those that kill mutants, and made-up inputs on which both agree."""
    if findings.strength:
        oracle = replace(oracle, extra_cases=[*oracle.extra_cases, *findings.strength.generated])
    tree = new_side(oracle.project, oracle.task, oracle.base, oracle.base.changes(port))
    return [*_of_cases(oracle, tree, findings.waivers), *_of_made_up_inputs(oracle, tree)]


def _of_cases(oracle: Oracle, tree: Tree, waivers: list[Waiver]) -> list[FrozenAnswer]:
    waived = {case_id for waiver in waivers for case_id in waiver.cases}
    accepted: dict[str, JsonText] = {}
    if waived:
        with oracle.harness("new", tree) as harness:
            accepted = gather(harness, {case.id: case.input for case in oracle.cases if case.id in waived})
    scope, answers = scope_of(oracle.rules), []
    for case in oracle.cases:
        old = oracle.baseline.answers[case.id]
        if case.id in accepted and compare_replies(old, accepted[case.id], scope)[0] == "mismatch":
            answers.append(FrozenAnswer(case, accepted[case.id], waived=True))
        else:
            answers.append(FrozenAnswer(case, old))
    return answers


def _of_made_up_inputs(oracle: Oracle, tree: Tree) -> list[FrozenAnswer]:
    """Search needs the old code, so this is the last chance to ask it about zero, ties and month ends."""
    count = min(oracle.search_size, MOST_MADE_UP)
    if not count or not oracle.project.config.verify.may_experiment:
        return []
    domain = Domain(oracle)
    rings = Rings(oracle, domain, ruled_out=(), waived=())
    population = domain.population(hidden=())
    inputs = population.by_kind(count)
    inputs += population.edges((count - len(inputs)) * 2 // 3)
    inputs += population.varied(count - len(inputs))
    with opened(oracle, tree) as sides:
        sides.both(lambda side: side.learn_pace(spread(list(oracle.cases.inputs.values()), PACE_CASES)))
        tried = Rounds(sides, domain, time.monotonic() + DEFAULT_GUARD_S).run(inputs)
    return [
        FrozenAnswer(Case(id=f"made-up-{digest(made.text)[:12]}", input=made.text, origin="search"), old)
        for made, old, new, _ in tried
        if rings.is_fair(made.document, old) and not rings.differences(old, new)
    ]
