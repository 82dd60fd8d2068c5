"""What a person says of an input that search made up, and what follows from it for later searches."""

from collections.abc import Sequence

from likewise.base.values import JsonText, Value
from likewise.compare.evidence import Counterexample


class InputRuling(Value):
    """It holds for every input of the same `kind`."""

    id: str
    input: JsonText
    kind: str
    why: str = ""  # what makes the input unusual; "" for one that failed an attempt
    can_occur: bool
    by: str
    reason: str = ""


def in_force(rulings: Sequence[InputRuling]) -> list[InputRuling]:
    """The latest ruling on each kind. `rulings` has the oldest first."""
    return list({ruling.kind: ruling for ruling in rulings}.values())


def ruled_out(rulings: Sequence[InputRuling]) -> list[InputRuling]:
    return [ruling for ruling in in_force(rulings) if not ruling.can_occur]


def split_found(
    found: Sequence[Counterexample], rulings: Sequence[InputRuling]
) -> tuple[list[Counterexample], list[Counterexample]]:
    """Plausible differences: those that fail the attempt, and those that go to a person as unusual.

    One that is like an input ruled out is never dropped, because its group may also hold inputs that do occur.
    """
    by_kind = {ruling.kind: ruling for ruling in ruled_out(rulings)}
    failing, doubted = [], []
    for each in found:
        ruling = by_kind.get(each.kind)
        if ruling is None:
            failing.append(each)
        else:
            why = f"it differs like {ruling.id}, which {ruling.by} ruled out, but `verify.inputs` does not exclude it"
            doubted.append(each.model_copy(update={"why": why}))
    return failing, doubted
