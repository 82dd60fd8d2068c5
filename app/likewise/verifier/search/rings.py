"""Whether a difference on a made-up input is plausible, unusual or none at all, and which group it belongs to."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from likewise.base.text import clean
from likewise.base.values import JsonText
from likewise.compare.answers import read_reply
from likewise.compare.comparison import compare_replies
from likewise.compare.differences import Difference
from likewise.compare.rules import scope_of, show_path, spelled_number
from likewise.verifier.oracle import Oracle
from likewise.verifier.search.documents import SAFE_INTEGER, as_number, walk
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.oddities import extremes
from likewise.verifier.search.refusals import Refusals, outline

# What JavaScript answers where other languages crash.
_NO_VALUE = re.compile(r"NaN|undefined|Infinity|Invalid Date|\[object Object\]")
_PAST_SAFE = re.compile(r"(?<![.\d])\d{16}|\d[eE]\+(?:1[6-9]|[2-9]\d|\d{3})")
_LAST_DIGITS = Decimal("1e-9")
_MOST_ANSWERS_READ = 2000


class Ring(NamedTuple):
    kind: str  # the same for all that differ alike
    why: str = ""  # what makes it unusual; "" for a plausible one


class Rings:
    def __init__(self, oracle: Oracle, domain: Domain, ruled_out: Collection[str], waived: Collection[str]) -> None:
        """`waived` holds the paths, with `*` for list positions, at which a person accepted a difference."""
        self._oracle = oracle
        self._domain = domain
        self._scope = scope_of(oracle.rules)
        self._refusals = Refusals(oracle)
        self._ruled_out = ruled_out
        self._waived = waived

    def differences(self, old: JsonText, new: JsonText) -> Sequence[Difference]:
        return compare_replies(old, new, self._scope)[1]

    def is_fair(self, document: Any, old: JsonText) -> bool:
        """Whether every port has to give the old code's answer to this input."""
        return self.binds(old) and not self._domain.oddities(document)

    def binds(self, old: JsonText) -> bool:
        """Whether an answer is one that the old code means: no fault, no crash, and no number past 2^53."""
        if read_reply(old).kind == "fault" or self._crash(old) or self._is_null_by_accident(old):
            return False
        return not _PAST_SAFE.search(old) or bool(_PAST_SAFE.search(self._real_answers))

    def unless_ruled_out(self, ring: Ring) -> Ring | None:
        if ring.kind in self._ruled_out:
            return None
        return ring

    def ring(self, document: Any, old: JsonText, new: JsonText) -> Ring | None:
        """None where the sides agree, where the input cannot occur, and where both merely fail on it."""
        differences = self.differences(old, new)
        if not differences:
            return None
        before, after = read_reply(old).kind, read_reply(new).kind
        if before == "fault":
            return None
        doubts = [Ring(oddity.kind, oddity.words) for oddity in self._domain.oddities(document)]
        doubts += self._crash(old)
        if doubts and "output" not in (before, after):
            return None
        doubts += self._too_large(document, differences)
        paths = [show_path(each.path, general=True) for each in differences]
        doubt = self._domain.knowledge.doubt(document, old, new, paths)
        if doubt:
            doubts.insert(0, Ring(f"doubt:{doubt}", doubt))
        unwaived = [path for path in paths if path not in self._waived]
        if not unwaived:
            doubts.append(Ring(f"waived:{paths[0]}", "it differs where a person waived a difference in another case"))
        if after != "output" and not doubts and self._is_null_by_accident(old):
            doubts.append(Ring("crash:null", "the old code gives no number, which JSON shows as null"))
        if any(doubt.kind in self._ruled_out for doubt in doubts):
            return None
        if doubts:
            return Ring(clean(doubts[0].kind), clean(doubts[0].why))
        if before == after == "output":
            return Ring(f"differs:{unwaived[0]}")
        return Ring(f"{before}-became-{after}")

    def _crash(self, old: JsonText) -> list[Ring]:
        crash = self._domain.knowledge.crash(old)
        if crash:
            return [Ring(f"crash:{crash}", f"the old code crashes on it ({crash})")]
        if crash is not None:
            return []
        if read_reply(old).kind == "error" and not self._refusals.expected(old):
            return [Ring(f"crash:{outline(old)}", f"the old code crashes on it ({outline(old)})")]
        for word in _NO_VALUE.findall(old):
            if word not in self._real_answers and word not in self._old_code:
                return [Ring(f"crash:{word}", f"the old code answers {word}, as it does in no case")]
        return []

    def _is_null_by_accident(self, old: JsonText) -> bool:
        in_javascript = any(path.endswith((".js", ".mjs", ".cjs", ".ts")) for path in self._oracle.task.source)
        return in_javascript and "null" in old and "null" not in self._real_answers + self._old_code

    def _too_large(self, document: Any, differences: Sequence[Difference]) -> list[Ring]:
        """Past 2^53 most languages lose digits, also where only a step on the way gets there."""
        pairs = [(_number(each.old), _number(each.new)) for each in differences]
        past = [any(number and number.copy_abs() >= SAFE_INTEGER for number in pair) for pair in pairs]
        if all(past) and not _PAST_SAFE.search(self._real_answers):
            return [Ring("huge-answer", "an answer is past 2^53")]
        sorts = [sort for _, sort in extremes(self._domain.shape, document)]
        if "vast" not in sorts and sorts.count("large") < 2:
            return []
        sizes = sorted(abs(number) for _, value in walk(document) if (number := as_number(value)) is not None)
        if len(sizes) > 1 and sizes[-1] * sizes[-2] >= SAFE_INTEGER:
            return [Ring("huge-product", "two of its numbers have a product past 2^53")]
        if all(_differ_in_last_digits(old, new) for old, new in pairs):
            return [Ring("last-digits", "a number is far larger than in any case, and only the last digits differ")]
        return []

    @cached_property
    def _real_answers(self) -> str:
        return "\n".join(text[:2000] for text in islice(self._oracle.baseline.answers.values(), _MOST_ANSWERS_READ))

    @cached_property
    def _old_code(self) -> str:
        return "\n".join(self._oracle.read_source(path).code for path in self._oracle.task.source)


def _number(value: object) -> Decimal | None:
    if isinstance(value, str):
        return spelled_number(value)
    if isinstance(value, Decimal):
        return value
    return None


def _differ_in_last_digits(old: Decimal | None, new: Decimal | None) -> bool:
    if old is None or new is None or old == new or max(old.adjusted(), new.adjusted()) > 300:
        return False
    return abs(old - new) <= _LAST_DIGITS * abs(old)
