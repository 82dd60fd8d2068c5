"""Sort a repository's files into its own code and all that only looks like it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from likewise.base.globs import escape, matches, matching
from likewise.base.text import decode_source
from likewise.onboarding.local_project import list_files
from likewise.project.sides import CALL_LANGUAGES

PORT_FOLDER = "port"
LANGUAGES = CALL_LANGUAGES | {
    **dict.fromkeys((".sql", ".pgsql", ".psql"), "SQL"),
    **dict.fromkeys((".cob", ".cbl"), "COBOL"),
    **dict.fromkeys((".sh", ".bash"), "shell"),
    **{".jsx": "JavaScript", ".tsx": "TypeScript", ".vue": "Vue", ".svelte": "Svelte", ".html": "HTML"},
    **{".rb": "Ruby", ".awk": "awk", ".tcl": "Tcl"},
}
_INTERPRETERS = {"python": "Python", "node": "JavaScript", "perl": "Perl", "php": "PHP", "ruby": "Ruby", "sh": "shell"}
_MOST_BYTES = 2**20
_MOST_SQL_BYTES = 32 * 2**20
_BY_PATH = {
    "vendored": re.compile(
        r"(?:^|/)(?:node_modules|bower_components|vendors?|_vendor|third[_-]?party|external|extlib|site-packages|venv)/"
        r"|(?:^|/)(?:jquery|bootstrap[.-]|lodash|underscore|angular[.-]|modernizr|mvnw|gradlew)[^/]*\.js$"
        r"|-\d+\.\d+(?:\.\d+)?\.js$|(?:^|/)(?:mvnw|gradlew)$|^local/lib/"
    ),
    "generated": re.compile(r"(?:^|/)(?:dist|build|target|coverage|generated|blib)/|_pb2(?:_grpc)?\.py$|\.d\.ts$"),
    "minified": re.compile(r"[.-](?:min|bundle)\.js$"),
    "test": re.compile(
        r"(?:^|/)(?:t|xt|tst|tests?|__tests__|__mocks__|specs?|e2e|cypress|fixtures|testdata)/"
        r"|(?:^|/)(?:test[_.-]|tests\.|conftest\.)[^/]*$|[._-](?:test|spec)\.\w+$|Tests?\.(?:java|php)$"
    ),
    "example or docs": re.compile(r"^(?:examples?|demos?|samples?|docs?|benchmarks?)/"),
    "tooling": re.compile(
        r"(?:^|/)(?:\.|(?:setup|noxfile|fabfile)\.py$|(?:Makefile|Build)\.PL$|(?:Gruntfile|gulpfile)\.)"
        r"|\.conf(?:ig)?\.[cm]?[jt]s$|^harness/|(?:^|/)migrations/.*\.py$"
    ),
    "port": re.compile(f"^{PORT_FOLDER}/"),
}
_GENERATED = re.compile(r"(?im)^\W*(?:@generated|.{0,40}\b(?:auto-?generated|generated (?:by|from)\b.*do not edit))")
_SQL_CODE = re.compile(r"(?im)^\s*(?:create|alter)\s|^\s*(?:with|select)\s(?!pg_catalog\.|setval)")


class Survey:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = [path for path in list_files(folder) if path.isprintable() and not (folder / path).is_symlink()]
        self.code: dict[str, str] = {}  # the language of each file of the repository's own code
        self.left_out: dict[str, str] = {}  # the reason for each other file in a programming language
        self._texts: dict[str, str] = {}
        for path in self.files:
            if language := self.language(path):
                if reason := self._reason_to_leave_out(path, language):
                    self.left_out[path] = reason
                else:
                    self.code[path] = language

    def leave_out_port(self, named: str, old_path: str) -> None:
        """`named` is a path or a command. A rewrite in place has the old code's own path."""
        for path in {named, *named.split()}.intersection(self.code) - {old_path}:
            del self.code[path]
            self.left_out[path] = "port"

    def has(self, path: str) -> bool:
        return os.path.isfile(self.folder / path)  # noqa: PTH113  `is_file` raises for a name that is too long

    def text(self, path: str) -> str:
        """The start of it, if it is large and no SQL, where a dump has routines after its data. Empty if unreadable."""
        if path not in self._texts:
            size = _MOST_SQL_BYTES if path.endswith(".sql") else _MOST_BYTES
            text = decode_source(self.start(path, size))[0]
            self._texts[path] = text.lstrip("\ufeff").replace("\r\n", "\n")
        return self._texts[path]

    def start(self, path: str, size: int) -> bytes:
        with suppress(OSError), (self.folder / path).open("rb") as file:
            return file.read(size)
        return b""

    def language(self, path: str) -> str | None:
        suffix = PurePosixPath(path).suffix.lower()
        if suffix:
            return LANGUAGES.get(suffix)
        named = re.match(rb"#!.*?(python|node|perl|php|ruby|sh)[\d.]*(?:\s|$)", self.start(path, 100))
        return _INTERPRETERS[named[1].decode()] if named else None

    def in_language(self, *languages: str) -> list[str]:
        return [path for path, language in self.code.items() if language in languages]

    def nearest(self, path: str, name: str) -> str | None:
        """The file of that name beside `path`, or in the nearest folder above."""
        places = (str(folder / name) for folder in PurePosixPath(path).parents)
        return next(filter(self.has, places), None)

    @cached_property
    def readme(self) -> str:
        return "\n".join(self.text(path) for path in self.files if re.fullmatch(r"(?i)readme(\.\w+)?", path))

    def usage_texts(self) -> Iterator[str]:
        """Where the code is shown in use."""
        yield self.readme
        showing = [path for path, reason in self.left_out.items() if reason in ("test", "example or docs")]
        yield from map(self.text, [*showing, *(path for path in self.files if path.endswith(".t"))][:500])

    def patterns(self, paths: Iterable[str]) -> list[str]:
        """Few patterns that match these files and no others."""
        wanted = set(paths)
        groups: dict[str, list[str]] = {}
        for path in sorted(wanted):
            top, slash, _ = path.partition("/")
            suffix = PurePosixPath(path).suffix
            pattern = f"/{escape(top)}/**/*{suffix}" if slash else f"/*{suffix}"
            groups.setdefault(pattern if suffix else f"/{escape(path)}", []).append(path)
        patterns = []
        for pattern, members in groups.items():
            others = [path for path in matching([pattern], self.files) if path not in wanted]
            if len(others) + 1 < len(members):
                patterns += [pattern, *(f"!/{escape(path)}" for path in others)]
            else:
                patterns += [f"/{escape(path)}" for path in members]
        return patterns

    def summary(self) -> list[str]:
        found = ", ".join(f"{count:,} {name}" for name, count in Counter(self.code.values()).most_common())
        lines = [f"Files of code: {found or 'none'}."]
        if self.left_out:
            reasons = Counter(self.left_out.values()).most_common()
            lines.append(f"Left out: {', '.join(f'{count:,} {reason}' for reason, count in reasons)}.")
        return lines

    @cached_property
    def _marked(self) -> dict[str, list[str]]:
        """What the repository itself tells GitHub not to count."""
        attributes = self.text(".gitattributes")
        return {
            reason: re.findall(rf"(?m)^([^#\s]\S*)\s.*(?<!-)linguist-{reason}(?!=false)", attributes)
            for reason in ("vendored", "generated")
        }

    def _reason_to_leave_out(self, path: str, language: str) -> str | None:
        for reason, pattern in _BY_PATH.items():
            if pattern.search(path):
                return reason
        for reason, patterns in self._marked.items():
            if patterns and matches(patterns, path):
                return reason
        text = self.text(path)
        if language == "SQL":
            return None if _SQL_CODE.search(text) else "data"
        if _GENERATED.search(text[:1000]):
            return "generated"
        if len(text) > 300 * (text.count("\n") + 1) + 1000:
            return "minified"
        if language == "JavaScript" and re.match(r"/\*!|/\*\*?\s+\*? ?@license", text):
            return "vendored"
        return None
