"""A task's cases as a trial meets them: those of its file, and those that were added since."""

from collections.abc import Iterable
from dataclasses import dataclass

from likewise.access.identities import person_called
from likewise.base.json_text import canonical_json
from likewise.base.values import JsonText
from likewise.compare.evidence import Case
from likewise.infra.postgres.database import Tx
from likewise.reviews.trials import trials
from likewise.runs import added_cases
from likewise.verifier.search.documents import load


@dataclass(frozen=True)
class AddedCases:
    established: list[Case]  # all that no trial of this task added
    not_their_own: list[Case]  # all that no trial of this person added


def added_for(tx: Tx, task_id: str, actor: str) -> AddedCases:
    person, cases = person_called(tx, actor), added_cases.of_task(tx, task_id)
    differing = trials.differing(tx, task_id)
    tried = {trial.case for trial in differing if not trial.repeats_case}
    own = {trial.case for trial in differing if person.is_called(trial.by)} & tried
    return AddedCases(
        established=[case for case in cases if case.id not in tried],
        not_their_own=[case for case in cases if case.id not in own],
    )


def is_among(given: JsonText, inputs: Iterable[JsonText]) -> bool:
    """Whatever the spacing and the order of keys. `given` is canonical."""
    document = load(given)
    # Python takes 1, 1.0 and true for equal, so only the text can tell. Writing it is the slower step.
    return any(load(text) == document and canonical_json(text) == given for text in inputs)
