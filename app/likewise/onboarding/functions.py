"""The public functions of a source file, as far as its text shows them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from likewise.project.sides import CALL_LANGUAGES

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_PARAMETERS = r"\((?P<parameters>(?:[^()]|\([^()]*\)){0,2000})\)"
_PYTHON = re.compile(rf"^(?:async )?def (?P<name>[^\W\d_]\w*)\s*{_PARAMETERS}", re.M)
_PERL = re.compile(r"^sub ([a-zA-Z]\w*)\s*(?:\(([^)]*)\))?\s*\{", re.M)
_PHP = re.compile(rf"^(?P<modifiers>[ \t]*(?:\w+ +)*)function &?(?P<name>[a-zA-Z]\w*)\s*{_PARAMETERS}", re.M)
_JAVA = re.compile(
    rf"^[ \t]*(?P<modifiers>(?:(?:public|static|final|synchronized) +)+)(?P<returns>[\w.<>\[\], ?]+?) +"
    rf"(?P<name>\w+)\s*{_PARAMETERS}[\w\s,.]*\{{",
    re.M,
)
_JAVASCRIPT = re.compile(
    r"^(?P<export>export +(?:default +)?)?(?:"
    r"(?:async +)?function\s*\*?\s*(?P<declared>[a-zA-Z$][\w$]*)"
    r"|(?:(?:const|let|var) +|(?P<assigned>(?:module\.)?exports\.))(?P<bound>[a-zA-Z$][\w$]*) *= *(?:async *)?"
    r"(?:function\s*\*?\s*\w*|(?=\([^;]{0,500}?=>|\w+ *=>))"
    r"|(?P<whole>module\.exports) *= *(?:async *)?(?:function\s*\*?\s*\w*|(?=\(|\w+ *=>))"
    rf")\s*(?:<[^(]*>)?(?:{_PARAMETERS}|(?P<single>\w+) *=>)",
    re.M,
)


@dataclass(frozen=True)
class Parameter:
    name: str
    declared: str = ""  # its type
    default: str | None = None  # as written


@dataclass(frozen=True)
class Function:
    name: str  # as `call` names it
    parameters: tuple[Parameter, ...]
    body: str

    @property
    def short_name(self) -> str:
        return re.split(r"\.|::", self.name)[-1]


def call_language(path: str) -> str | None:
    return CALL_LANGUAGES.get(PurePosixPath(path).suffix.lower())


def public_functions(path: str, code: str) -> list[Function]:
    """Of overloads, the first."""
    reader = _READERS.get(call_language(path) or "")
    found: dict[str, Function] = {}
    for function in reader(code) if reader else ():
        if function.short_name != "main":
            found.setdefault(function.name, function)
    return list(found.values())


def split_arguments(text: str, opening: str = "([{") -> list[str]:
    """At the commas outside brackets and strings, up to the first bracket that closes without having opened."""
    closing = opening.translate(str.maketrans("([{<", ")]}>"))
    parts, depth, start = [], 0, 0
    for token in re.finditer(rf"{_STRING}|=>|[][(){{}}<>,]", text):
        if token[0] in opening:
            depth += 1
        elif token[0] in closing and depth == 0:
            text = text[: token.start()]
            break
        elif token[0] in closing:
            depth -= 1
        elif token[0] == "," and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def _body(code: str, start: int) -> str:
    """Up to the first line that is indented no more than the function's own."""
    head = code[start:].partition("\n")[0]
    indent = len(head) - len(head.lstrip())
    end = re.compile(rf"\n[ \t]{{0,{indent}}}[^\s{{)#]").search(code, start)
    return code[start : end.start() if end else len(code)]


def _name_first(listed: str) -> tuple[Parameter, ...]:
    """As in `grams: int = 5`."""
    parameters = []
    for written in split_arguments(re.sub(r"(?:#|//).*", "", listed), "([{<"):
        if written.startswith(("*", "...")):
            break
        found = re.fullmatch(r"(\{.*?\}|\[.*?\]|[\w$]+)(\?)?\s*(?::\s*(.+?))?\s*(?:=(?!>)\s*(.+))?", written, re.S)
        if found:
            parameters.append(Parameter(found[1], found[3] or "", found[4] or (found[2] and "undefined")))
    return tuple(parameters)


def _type_first(listed: str) -> tuple[Parameter, ...]:
    """As in `int $grams = 5`."""
    forms = (
        re.fullmatch(r"(?:final |@\w+ )*(.*?)&?\$?(\w+)\s*(?:=\s*(.+))?", written, re.S)
        for written in split_arguments(listed, "([{<")
    )
    return tuple(Parameter(found[2], found[1].strip(), found[3]) for found in forms if found)


def _python(code: str) -> Iterator[Function]:
    for found in _PYTHON.finditer(code):
        yield Function(found["name"], _name_first(found["parameters"]), _body(code, found.start()))


def _javascript(code: str) -> Iterator[Function]:
    """A script with no exports at all offers every function."""
    listed = " ".join(re.findall(r"(?:\bexports(?:\.\w+)? *=|^export(?: default)?)\s*(\{[^}]*|[\w$]+)", code, re.M))
    exports_some = bool(re.search(r"\bexports\b|^export ", code, re.M))
    for found in _JAVASCRIPT.finditer(code):
        name = found["declared"] or found["bound"] or "default"
        is_marked = found["export"] or found["assigned"] or found["whole"]
        if is_marked or name in re.findall(r"[\w$]+", listed) or not exports_some:
            parameters = _name_first(found["parameters"] or found["single"] or "")
            yield Function(name, parameters, _body(code, found.start()))


def _perl(code: str) -> Iterator[Function]:
    for found in _PERL.finditer(code):
        body = _body(code, found.start())
        names = re.findall(r"\$(\w+)", found[2] or "") or re.findall(r"my\s+\$(\w+)\s*=\s*shift\b", body)
        if unpacked := re.search(r"my\s*\(([^)]*)\)\s*=\s*@_", body):
            names += re.findall(r"\$(\w+)", unpacked[1])
        if names[:1] not in (["self"], ["class"]):
            yield Function(found[1], tuple(map(Parameter, names)), body)


def _php(code: str) -> Iterator[Function]:
    """Methods of an object count if it can be made without arguments. One that gives the object back does not."""
    needs_arguments = re.search(r"^abstract class|function __construct\s*\([^)=]*\$\w+\s*[,)]", code, re.M)
    namespace = "".join(f"{name}\\" for name in re.findall(r"^namespace +([\w\\]+)", code, re.M)[:1])
    for found in _PHP.finditer(code):
        modifiers, owner, body = found["modifiers"].split(), "", _body(code, found.start())
        classes = re.findall(r"^(?:abstract |final )?class (\w+)", code[: found.start()], re.M)
        if classes and found["modifiers"]:
            is_private = {"private", "protected"}.intersection(modifiers)
            gives_itself = re.search(r"return \$this;|\bnew (?:static|self)\b", body)
            is_callable = "static" in modifiers or (found["parameters"].strip() and not needs_arguments)
            if is_private or gives_itself or not is_callable:
                continue
            owner = f"{classes[-1]}::"
        yield Function(namespace + owner + found["name"], _type_first(found["parameters"]), body)


def _java(code: str) -> Iterator[Function]:
    """Methods of an object count only in a class that has no static one and can be made without arguments."""
    methods = [found for found in _JAVA.finditer(code) if found["returns"] != "void" and found["name"] != "main"]
    chosen = [found for found in methods if "static" in found["modifiers"]]
    named = re.search(r"\bclass (\w+)", code)
    if not chosen and named and "abstract class" not in code:
        constructors = re.findall(rf"^\s*(?:\w+ )?{named[1]}\s*\(([^)]*)\)[\w\s,]*\{{", code, re.M)
        if not constructors or "" in constructors:
            chosen = [found for found in methods if found["parameters"].strip() and found["name"] != "equals"]
    for found in chosen:
        yield Function(found["name"], _type_first(found["parameters"]), _body(code, found.start()))


_READERS: dict[str, Callable[[str], Iterator[Function]]] = {
    "Python": _python,
    "JavaScript": _javascript,
    "TypeScript": _javascript,
    "Perl": _perl,
    "PHP": _php,
    "Java": _java,
}
