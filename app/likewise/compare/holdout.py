"""Which cases no coder sees. The choice depends on the inputs alone, so it is the same on every worker."""

import hashlib
from collections.abc import Mapping

from likewise.base.values import JsonText
from likewise.compare.evidence import CaseOrigin

_RANGE = 2**64


def held_out(
    filed: Mapping[str, JsonText], added: Mapping[str, JsonText], origins: Mapping[str, CaseOrigin], share: float
) -> frozenset[str]:
    """`share` of the cases file, and about as much of the cases added to it. Both map id to input.

    Cases with the same input go together, and adding cases moves none of the file's. What a person or live traffic
    brought is never held out, and one case is always left to see.
    """
    if not share:
        return frozenset()

    def ranks(cases: Mapping[str, JsonText]) -> dict[str, int]:
        return {id: _rank(text) for id, text in cases.items() if origins.get(id, "file") in ("file", "generated")}

    of_filed, of_added = ranks(filed), ranks(added)
    distinct = sorted(set(of_filed.values()))
    cutoff = int(share * _RANGE)
    if distinct:
        cutoff = distinct[min(len(distinct) - 1, max(1, round(share * len(distinct))))]
    held = {id for id, rank in of_filed.items() if rank < cutoff}
    held |= {id for id, rank in of_added.items() if rank < min(cutoff, share * _RANGE)}
    if held and len(held) == len(filed) + len(added):
        held.remove(min(held))
    return frozenset(held)


def _rank(text: JsonText) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
