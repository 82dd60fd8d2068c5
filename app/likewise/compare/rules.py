"""Paths into an answer, and which comparison rules hold at each."""

import re
from collections.abc import Iterator, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import lru_cache

from likewise.base.json_text import Json
from likewise.base.text import clean
from likewise.project.verify_config import Rule

Path = tuple[str | int, ...]  # keys and list positions
Pattern = tuple[str | None, ...]  # None is `*`

_SEGMENT = re.compile(r"\.((?:\\.?|[^.\\])*)", re.DOTALL)
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?")
_ARITHMETIC = Context(prec=1000, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])


def parse_path(text: str) -> Pattern:
    """Split at dots. A backslash makes the next character plain, and a backslash and 0 stand for the empty key."""
    segments = _SEGMENT.findall("." + text) if text else []
    return tuple(map(_parse_segment, segments))


def _parse_segment(segment: str) -> str | None:
    if segment == "*":
        return None
    if segment == r"\0":
        return ""
    return re.sub(r"\\(.)", r"\1", segment, flags=re.DOTALL)


def show_path(path: Path, *, general: bool = False) -> str:
    """As a rule would name it. `general` puts `*` for list positions."""
    return ".".join(_show_step(step, general) for step in path)


def _show_step(step: str | int, general: bool) -> str:
    if isinstance(step, int):
        return "*" if general else str(step)
    return _escaped(step) or r"\0"


def _escaped(key: str) -> str:
    return clean(re.sub(r"([.\\]|^\*$)", r"\\\1", key))


def covers(pattern: Pattern, path: Path) -> bool:
    """Whether `path` is at or below `pattern`."""
    return len(pattern) <= len(path) and all(
        wanted in (None, str(step)) for wanted, step in zip(pattern, path, strict=False)
    )


def is_empty_along(pattern: Pattern, value: Json) -> bool:
    """Whether the path runs into nothing but nulls and empty lists, so that `value` cannot show it to be wrong."""
    if value is None or value == [] or value == {}:
        return True
    if not pattern or not isinstance(value, list | dict):
        return False
    members = value.items() if isinstance(value, dict) else enumerate(value)
    below = [item for step, item in members if pattern[0] in (None, str(step))]
    return bool(below) and all(is_empty_along(pattern[1:], item) for item in below)


def spelled_number(text: str) -> Decimal | None:
    return Decimal(text) if _DECIMAL.fullmatch(text) else None


class Scope:
    """The rules that hold at one place in an answer, and the way to the places below it."""

    def __init__(self, pending: Sequence[tuple[Pattern, Rule]]) -> None:
        self.plain = not pending  # no rule here or below
        self.rules = [rule for rest, rule in pending if not rest]
        self.ignore = any(rule.ignore for rule in self.rules)
        self.unordered = any(rule.unordered for rule in self.rules)
        self.decimal = any(rule.decimal for rule in self.rules)
        tolerances = _most_specific([rule for rule in self.rules if rule.rel is not None or rule.abs is not None])
        self._rel = Decimal(repr(max((rule.rel or 0 for rule in tolerances), default=0)))
        self._abs = Decimal(repr(max((rule.abs or 0 for rule in tolerances), default=0)))
        self.tolerant = bool(self._rel or self._abs)
        self._below = [(rest, rule) for rest, rule in pending if rest]
        self._named = {rest[0] for rest, _ in self._below}
        self._children: dict[str | None, Scope] = {}

    def child(self, step: str | int | None) -> "Scope":
        """None is any item of an unordered list, where positions mean nothing."""
        if self.plain:
            return self
        name = None  # all the steps that no rule names share one child
        if step is not None and str(step) in self._named:
            name = str(step)
        if name not in self._children:
            self._children[name] = Scope([(rest[1:], rule) for rest, rule in self._below if rest[0] in (None, name)])
        return self._children[name]

    def number(self, value: object) -> Decimal | None:
        if isinstance(value, Decimal):
            return value
        if self.decimal and isinstance(value, str):
            return spelled_number(value)
        return None

    def close(self, one: Decimal, other: Decimal) -> bool:
        if one == other or not self.tolerant:
            return one == other
        gap = _ARITHMETIC.subtract(one, other).copy_abs()
        allowed = max(self._abs, _ARITHMETIC.multiply(self._rel, max(one.copy_abs(), other.copy_abs())))
        return gap.is_finite() and 0 < gap <= allowed

    def children(self, value: Json) -> Iterator[tuple["Scope", Json]]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield self.child(key), item
        elif isinstance(value, list):
            for position, item in enumerate(value):
                step = None if self.unordered else position
                yield self.child(step), item

    def rules_met(self, value: Json) -> Iterator[Rule]:
        """The rules that find something of their kind in `value`."""
        for rule in self.rules:
            numeric = rule.decimal or rule.rel is not None or rule.abs is not None
            listed = rule.unordered and isinstance(value, list)
            if rule.ignore or listed or (numeric and self.number(value) is not None):
                yield rule
        if self._below:
            for scope, item in self.children(value):
                yield from scope.rules_met(item)


def _most_specific(rules: list[Rule]) -> list[Rule]:
    wildcards = [parse_path(rule.path).count(None) for rule in rules]
    return [rule for rule, count in zip(rules, wildcards, strict=True) if count == min(wildcards)]


@lru_cache(maxsize=64)
def _scope(rules: tuple[Rule, ...]) -> Scope:
    return Scope([(parse_path(rule.path), rule) for rule in rules])


def scope_of(rules: Sequence[Rule]) -> Scope:
    return _scope(tuple(rules))
