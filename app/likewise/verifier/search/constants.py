"""The numbers, dates, words and field names that the code and the old harness hold."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from likewise.verifier.search.documents import as_date, as_number
from likewise.verifier.source.source_file import Source, SourceToken
from likewise.verifier.strength.mutations import quoted_text

Role = Literal["key", "compared", "part", "other"]

_NEARBY_LINES = 4
_EQUALITY = ("eq", "ne", "==", "===", "!=", "!==", "<>", "case", "when")
_MEMBERSHIP = re.compile(r"(?i)\bin\s*[(\[{]|\bqw\b|\]\.includes|new Set")
_PARTIAL = re.compile(r"(?i)substr|starts_?with|ends_?with|\blike\b|index|includes|slice|\[\d*:|\bin\b|\bleft\(")
_FIELD = re.compile(r"""([$\w]+)(?:(?:->)?\{['"]?(\w+)['"]?\}|(?:\[|\.get\()['"](\w+)['"]|\??\.(\w+)\b(?!\())""")
_SORTS = re.compile(r"(?i)\b(?:to)?sort(?:ed|_?by)?\s*[({@]|\bsort\s+(?:keys|map|grep|values)\b|\border\s+by\b")
_BISECTS = re.compile(r"(?i)bisect|binary_?search|\bmid(?:dle)?\b|searchsorted")
_DROPS_REPEATS = re.compile(r"(?i)\b(?:\w*set|fromkeys|distinct|uniq\w*)\s*[(<]|\b(?:seen|uniq)\b")
_MOST_NUMBERS = 400


class Word(NamedTuple):
    text: str
    role: Role
    path: str
    line: int


class Mention(NamedTuple):
    """A constant, and the names that stand before it on its line, the nearest first."""

    value: Decimal | str
    names: tuple[str, ...]


class Constants:
    """A harness often translates names, so its words count too. Its numbers do not."""

    def __init__(self, old: Sequence[Source], harness: Sequence[Source], new: Sequence[Source] = ()) -> None:
        # In place, the two sides have the same paths.
        sources = [*old, *(replace(source, path=f"new/{source.path}") for source in new)]
        self._sources = {source.path: source for source in [*harness, *sources]}
        self._numbers: dict[tuple[str, int], list[Decimal]] = defaultdict(list)
        self._lines_of: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._words = [word for source in self._sources.values() for word in _words(source)]
        self._choices = {word.text for word in self._words if word.role in ("key", "compared")}
        self._harness = {source.path for source in harness}
        for source in self._sources.values():
            for token in source.tokens:
                if token.kind == "word":
                    self._lines_of[token.text.lstrip("$@%")].append((source.path, token.line))
                elif source.path not in self._harness and token.kind in ("number", "string"):
                    number = _number_in(token)
                    self._numbers[source.path, token.line] += [] if number is None else [number]
        for word in self._words:
            self._lines_of[word.text].append((word.path, word.line))
        self.numbers = sorted({number for numbers in self._numbers.values() for number in numbers} | {Decimal(1)})
        written = [*(word.text for word in self._words), *map(str, self.numbers)]
        self.dates: list[date] = sorted(set(filter(None, map(as_date, written))))
        self.clauses = [clause for source in sources for clause in _clauses(source)]
        old_paths = {source.path for source in old}
        in_old = {number for (path, _), found in self._numbers.items() if path in old_paths for number in found}
        # What only the port holds is the likeliest place for it to differ, so it comes first.
        self.notable = sorted(self.numbers, key=in_old.__contains__)[:_MOST_NUMBERS]
        self.texts = _distinct(word.text for word in reversed(self._words) if word.path not in self._harness)
        self.sorts = any(_SORTS.search(source.code) for source in sources)
        self.bisects = any(_BISECTS.search(source.code) for source in sources)
        self.drops_repeats = any(_DROPS_REPEATS.search(each.code) for each in sources if each.language != "sql")
        self._names = {name for source in self._sources.values() for name in re.findall(r"\w+", source.code)}
        self.changes_case = any(re.search(r"(?i)\b(?:lc|uc)\b|lower|upper", source.code) for source in sources)

    def numbers_near(self, path: str, line: int) -> list[Decimal]:
        """The numbers on a line, and on the lines that share a rare name with it, such as a limit's definition."""
        found = list(self._numbers.get((path, line), [])) * 2
        for name in re.findall(r"[A-Za-z_]\w*", self._line(path, line)):
            if len(places := self._lines_of.get(name, [])) <= 6:
                found += [number for place in places for number in self._numbers.get(place, [])]
        return found or self.numbers

    def words_for(self, key: str | None, seen: Sequence[str], keys: Collection[str]) -> list[str]:
        """Other values for a text field: those listed beside its real values, or compared with it or its like."""
        anchors = [word for word in self._words if word.text in seen]
        beside = {
            (word.path, word.line + offset, word.role)
            for word in anchors[:200]
            for offset in range(-_NEARBY_LINES, _NEARBY_LINES + 1)
            if word.role != "other" or not offset
        }
        mentions = set(self._lines_of.get(key or "", []))
        fitting = [word for word in self._words if word.text not in keys and _alike(word.text, seen)]
        return _distinct(
            word.text
            for word in fitting
            if (word.path, word.line, word.role) in beside
            or (word.role == "compared" and (word.path, word.line) in mentions)
            or (word.role in ("compared", "key") and word.path not in self._harness and (anchors or _coded(seen)))
        )

    def names(self, key: str) -> bool:
        """Whether the code or the harness holds this word anywhere."""
        return key in self._names

    def is_a_choice(self, value: object) -> bool:
        """Whether the code or the harness names this value as a whole."""
        return isinstance(value, str) and value in self._choices

    def parts(self) -> list[str]:
        """Text that the code looks for inside a value, such as a prefix."""
        return _distinct(word.text for word in self._words if word.role == "part" and word.path not in self._harness)

    def optional_fields(self, present: Collection[str], known: Collection[str]) -> list[str]:
        """Fields that the code reads from the same variable as the fields `present`, and that no real input has."""
        found: list[str] = []
        for source in self._sources.values():
            read: dict[str, list[str]] = defaultdict(list)
            for match in _FIELD.finditer(source.code):
                if not re.match(r"\s*=[^=~>]", source.code[match.end() : match.end() + 4]):
                    read[match[1]].append(match[2] or match[3] or match[4])
            for fields in read.values():
                if 2 * len(set(fields).intersection(present)) >= min(len(present), 3):
                    found += [field for field in fields if field not in known and field != "length"]
        return _distinct(iter(found))

    def guesses(self, key: str, keys: Collection[str]) -> list[Any]:
        """Values for a field that real inputs leave out or null, of the type that the code treats it as."""
        places = self._lines_of.get(key, [])[:20]
        after = "\n".join(self._line(*place).partition(key)[2] for place in places)
        compared = [word.text for word in self._words if word.role == "compared" and (word.path, word.line) in places]
        if re.search(r"""(?m)^\W{0,3}\s*(?:[<>]=?|[-+*/]|[=!]=+\s*\d|(?:,|//|\|\||\?\?|or)\s*\d)""", after):
            return [1]
        if words := [word for word in compared if word not in keys and word != key]:
            return list(words) if re.search(r"""(?m)^\W{0,9}\s*(?:eq|ne|in|[=!]=+)\W""", after) else [True]
        return [True]

    def _line(self, path: str, line: int) -> str:
        return self._sources[path].code_lines[line - 1] if path in self._sources else ""


def _number_in(token: SourceToken) -> Decimal | None:
    """Also `1_000`, `5000L`, `1e6`, `0xFF` and "12.50"."""
    if token.kind == "string":
        return as_number(quoted_text(token))
    text = token.text.replace("_", "")
    try:
        if text[:2].lower() == "0x":
            return as_number(int(text.rstrip("lLn"), 16))
        number = as_number(Decimal(text.rstrip("lLnfFdDmM")))
    except (ValueError, ArithmeticError):
        return None
    if number is None:
        return None
    return Decimal(f"{number:f}")


def _clauses(source: Source) -> Iterator[list[Mention]]:
    """Constants that stand together, on one line or on three in a row, as the parts of one condition do."""
    by_line: dict[int, list[Mention]] = defaultdict(list)
    names: dict[int, list[str]] = defaultdict(list)
    for token in source.tokens:
        text, before = quoted_text(token), names[token.line]
        value: Decimal | str | None = text
        if token.kind == "number":
            value = _number_in(token)
        if value is not None and len(token.text) <= 80:
            by_line[token.line].append(Mention(value, tuple(before[:-5:-1])))
        if token.kind == "word" or text:
            before.append(plain_name(text or token.text))
    for line, mentions in by_line.items():
        yield mentions[:12]
        following = [*by_line.get(line + 1, []), *by_line.get(line + 2, [])]
        if following:
            yield [*mentions, *following][:12]


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """The same for `unit_price`, `unitPrice` and `$unit_price`."""
    return re.sub(r"[\W_]", "", name).lower()


def _words(source: Source) -> Iterator[Word]:
    tokens = source.tokens
    for index, token in enumerate(tokens):
        previous = tokens[index - 1].text.lower()
        following = tokens[index + 1].text if index + 1 < len(tokens) else ""
        is_key = following in ("=>", ":") and previous in ("{", "(", ",")
        line, text = source.code_lines[token.line - 1][:500], quoted_text(token)
        if token.kind == "word" and is_key:
            yield Word(token.text, "key", source.path, token.line)
        elif token.kind == "pattern" or token.text.startswith("qw"):
            role: Role = "part" if token.kind == "pattern" else "compared"
            for part in re.findall(r"(?<![\\\w\[-])[A-Za-z_]\w+", token.text.removeprefix("qw")):
                yield Word(part, role, source.path, token.line)
        elif text and len(text) <= 80:
            equals = previous in _EQUALITY or following in _EQUALITY or (source.language == "sql" and previous == "=")
            compared = equals or _MEMBERSHIP.search(line)
            yield Word(text, "key" if is_key else "compared" if compared else "other", source.path, token.line)
            if _PARTIAL.search(line) and text.strip("%"):
                yield Word(text.strip("%"), "part", source.path, token.line)


def _alike(text: str, seen: Sequence[str]) -> bool:
    """Written like a real value: in the same case, and as long if they are short codes."""
    if as_date(text) or (_coded(seen) and len(text) != len(seen[0])):
        return False
    style = (text.isupper(), text.islower(), text.isdigit())
    return any(
        style == (real.isupper(), real.islower(), real.isdigit()) and (len(text) > 1 or len(real) == 1) for real in seen
    ) and bool(re.fullmatch(r"[\w .-]+", text))


def _coded(seen: Sequence[str]) -> bool:
    return len({len(real) for real in seen}) == 1 and len(seen[0]) <= 3 and not seen[0].islower()


def _distinct(texts: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(texts))[:200]
