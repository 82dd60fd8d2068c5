"""Arguments that a function is likely to take: those that tests and the README give it, and guesses from its text."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from likewise.onboarding.functions import Function, Parameter, split_arguments

FALLBACKS = ("number", "text", "list")  # for a value of which the code tells nothing
_MOST_EXAMPLES = 40
_DEEPEST = 3
_TEXT = r"""["']([^"'\\\n]{1,30})["']"""
_DECLARED = {
    "bytes": r"bytes|byte\[\]|Buffer",
    "list": r".*(?:\[\]|\.\.\.)|(?:list|List|Sequence|Iterable|Collection|Array|ReadonlyArray)\b.*",
    "integer": r"int|Integer|long|Long|short|BigInteger",
    "number": r"float|Float|double|Double|number",
    "decimal": r"(?:decimal\.|Big)?Decimal",
    "truth": r"bool|[bB]oolean",
    "letter": r"char|Character",
    "text": r"str|[sS]tring|CharSequence|Literal\[.*|[\"'].*",
    "date": r"(?:datetime\.)?date|LocalDate",
    "moment": r"(?:datetime\.)?datetime|Date|LocalDateTime",
}
# X stands for the value. The first that the function's body shows decides.
_USES = {
    "text": r"X\.(?:strip|lower|upper|split|startswith|endswith|replace|trim|toLowerCase|toUpperCase|charAt|isdigit)"
    r"|X\s*(?:[=!]=+|eq|ne)\s*[\"']|X\s*=~|X (?:not )?in [(\[{][\"']|\b(?:lc|uc|strlen|strto\w+|trim|substr)\(\s*X",
    "date": r"X\.(?:year|month|day|weekday|isoformat|strftime)\b",
    "moment": r"X\.(?:hour|get(?:UTC)?(?:FullYear|Month|Date|Day|Time))\b",
    "list": r"\b(?:sum|sorted|enumerate|count|array_sum)\(X\)"
    r"|X\.(?:map|filter|reduce|forEach|append|push|sort)\(|@\{?X",
    "number": r"X\s*(?:[-*/%]|[<>]=?\s*-?\d|[=!]=+\s*-?\d)|[-*/]\s*X|\b(?:abs|round|range|Math\.\w+)\(X",
}
_NAMES = {
    "truth": r"^(?:is|has|can|with|use)(?:_|[A-Z])|(?i:enabled|flag|active|fragile|express)$",
    "text": r"(?i)name|text|str|word|code|title|label|line|key|email|url|path|country|zone|type|kind|status|^s$",
    "integer": r"(?i)count|qty|quantity|days|year|month|cents|age$|grams|size|index|^(?:n|i|id)$",
    "number": r"(?i)amount|price|rate|total|weight|sum|balance|^[xy]$",
}
_OWN_MEMBERS = ("length", "size")


def literal(text: str) -> Any:
    """A value as Python, JavaScript, PHP, Perl or Java writes it. Raises ValueError."""

    def pythonic(token: re.Match[str]) -> str:
        if token["key"]:
            return f'"{token["key"]}":'
        words = {"true": "True", "false": "False", "null": "None", "undef": "None", "=>": ":"}
        return words.get(token[0], token[0])

    tokens = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?P<key>[A-Za-z_]\w*)\s*(?::|=>)|\w+|=>"""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(re.sub(tokens, pythonic, text[:5000]))
        return json.loads(json.dumps(value, allow_nan=False))
    except (SyntaxError, TypeError, RecursionError):
        raise ValueError(text) from None


def examples(function: Function, texts: Iterable[str]) -> list[list[Any]]:
    """The calls in `texts` whose arguments are all written out."""
    required = sum(parameter.default is None for parameter in function.parameters)
    call = re.compile(rf"(?<![\w$]){re.escape(function.short_name)}\(")
    found: list[list[Any]] = []
    for text in texts:
        for match in call.finditer(text):
            try:
                args = list(map(literal, split_arguments(text[match.end() : match.end() + 2000])))
            except ValueError:
                continue
            fits = required <= len(args) <= len(function.parameters) or not function.parameters
            if fits and args not in found and len(found) < _MOST_EXAMPLES:
                found.append(args)
    return found


@dataclass(frozen=True)
class _Place:
    """A parameter, or a part of one."""

    name: str
    written: str  # a pattern for it in the body
    declared: str = ""
    depth: int = 0


class Guesser:
    def __init__(self, function: Function, code: str, fallback: str) -> None:
        self._function = function
        self._body = function.body.partition(")")[2] or function.body
        self._fallback = fallback
        self._random = Random(function.name)
        self._constants = [int(number) for number in re.findall(r"(?<![\w.])\d{1,9}(?![\w.])", self._body)]
        self._keys = re.findall(r"""[{,(\[]\s*["']?([\w-]{1,20})["']?\s*(?::|=>)\s*[-\d"'(\[{]""", code)

    def calls(self, count: int, shown: list[list[Any]]) -> Iterator[list[Any]]:
        for _ in range(count):
            example = self._random.choice(shown or [[]])
            parameters = list(self._function.parameters)
            while parameters and parameters[-1].default is not None and self._random.random() < 0.3:
                parameters.pop()
            args = []
            for at, parameter in enumerate(parameters):
                # A word may be any word, while other text has a form that only the examples know.
                if at < len(example) and not (isinstance(example[at], int) or _is_word(example[at])):
                    args.append(example[at])
                elif at < len(example):
                    args.append(self._value(_place(parameter, type(example[at]).__name__)))
                elif parameter.default in ("None", "null", "undefined") and not parameter.declared:
                    break
                else:
                    args.append(self._value(_place(parameter, parameter.declared or _type_of(parameter.default))))
            yield args

    def _find(self, pattern: str, place: _Place) -> list[Any]:
        return re.findall(pattern.replace("X", place.written), self._body)

    def _value(self, place: _Place) -> Any:
        declared = re.sub(r"^\?|^Optional\[(.*)\]$| \| (?:None|null|undefined)$", r"\1", place.declared)
        form = next((form for form, pattern in _DECLARED.items() if re.fullmatch(pattern, declared)), None)
        if place.depth < _DEEPEST and form in (None, "list"):
            if item := self._item(place, declared):
                return [self._value(item) for _ in range(self._random.randint(1, 3))]
            if fields := self._fields(place):
                return {field.name: self._value(field) for field in fields}
        return self._scalar(form or self._form_by_use(place), place)

    def _item(self, place: _Place, declared: str) -> _Place | None:
        loops = (
            r"\bfor \(?(?:const |let |var |my |\w+ (?=\w+ :))?\$?(\w+) (?:in |of |: |\(@\{?)X(?![\[.-])",
            r"foreach (?:my \$(\w+) \(@\{?X(?!-))",
            r"foreach ?\(X as (?:\$\w+ => )?\$(\w+)",
            r"X\.(?:map|filter|forEach|some|every|find)\(\(?(\w+)",
            r"X\.reduce\(\(\w+, (\w+)",
        )
        names = [name for loop in loops for name in self._find(loop, place)]
        inner = re.fullmatch(r"(.+)(?:\[\]|\.\.\.)|\w+[\[<](.+)[\]>]", declared)
        if inner and re.fullmatch(_DECLARED["list"], declared):
            name = next(iter(names), "item")
            return _Place(name, _variable(name), inner[1] or inner[2], place.depth + 1)
        if names and not self._find(_USES["text"], place):
            return _Place(names[0], "(?:" + "|".join(map(_variable, names)) + ")", "", place.depth + 1)
        return None

    def _fields(self, place: _Place) -> list[_Place]:
        if place.name.startswith("{"):
            return [_Place(name, _variable(name), "", 1) for name in re.findall(r"[{,]\s*(\w+)", place.name)]
        access = r"""X(?:(?:\[|\.get\()["'](\w+)["']|->\{["']?(\w+)|\??\.(\w+)\b(?!\())"""
        names = dict.fromkeys("".join(groups) for groups in self._find(access, place))
        if self._find(_USES["date"], place):
            return []
        written = r"""(?:\[["']N["']\]|\.get\(["']N["'][^()]*\)|->\{["']?N["']?\}|\??\.N\b)"""
        return [
            _Place(name, place.written + written.replace("N", name), "", place.depth + 1)
            for name in names
            if name not in _OWN_MEMBERS
        ]

    def _form_by_use(self, place: _Place) -> str:
        named = next((form for form, pattern in _NAMES.items() if re.search(pattern, place.name)), None)
        for form, pattern in _USES.items():
            if self._find(pattern, place):
                return "integer" if (form, named) == ("number", "integer") else form
        if self._find(r"\w[\[{]X[\]}]|\.get\(X", place) and named != "integer":
            return "text"
        tests = self._find(
            r"(?m)(?:\b(?:if|and|or|not|unless) \(?!?|&& |\|\| )X(?= ?(?:[:);?]|and|or|else|&&|$))|X \?", place
        )
        if named is None and tests:
            return "truth"
        return named or self._fallback

    def _scalar(self, form: str, place: _Place) -> Any:
        random = self._random
        near = [constant + step for constant in self._constants for step in (0, 1)]
        whole = random.choice([1, 2, 3, 7, 12, 40, 100, 250, 1999, *near])
        day = f"{random.randint(2019, 2025)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
        # Whole numbers stay whole unless the code says otherwise, since search keeps to the forms that cases have.
        has_fractions = place.declared not in ("", "number") or re.search(_NAMES["number"], place.name)
        values = {
            "integer": whole,
            "number": whole + random.choice([0, 0.5, 0.25]) if has_fractions else whole,
            "decimal": {"$decimal": f"{whole}.{random.choice(['00', '50', '99'])}"},
            "truth": random.random() < 0.5,
            "letter": random.choice("aZ7"),
            "date": {"$date": day},
            "moment": {"$datetime": f"{day}T10:30:00"},
            "bytes": {"$bytes": random.choice(["YWJj", "SGVsbG8gd29ybGQ="])},
            "list": random.sample(range(1, 20), random.randint(1, 4)),
        }
        if form == "text":
            return random.choice(self._texts(place, day))
        return values[form]

    def _texts(self, place: _Place, day: str) -> list[str]:
        compared = self._find(rf"X(?:\.\w+\(\))?\s*(?:[=!]=+|eq|ne|\.equals\()\s*{_TEXT}", place)
        for listed in self._find(r"X (?:not )?in [(\[{]([^)\]}]*)", place):
            compared += re.findall(_TEXT, listed)
        if self._find(r"switch ?\(X\)|match X", place):
            compared += re.findall(rf"case {_TEXT}", self._body)
        if self._find(r"[\[{]X[\]}]|\.get\(X|X (?:not )?in \w", place):
            compared += self._keys
        compared += re.findall(_TEXT, place.declared)
        if compared:
            return [*compared, *compared, "other"]
        if re.search(r"(?i)date|day$", place.name):
            return [day]
        if re.search(r"(?i)mail", place.name):
            return ["ann@example.org", "Bob.Lee@example.com"]
        return ["apple", "Hello world", "a-b c", "42", "Box", "The quick brown fox", "city"]


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and value.isalpha() and value.islower()


def _variable(name: str) -> str:
    return rf"(?<![\w.$])\$?{re.escape(name)}\b"


def _place(parameter: Parameter, declared: str) -> _Place:
    return _Place(parameter.name, _variable(parameter.name), declared)


def _type_of(default: str | None) -> str:
    try:
        value = literal(default or "None")
    except ValueError:
        return ""
    if isinstance(value, str):
        return "str"
    if isinstance(value, bool | int | float):
        return type(value).__name__
    return ""
