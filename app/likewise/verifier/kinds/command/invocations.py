"""What search knows about the inputs of a command: all is text, and most text is lines of fields."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from random import Random
from typing import Any

from likewise.base.values import JsonText
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.search.documents import Path, walk, with_value, without
from likewise.verifier.search.oddities import Oddity

_NUMBER = re.compile(r"(?<![\w.:/-])-?\d+(?:\.\d+)?(?![\w.:/-])")
_WORD = re.compile(r"[^\W\d_]+")
_LITERAL = re.compile(r"""["']([^\W\d]\w{0,19})["']""")
_CRASH = re.compile(
    r"Traceback \(most recent|^ +at \S.*:\d+|Exception in thread|Fatal error|Segmentation fault|^libcob: "
    r"|^(?:Illegal (?:division|modulus)|Can't (?:use|call)|Not an? \w+ reference)",
    re.MULTILINE,
)
_EXITS = re.compile(r"(?i)\b(?:exit\w*|return)\b\W{0,4}(\d+)|\b(\d+)\s+to\s+return-code")
_MOST_LINES = 200

_LINES = {"type": "string", "contentMediaType": "text/plain"}
_RUN: dict[str, Any] = {
    "properties": {
        "args": {"title": "Arguments", "items": {"title": "Argument", "type": "string"}},
        "stdin": {"title": "Text fed to the program", **_LINES},
        "files": {"type": "object", "additionalProperties": {"title": "File", **_LINES}},
        "env": {
            "title": "Environment",
            "type": "object",
            "additionalProperties": {"title": "Variable", "type": "string"},
        },
    },
    "required": [],
}


class CommandInputs(InputKnowledge):
    share = 0.6

    def __init__(self, context: InputContext) -> None:
        old = "\n".join(map(context.read, context.source))
        code = "\n".join([old, *context.new_code])
        self._meant_codes = {"0", *(code for pair in _EXITS.findall(old) for code in pair)}
        self._numbers = [Decimal(text) for text in dict.fromkeys(re.findall(r"\b\d{1,9}(?:\.\d{1,6})?\b", code))][:200]
        self._words = list(dict.fromkeys(_LITERAL.findall(code)))[:200]
        steps = [step for case in context.cases for step in _steps(case) if isinstance(step, dict)]
        self._has_steps = any(isinstance(case, dict) and "steps" in case for case in context.cases)
        self._names = {name for step in steps for key in ("files", "env") for name in step.get(key) or ()}
        outlines = [_outline(line) for case in context.cases for _, text in _texts(case) for line in _lines(text)]
        self._outlines = set(outlines)
        # Prose has few separators or numbers, or else about as many outlines as lines.
        with_fields = sum(outline not in ("", "a") for outline in outlines)
        self._has_records = len(self._outlines) <= 12 and with_fields > 0.7 * len(outlines)

    def varies(self, path: Path) -> bool:
        """The generic edits would tear a record's fields apart, and nearly every change to base64 is no base64."""
        if self._has_records and {"stdin", "files"}.intersection(path):
            return False
        return "$bytes" not in path and path[-1:] != ("files",)

    def repaired(self, document: Any) -> Any | None:
        for step in _steps(document):
            if not isinstance(step, dict) or not isinstance(step.get("args", []), list):
                return None
            named = [step.get(key, {}) for key in ("files", "env")]
            if not all(isinstance(each, dict) and each.keys() <= self._names for each in named):
                return None
            words = [*step.get("args", []), *named[1].values()]
            if any(type(word) not in (str, int, Decimal) or "\x00" in str(word) for word in words):
                return None
            if not all(isinstance(content, str | dict) for content in (step.get("stdin", ""), *named[0].values())):
                return None
        return document

    def oddities(self, document: Any, found: list[Oddity]) -> list[Oddity]:
        """Where the cases give records, a line is judged by its fields and not as a part of one long text."""
        outlines = {_outline(line) for _, text in _texts(document) for line in _lines(text)}
        if self._has_records and not outlines <= self._outlines:
            return [*found, Oddity("form", "lines", "a line has other fields than any line of the cases")]
        return found

    def outline(self) -> dict[str, Any]:
        if self._has_steps:
            return {"properties": {"steps": {"items": {"title": "Step", **_RUN}}}}
        return _RUN

    def variations(self, document: Any, answer: JsonText, random: Random) -> Iterator[Any]:
        texts = [(path, text) for path, text in _texts(document) if text]
        if document.get("steps"):
            yield document | {"steps": [*document["steps"], document["steps"][-1]]}
        for path, text in texts:
            lines = _lines(text)
            for changed in (lines[:1], lines + lines[-1:], lines[:1] + lines[:0:-1], []):
                yield with_value(document, path, _joined(changed, text))
        while texts:
            path, text = random.choice(texts)
            lines = _lines(text)
            for _ in range(random.choice((1, 1, 2, 3))):
                lines = self._edited(lines, random)
            yield with_value(document, path, _joined(lines, text))

    def _edited(self, lines: list[str], random: Random) -> list[str]:
        """The first line is often a header, so it is changed least."""
        at = random.randrange(len(lines)) or random.randrange(len(lines))
        chance = random.random()
        if chance < 0.08 and len(lines) > 1:
            return lines[:at] + lines[at + 1 :]
        line = lines[at]
        numbers, words = list(_NUMBER.finditer(line)), list(_WORD.finditer(line))
        if numbers and (chance < 0.7 or not words):
            field = random.choice(numbers)
            line = line[: field.start()] + self._other_number(field[0], random) + line[field.end() :]
        elif words:
            field = random.choice(words)
            line = line[: field.start()] + self._other_word(field[0], lines, random) + line[field.end() :]
        is_added = random.random() < 0.25 and len(lines) < _MOST_LINES
        return [*lines[: at + is_added], line, *lines[at + 1 :]]

    def _other_number(self, text: str, random: Random) -> str:
        value, places = Decimal(text), len(text.partition(".")[2])
        step = Decimal(1).scaleb(-places)
        constant = random.choice(self._numbers or [value]) + random.choice((0, 0, step, -step))
        near = (constant, constant, constant, Decimal(0), -value, value * 10, value + step * random.randint(-50, 50))
        number = random.choice((*near, step * random.randint(1, 999)))
        # A padded number is a field of a fixed width, with no room for a sign.
        if re.match(r"0\d", text):
            return f"{abs(number):0{len(text)}.{places}f}"[-len(text) :]
        return f"{number + 0:.{places}f}"

    def _other_word(self, word: str, lines: Sequence[str], random: Random) -> str:
        beside = random.choice(_WORD.findall(random.choice(lines)) or [word])
        named = random.choice(self._words or [word])
        return random.choice((beside, named, named, word.upper(), word.lower(), word[:-1] + "é", word * 3))

    def simpler(self, document: Any) -> Iterator[Any]:
        for at in range(len(document.get("steps", ()))):
            yield document | {"steps": without(document["steps"], at)}
        for path, text in _texts(document):
            lines = _lines(text)
            for width in dict.fromkeys(filter(None, (len(lines) // 2, len(lines) // 4, 1))):
                for at in range(0, len(lines), width):
                    yield with_value(document, path, _joined(lines[:at] + lines[at + width :], text))

    def crash(self, answer: JsonText) -> str | None:
        fields = json.loads(answer, parse_float=str)
        if "error" in fields:
            crashed = _CRASH.search(fields["error"]["message"]) or "-" in fields["error"]["kind"]
            return fields["error"]["kind"] if crashed else ""
        # Once something is printed stderr is not kept, so a failure counts as meant if the source has its code.
        codes = [str(step.get("exit", 0)) for step in _steps(fields.get("output", {}))]
        return next((f"exit {code}" for code in codes if code not in self._meant_codes), "")


def _steps(document: Any) -> list[Any]:
    if isinstance(document, dict) and isinstance(document.get("steps"), list):
        return list(document["steps"])
    return [document]


def _texts(document: Any) -> Iterator[tuple[Path, str]]:
    for path, value in walk(document):
        if isinstance(value, str) and {"stdin", "files"}.intersection(path) and path[-1] != "$bytes":
            yield path, value


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _joined(lines: Sequence[str], like: str) -> str:
    return "\n".join(lines) + "\n" * (bool(lines) and like.endswith("\n"))


def _outline(line: str) -> str:
    """A line's separators, and which of its fields are numbers."""
    return re.sub(r"[^,;|\t\0]+", "a", _NUMBER.sub("\0", line.strip())).replace("\0", "0")
