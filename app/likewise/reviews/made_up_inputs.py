"""The inputs that search made up and that a person may rule on in one review."""

from dataclasses import dataclass, field

from likewise.compare.evidence import Counterexample
from likewise.compare.input_rulings import InputRuling, ruled_out
from likewise.infra.postgres.database import Tx
from likewise.reviews.review import Review, ReviewAnswer
from likewise.runs import added_cases, attempts, findings


@dataclass(frozen=True)
class MadeUpInputs:
    unusual: list[Counterexample] = field(default_factory=list)  # on the attempt under review
    found: list[Counterexample] = field(default_factory=list)  # the task's cases that came from search
    ruled_out: list[InputRuling] = field(default_factory=list)  # in any run; a ruling can be taken back

    def by_id(self) -> dict[str, Counterexample | InputRuling]:
        every: list[Counterexample | InputRuling] = [*self.ruled_out, *self.found, *self.unusual]
        return {each.id: each for each in every}


def load(tx: Tx, review: Review) -> MadeUpInputs:
    if review.task_id is None or review.subject.attempt is None:
        return MadeUpInputs()
    attempt = attempts.find(tx, review.task_id, review.subject.attempt)
    unusual = []
    if attempt and attempt.evidence:
        unusual = attempt.evidence.unusual
    rulings = findings.input_rulings(tx, review.task_id)
    return MadeUpInputs(unusual, added_cases.found(tx, review.task_id), ruled_out(rulings))


def rule(tx: Tx, review: Review, inputs: MadeUpInputs, reply: ReviewAnswer, by: str, reason: str) -> list[InputRuling]:
    """Store the rulings of a checked reply. What can occur becomes a case, and what cannot is one no more."""
    known = inputs.by_id()
    rulings = []
    for name in dict.fromkeys([*reply.cannot_occur, *reply.can_occur]):
        about = known[name].model_dump(include={"id", "input", "kind", "why"})
        ruling = InputRuling(**about, can_occur=name in reply.can_occur, task=review.thread_id, by=by, reason=reason)
        findings.add(tx, review.run_id, review.task_id, ruling)
        if not ruling.can_occur:
            added_cases.remove(tx, review.thread_id, name)
        elif known[name] not in inputs.found:
            added_cases.add(tx, review.thread_id, [added_cases.case_for(ruling.input, "person")])
        rulings.append(ruling)
    return rulings
