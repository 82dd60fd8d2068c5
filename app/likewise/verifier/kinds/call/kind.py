"""Launch and describe a side of the kind `call`."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Launch
from likewise.project.config_fields import command_words
from likewise.project.sides import CALL_LANGUAGES, SideTable
from likewise.verifier.kinds.call.arguments import CallInputs
from likewise.verifier.kinds.call.compiling import with_compiled_java
from likewise.verifier.kinds.call.error_kinds import error_options
from likewise.verifier.kinds.freezing.preloading import frozen, frozen_php
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.interface import HarnessKind, Site
from likewise.verifier.kinds.shipping import pristine_copy, shipped

_HERE = Path(__file__).parent
# Cases and answers move to descriptors 3 and 4 before the language starts, so nothing that is printed is an answer.
_APART = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 0</dev/null 1>&2', "likewise")
_SEARCH_WITH_DATABASE = 200


class _Runner(NamedTuple):
    interpreter: str
    words: tuple[str, ...]
    writes: str  # what code that may change files has in it
    provides: str
    throws: str  # how to give each family of errors


_RUNNERS = {
    "Python": _Runner(
        "python3",
        (str(_HERE / "python" / "likewise_call.py"),),
        r"open\b|write_(?:text|bytes)|\b(?:shutil|subprocess|tempfile|shelve|dbm|sqlite3|duckdb|FileHandler)\b"
        r"|os\.(?:mk|make|rm|re[mnp]|un|sys|sym|link)|from os import|\.(?:mkdir|touch|unlink|save|to_[cepj]\w+)\(",
        "a function of that module; `Class.method` is called on an instance made with no arguments, unless static",
        "`refused` is ValueError, `not found` is LookupError and `arithmetic` is ArithmeticError",
    ),
    "JavaScript": _Runner(
        "node",
        ("--experimental-vm-modules", "--no-warnings", str(_HERE / "javascript" / "run.cjs")),
        r"""['"](?:node:)?(?:fs|child_process)\b|sqlite""",
        "an export of that CommonJS or ES module, which may be async",
        "`refused` is a thrown Error or RangeError; for any other kind, throw an error whose `name` is that kind",
    ),
    "Perl": _Runner(
        "perl",
        (str(_HERE / "perl" / "run.pl"),),
        r"\b(?:open|sysopen|dbmopen|mkdir|rmdir|unlink|rename|system|qx|tie|File::\w+|Path::\w+|Storable|DBI)\b|`",
        "a sub of that file, called in list context",
        "`refused` is `die` with a text; for any other kind, die with an object blessed into that name",
    ),
    "PHP": _Runner(
        "php",
        ("-d", "display_errors=stderr", "-d", "serialize_precision=-1", str(_HERE / "php" / "run.php")),
        r"\b(?:fopen|file_put_contents|mkdir|rmdir|unlink|rename|copy|touch|tempnam|\w*exec|system|passthru|popen"
        r"|proc_open|SplFileObject|PDO|SQLite3)\b",
        "a function of that file, or `Class::method`",
        "`refused` is InvalidArgumentException, `not found` is OutOfBoundsException, `arithmetic` is ArithmeticError",
    ),
    "Java": _Runner(
        "java",
        (),
        r"\b(?:File(?:s|Writer|OutputStream|Channel)?|RandomAccessFile|ProcessBuilder|PrintWriter)\b|\.exec\(",
        "a method of that file's class: static, or called on an instance made with no arguments",
        "`refused` is IllegalArgumentException, `not found` is NoSuchElementException, "
        "`arithmetic` is ArithmeticException",
    ),
}
_DESCRIPTION = """\
Likewise calls {function} in `{path}`, with `{interpreter}`. That is {provides}. No other harness is needed.
  - An input's `args` are passed by position, and its other keys by the parameters' names (snake_case and camelCase \
match). A function whose one parameter is named by no key gets the whole object. `{{"$decimal": ...}}`, `$date`, \
`$datetime`, `$bytes` and `$set` arrive as the language's own types.
  - The result is compared as JSON: decimals as numbers, dates as ISO text, sets as sorted lists, objects by their \
fields, tables as lists of rows. What is printed is not compared. The clock is frozen.
  - If the call changes its arguments, the answer is `{{"returned" or "raised", "changed_args"}}`.
  - An error is compared by its kind, which is the name of its class. Between two languages the built-in classes have \
common kinds: {throws}. An accident, such as using a null, is a `crash`, and agrees with no refusal.{mapped}"""


class Call(HarnessKind):
    def __init__(self, side: SideTable, task: str) -> None:
        super().__init__(side, task)
        self._path, _, self._function = self.target.partition(":")
        self._language = _language(side)
        self._runner = _RUNNERS[self._language]
        self._interpreter = command_words(side.interpreter or self._runner.interpreter, task=task)
        if side.database:
            self.search_size = _SEARCH_WITH_DATABASE

    def programs(self) -> list[str]:
        return self._interpreter[:1]

    def knowledge(self, context: InputContext) -> InputKnowledge:
        has_args = any(isinstance(case, dict) and isinstance(case.get("args"), list) for case in context.cases)
        return CallInputs(self._function, [context.read(path) for path in context.source if has_args])

    def describe(self) -> str:
        function = f"`{self._function}`"
        if self._function == "*":
            function = "the function that an input's `call` names"
        mapped = ""
        if self.side.errors:
            mapped = f" These classes, or starts of a message, have another kind: {json.dumps(self.side.errors)}."
        facts = self._runner._asdict() | {"interpreter": self._interpreter[0]}
        return _DESCRIPTION.format(function=function, path=self._path, mapped=mapped, **facts)

    @contextmanager
    def launch(self, site: Site) -> Iterator[Launch]:
        launch = replace(site.launch, argv=[*frozen_php(self._interpreter), *self._runner.words])
        if self._language == "Java":
            launch = with_compiled_java(site, self._interpreter, self._path)
        argv = [*_APART, *launch.argv, json.dumps(self._options(site))]
        launch = frozen(replace(launch, argv=argv, visible=[*launch.visible, _HERE]))
        # A connection must not outlive its case. Python's runner sees to that without starting anew.
        restart = self.side.database is not None and self._language != "Python"
        if not restart and not _may_write(site.tree, self._path):
            yield launch
            return
        with pristine_copy(launch) as (launch, folder):
            options = {"argv": launch.argv, "folder": folder, "restart": restart}
            yield shipped(launch, "likewise.verifier.kinds.call.restoring", options)

    def _options(self, site: Site) -> dict[str, object]:
        languages = {self._language, _language(site.other)}
        mixed = len(languages) > 1
        # JavaScript has only instants, and PHP no date without a time and a zone. Neither side is held to more.
        dates = "exact"
        if "JavaScript" in languages:
            dates = "instant"
        elif "PHP" in languages:
            dates = "zoned"
        return {
            "file": self._path,
            "function": self._function,
            "mixed": mixed,
            "dates": dates,
            "reload": self.side.database is not None,
            **error_options(self._language, self.side.errors, mixed=mixed and "" not in languages),
        }


def _language(side: str | SideTable) -> str:
    """That of its runner, or "" for a side of another kind."""
    if isinstance(side, str) or not side.call:
        return ""
    return _language_of(side.call.partition(":")[0])


def _language_of(path: str) -> str:
    return CALL_LANGUAGES.get(PurePosixPath(path).suffix.lower(), "").replace("TypeScript", "JavaScript")


@lru_cache(maxsize=64)
def _may_write(tree: Tree, path: str) -> bool:
    """Restoring the folder for each case costs more than most calls do, so code with no way to write is spared."""
    language, top = _language_of(path), "".join(f"{part}/" for part in PurePosixPath(path).parts[:-1][:1])
    pattern = re.compile(_RUNNERS[language].writes.encode())
    beside = [each for each in tree.files() if each.startswith(top) and _language_of(each) == language]
    return len(beside) > 200 or any(pattern.search(tree.read(each)) for each in beside)
