"""Choose the old code that a starter points at."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.text import decode_source
from likewise.project.starters.languages import LANGUAGES, Language, language_of
from likewise.project.starters.starter import Starter

_MOST_FILES = 20_000
_NOT_OLD_CODE = {"node_modules", "venv", "vendor", "dist", "build", "harness", "port", "t", "test", "tests", "docs"}
_NOT_MODULES = ("test_", "setup.", "conftest.", "__", "schema.", ".")


def choose_starter(folder: Path, source: str | None, old: str | None, new: str | None) -> Starter:
    """`source` as given, else the largest file in the commonest language, else a sample."""
    source = _inside(folder, source) if source else _detect(folder, LANGUAGES.get(old or ""))
    old_language: Language | None = LANGUAGES[old or "python"]
    if source and not old:
        old_language = language_of(source)
    if old_language is None:
        raise BadInput(
            f"There is no starter for {source}. Name its language with --old ({', '.join(LANGUAGES)}), "
            "or take any starter and rewrite harness/old.* in the language that you need."
        )
    usual_target = "sql" if old_language.name == "sql" else "python"
    new_language = LANGUAGES[new or usual_target]
    if (old_language.name == "sql") != (new_language.name == "sql"):
        raise BadInput("The SQL starter runs a query on both sides. Leave --new out, then edit harness/new.py.")
    code = decode_source((folder / source).read_bytes())[0] if source else ""
    return Starter(old_language, new_language, source, code)


def _inside(folder: Path, source: str) -> str:
    for path in (folder / source, Path(source)):
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            return path.resolve().relative_to(folder.resolve()).as_posix()
    raise BadInput(f"--source names {source}, which is no file inside {folder}. Give the path of the old code.")


def _detect(folder: Path, wanted: Language | None) -> str | None:
    found = {path: language for path in islice(_files(folder), _MOST_FILES) if (language := language_of(path.name))}
    if found and wanted is None:
        [(wanted, _)] = Counter(found.values()).most_common(1)
    fitting = [path for path, language in found.items() if language == wanted]
    if not fitting:
        return None
    return max(fitting, key=lambda path: path.stat().st_size).relative_to(folder).as_posix()


def _files(folder: Path) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return
    for path in entries:
        if path.is_symlink() or path.name.startswith(_NOT_MODULES) or not path.name.isprintable():
            continue
        if path.is_file():
            yield path
        elif path.name not in _NOT_OLD_CODE:
            yield from _files(path)
