"""The code that a review shows. A page is still worth reading when the repository is out of reach."""

from collections.abc import Callable, Sequence
from functools import cache
from io import BytesIO
from itertools import pairwise

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from likewise.base.errors import LikewiseError
from likewise.base.settings import Settings
from likewise.base.text import clean, decode_source, shorten
from likewise.compare.evidence import Change
from likewise.infra.git.tree import Tree
from likewise.project.plan import Span, TaskPlan
from likewise.reviews.page_parts import Code
from likewise.runs.attempts import Attempt
from likewise.runs.runs import Run
from likewise.spec.claims import Citation
from likewise.verifier.changes.old_code import read_old_code
from likewise.verifier.source.source_file import read_source

MAX_DIFF_CHARS = 1_000_000
_MAX_CODE_CHARS = 8000


def tree_of(settings: Settings, run: Run, commit: str) -> Tree:
    return run.mirror(settings).tree(commit, run.folder)


def diff_text(patch: bytes, encoding: str | None = None) -> str:
    """Each file in its own encoding."""
    lines = BytesIO(patch).readlines()
    bounds = pairwise([0, *_section_starts(lines), len(lines)])
    sections = (decode_source(b"".join(lines[start:end]), encoding)[0] for start, end in bounds)
    return shorten(clean("".join(sections)), MAX_DIFF_CHARS)


def _section_starts(lines: list[bytes]) -> list[int]:
    """Where each file's header and its hunks start. A header holds the path, in UTF-8 whatever the file is in."""
    try:
        files = PatchSet(line.decode("latin-1") for line in lines)
    except UnidiffParseError:
        return []
    starts = []
    for file in files:
        if file.diff_line_no:
            starts.append(file.diff_line_no - 1)
        if file and file[0] and file[0][0].diff_line_no:
            starts.append(file[0][0].diff_line_no - 2)
    return starts


class Repository:
    """Gives up after git's first failure, and keeps why."""

    def __init__(self, settings: Settings, run: Run, task: TaskPlan | None, approved: Sequence[Change]) -> None:
        self._run = run
        self.encoding = run.project.config.encoding
        self._tree = cache(lambda commit: tree_of(settings, run, commit))
        self._old = cache(lambda: self._old_code(task, approved))
        self._lines = cache(lambda path: read_source(self._old(), path, self.encoding).lines)
        self.problem: str | None = None

    def _old_code(self, task: TaskPlan | None, approved: Sequence[Change]) -> Tree:
        """Claims cite it with the intended changes applied."""
        base = self._tree(self._run.base_commit)
        if task is None:
            return base
        return read_old_code(self._run.project, task, base, approved).tree

    def code(self, span: Span, fallback: str = "") -> Code:
        text = self._read(lambda: "\n".join(self._lines(span.path)[span.first - 1 : span.last]))
        return Code(**dict(span), text=shorten(clean(text or fallback), _MAX_CODE_CHARS))

    def cited(self, citations: list[Citation]) -> list[Code]:
        """A quote that code did not find is no citation."""
        found = (each for each in citations if each.lines)
        return [self.code(Span(path=one.path, first=one.lines[0], last=one.lines[-1]), one.quote) for one in found]

    def between_attempts(self, earlier: Attempt, later: Attempt) -> str | None:
        """Only the files that either touched, since other tasks may have landed in between."""

        def diff() -> str:
            before, after = (self._tree(each.parent).apply(each.patch) for each in (earlier, later))
            own = {*earlier.files, *later.files}
            changes = {path: entry for path, entry in before.changes(after).items() if clean(path) in own}
            return diff_text(before.diff(before.with_entries(changes)), self.encoding)

        if earlier.patch == later.patch:
            return ""
        return self._read(diff)

    def since_base(self, commit: str) -> str | None:
        def diff() -> str:
            base = self._tree(self._run.base_commit)
            return diff_text(base.diff(self._tree(commit)), self.encoding)

        return self._read(diff)

    def _read(self, reader: Callable[[], str]) -> str | None:
        if self.problem is None:
            try:
                return reader()
            except (LikewiseError, OSError, KeyError):
                self.problem = "The repository could not be read from here, so some code is missing from this page."
        return None
