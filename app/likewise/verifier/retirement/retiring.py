"""Put a project's frozen answers in place of its old code. Nothing is written until they are seen to pass."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.settings import Settings
from likewise.base.text import counted, first_few, unicode_encoding
from likewise.infra.git.command import git, names
from likewise.project.plan import evidence_folder
from likewise.verifier.retirement.freezing import freeze
from likewise.verifier.retirement.frozen_answers import dump_frozen, frozen_path, kept_source_folder
from likewise.verifier.retirement.references import Reference, references
from likewise.verifier.retirement.retired_tree import RetiredTree
from likewise.verifier.working_tree import Findings, WorkingTree

_RETIRED_LINE = "retired = true  # the old code is deleted, and `likewise verify` uses its frozen answers"


@dataclass(frozen=True)
class Retired:
    answers: dict[str, int]  # how many each new file holds
    deleted: list[str]
    references: list[Reference]


class Retirement:
    def __init__(self, working: WorkingTree, settings: Settings) -> None:
        """Raises BadInput if deleting the old source would lose anything."""
        self._working = working
        self._snapshot = working.snapshot
        self._settings = settings
        self.tasks = working.choose(None)
        self._project = working.oracle(self.tasks[0]).project
        sources = {path for task in self.tasks for path in task.source}
        # A source that some task rewrote in place is the new code.
        rewritten = {path for task in self.tasks for path in sources if self._project.may_write(task, path)}
        self._old_files = sorted((sources - rewritten) & self._snapshot.working.files().keys())
        self._written: dict[str, bytes] = {}
        self._answers: dict[str, int] = {}
        self._refuse_edited_sources()
        self._refuse_ignored_answers()

    def _refuse_edited_sources(self) -> None:
        snapshot = self._snapshot
        edited = sorted(snapshot.committed.changes(snapshot.working).keys() & self._old_files)
        if edited:
            raise BadInput(
                f"The old code differs from {snapshot.base} in {first_few(edited)}. That version was not verified, "
                "and would be deleted. Commit it and verify against that commit, or undo the edit."
            )

    def _refuse_ignored_answers(self) -> None:
        paths = "".join(f"{frozen_path(self._snapshot.config_name, task.name)}\0" for task in self.tasks).encode()
        asked = git("check-ignore", "-z", "--stdin", cwd=self._snapshot.folder, stdin=paths, remote=True, allow=(0, 1))
        if ignored := names(asked.stdout):
            raise BadInput(f"git ignores {first_few(ignored)}, where the answers would go. Change .gitignore.")

    def freeze(self, findings: Findings) -> None:
        """For a task that has just passed."""
        task, name = findings.task, self._snapshot.config_name
        oracle = self._working.oracle(task)
        if oracle.side("old").shapes_both_answers:
            folder = kept_source_folder(name, task.name)
            self._written |= {folder + path: oracle.base.read(path) for path in task.source}
        answers = freeze(oracle, self._snapshot.working, findings)
        path = frozen_path(name, task.name)
        self._written[path] = dump_frozen(answers)
        self._answers[path] = len(answers)

    def afterwards(self) -> RetiredTree:
        """The project as it will be, once each task is frozen."""
        tree, name = self._snapshot.working, self._snapshot.config_name
        written = self._written | {name: _marked_retired(tree.read(name))}
        after = replace(self._snapshot, working=tree.without(self._old_files).with_files(written))
        return RetiredTree(after, self._settings)

    def carry_out(self) -> Retired:
        """The old source goes last, so that an interruption leaves a project that can still be verified."""
        folder, name = self._snapshot.folder.resolve(), self._snapshot.config_name
        found = self._references(folder)
        try:
            for path, content in self._written.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            (folder / name).write_bytes(_marked_retired((folder / name).read_bytes()))
            for path in self._old_files:
                _delete(folder, Path(path))
        except OSError as error:
            raise BadInput(
                f"{error.filename} cannot be changed: {error.strerror}. `git status` shows what was done so far; "
                f"undo that, correct the cause and retire the {counted(len(self.tasks), 'task')} again."
            ) from None
        return Retired(self._answers, self._old_files, found)

    def _references(self, folder: Path) -> list[Reference]:
        top, name = self._snapshot.top.resolve(), self._snapshot.config_name
        place = folder.relative_to(top)
        # These describe the old code on purpose, and nothing that runs depends on what they say of it.
        records = [f"/{name}", f"/{evidence_folder(name)}/", "*.spec.md"]
        skipped = [*self._snapshot.working.match(records), *(each.patch for each in self._project.config.change)]
        return references(top, {str(place / path) for path in self._old_files}, {str(place / path) for path in skipped})


def _marked_retired(config: bytes) -> bytes:
    """With one more line at the top, in the file's own encoding and line ending."""
    encoding = unicode_encoding(config)
    mark = "\ufeff".encode(encoding)
    body = config.removeprefix(mark)
    ending = "\r\n" if "\r\n".encode(encoding) in body else "\n"
    return config.removesuffix(body) + (_RETIRED_LINE + ending).encode(encoding) + body


def _delete(folder: Path, path: Path) -> None:
    (folder / path).unlink()
    with suppress(OSError):  # at the first folder that still holds something
        for parent in path.parents[:-1]:
            (folder / parent).rmdir()
