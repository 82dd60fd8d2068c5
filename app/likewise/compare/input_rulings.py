"""What a person says of an input that search made up, and what follows from it for later searches."""

from collections.abc import Collection, Sequence

from likewise.base.values import JsonText, Value
from likewise.compare.evidence import Counterexample


class InputRuling(Value):
    """For an unusual input, it holds for every input of the same `kind`."""

    id: str
    input: JsonText
    kind: str
    why: str = ""  # what makes the input unusual; "" for one that failed an attempt
    can_occur: bool
    task: str  # the id of the task on whose review it was given
    by: str
    reason: str = ""


def in_force(rulings: Sequence[InputRuling]) -> list[InputRuling]:
    """The latest ruling on each kind. `rulings` has the oldest first."""
    return list({ruling.kind: ruling for ruling in rulings}.values())


def ruled_out(rulings: Sequence[InputRuling]) -> list[InputRuling]:
    return [ruling for ruling in in_force(rulings) if not ruling.can_occur]


def silenced_kinds(rulings: Sequence[InputRuling]) -> list[str]:
    """The oddities that cannot occur. A plausible input's kind says only how answers differ, so it silences none."""
    plausible = {ruling.kind for ruling in rulings if not ruling.why}
    return [ruling.kind for ruling in ruled_out(rulings) if ruling.kind not in plausible]


def split_found(
    found: Sequence[Counterexample], rulings: Sequence[InputRuling], task_ids: Collection[str | None]
) -> tuple[list[Counterexample], list[Counterexample]]:
    """Plausible differences: those that fail the attempt, and those that go to a person as unusual.

    One that is like an input ruled out is never dropped, because its group may also hold inputs that do occur. For
    the same reason, a ruling given outside `task_ids` covers its very input alone.
    """
    by_kind = {ruling.kind: ruling for ruling in ruled_out(rulings)}
    failing, doubted = [], []
    for each in found:
        ruling = by_kind.get(each.kind)
        if ruling and (ruling.task in task_ids or ruling.id == each.id):
            why = f"it differs like {ruling.id}, which {ruling.by} ruled out, but `verify.inputs` does not exclude it"
            doubted.append(each.model_copy(update={"why": why}))
        else:
            failing.append(each)
    return failing, doubted
