"""Verify with a search, under what people have said of made-up inputs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from likewise.compare.evidence import Evidence
from likewise.compare.input_rulings import InputRuling, split_found
from likewise.verifier.oracle import Oracle


def finds_as_cases(
    oracle: Oracle,
    searched: Evidence,
    rulings: Sequence[InputRuling],
    task_ids: Collection[str | None],
    without_search: Callable[[Oracle], Evidence],
) -> tuple[Oracle, Evidence]:
    """Judge again, with the finds that no ruling spares as cases. The oracle that is returned has them."""
    failing, doubted = split_found(searched.found, rulings, task_ids)
    oracle = replace(oracle, extra_cases=[*oracle.extra_cases, *(each.case() for each in failing)])
    as_cases = without_search(oracle)
    # A find may differ only after other inputs, or come from a held-out case. It is no less real.
    if as_cases.verdict != "fail" and (failing or searched.held_out_failures):
        as_cases = searched
    of_search = {"search": searched.search, "found": failing, "unusual": [*searched.unusual, *doubted]}
    return oracle, as_cases.model_copy(update=of_search)
