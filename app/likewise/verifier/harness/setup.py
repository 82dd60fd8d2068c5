"""A checkout with the project's `setup` applied. What a step keeps is cached and mounted read-only."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from likewise.base.errors import Fault
from likewise.base.globs import matches, matching
from likewise.base.masking import masked
from likewise.base.settings import Settings
from likewise.base.text import first_few, shorten
from likewise.base.values import digest
from likewise.infra.git.checkouts import prepare_mount_point
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Launch, Sandbox, Workspace
from likewise.infra.sandbox.toolchains import toolchain_digest
from likewise.project.config import Setup
from likewise.project.config_fields import command_words
from likewise.project.plan import Project
from likewise.verifier.harness.disk import disk_faults
from likewise.verifier.harness.views import files_matching, old_patterns, written_patterns

SETUP_TIMEOUT_S = 1800


class SetupFailed(Fault):
    def __init__(self, step: Setup, what: str, output: str) -> None:
        self.step = step
        self.summary = f"The setup step `{step.run}` {what}"
        self.output = shorten(output.strip(), 4000)
        super().__init__("harness_fault", f"{self.summary}\n{self.output}".strip())


@contextmanager
def prepared(
    project: Project,
    tree: Tree,
    sandbox: Sandbox,
    settings: Settings,
    purpose: str,
    *,
    task: str = "",
    replaced: Mapping[str, bytes] | None = None,
) -> Iterator[Workspace]:
    """`replaced` gives some files other contents. Raises SetupFailed."""
    with disk_faults(), tree.checkout(purpose) as folder:
        for path, content in (replaced or {}).items():
            if tree.checked_out() != tree:
                content = tree.with_files({path: content}).checked_out().read(path)
            _overwrite(folder / path, content)
        yield _Steps(project, tree, sandbox, settings, folder, task, replaced or {}).apply()


def _overwrite(file: Path, content: bytes) -> None:
    if file.is_symlink():
        file.unlink()
    file.write_bytes(content)


class _Steps:
    def __init__(
        self,
        project: Project,
        tree: Tree,
        sandbox: Sandbox,
        settings: Settings,
        folder: Path,
        task: str,
        replaced: Mapping[str, bytes],
    ) -> None:
        self._project = project
        self._tree = tree
        self._sandbox = sandbox
        self._settings = settings
        self._cache = settings.cache / "setup"
        self._folder = folder
        self._task = task
        self._replaced = replaced
        self._mounts: dict[str, Path] = {}

    def apply(self) -> Workspace:
        key = ""
        for step in self._project.config.setup:
            words = command_words(step.run, task=self._task)
            key = digest(key, words, step.keep, step.env, self._inputs(step, words))
            if step.cache_on and step.keep:
                built = self._cached(step, digest(key, self._sandbox.isolated, toolchain_digest())[:32])
                self._mounts |= {name: built / name for name in _kept(step)}
            else:
                self._run(step, self._folder, self._mounts, {"LIKEWISE_TASK": self._task})
        for name, source in self._mounts.items():
            if source.is_dir():
                prepare_mount_point(self._folder, name)
        return Workspace(self._folder, self._mounts)

    def _inputs(self, step: Setup, words: list[str]) -> dict[str, object]:
        files = self._tree.files()
        named = [part.removeprefix("./") for word in words for part in word.split()]
        paths = [*files_matching(self._tree, tuple(step.cache_on)), *filter(files.__contains__, named)]
        return {path: self._replaced.get(path, files[path].blob) for path in paths}

    def _cached(self, step: Setup, key: str) -> Path:
        # It is built where it stays, because a virtual environment made without a sandbox cannot move.
        built, done = self._cache / key / "work", self._cache / key / "done"
        done.parent.mkdir(parents=True, exist_ok=True)
        with (done.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (done.exists() and all((built / name).exists() for name in _kept(step))):
                done.unlink(missing_ok=True)
                try:
                    self._build(step, built)
                except SetupFailed:
                    shutil.rmtree(built, ignore_errors=True)  # the step may have written a credential there
                    raise
            done.touch()
        return built

    def _build(self, step: Setup, built: Path) -> None:
        shutil.rmtree(built, ignore_errors=True)
        shutil.copytree(self._folder, built, symlinks=True)
        hidden = self._hidden_from(step)
        for path in hidden:
            if (built / path).parent.resolve().is_relative_to(built.resolve()):
                (built / path).unlink(missing_ok=True)
        mounts = dict(self._mounts)
        for name in mounts.keys() & _kept(step):  # this step adds to what an earlier one kept
            earlier = mounts.pop(name)
            if earlier.is_dir() and (built / name).resolve() == built.resolve() / name:
                shutil.copytree(earlier, built / name, symlinks=True, dirs_exist_ok=True)
        self._run(step, built, mounts, {}, hidden)
        for name in _kept(step):
            if not (built / name).exists() or (built / name).resolve() != built.resolve() / name:
                raise SetupFailed(step, f"did not make {name}, or made it a link. Correct the step or `keep`.", "")
        _drop_all_but(built, {Path(name).parts[0] for name in _kept(step)})

    def _hidden_from(self, step: Setup) -> list[str]:
        """Files to remove before a cached step. Both sides share its result, so it sees only code in its cache key."""
        config, files = self._project.config, self._tree.files()
        written = [path for path in matching(written_patterns(config), files) if not self._protected(path)]
        code = {*matching(old_patterns(config), files), *written}
        known = self._inputs(step, command_words(step.run, task=self._task))
        return [*(code - known.keys()), *matching(self._project.hidden, files)]

    def _protected(self, path: str) -> bool:
        return matches(self._project.protected, path)

    def _run(
        self, step: Setup, folder: Path, mounts: Mapping[str, Path], env: dict[str, str], hidden: Sequence[str] = ()
    ) -> None:
        passed = self._settings.passed_env(step.env)
        launch = Launch(command_words(step.run, task=self._task), folder, passed | env, network=True, mounts=mounts)
        finished = self._sandbox.run(launch, timeout_s=SETUP_TIMEOUT_S)
        if finished.exit_code == 0:
            return
        output = masked(finished.output, passed.values())
        if finished.exit_code is None:
            raise SetupFailed(step, f"was killed after {SETUP_TIMEOUT_S} s, or for its output.", output)
        hints = _hints(output, hidden, unset=[name for name in step.env if name not in passed])
        raise SetupFailed(step, " ".join([f"failed with exit code {finished.exit_code}.", *hints]), output)


def _hints(output: str, hidden: Sequence[str], unset: Sequence[str]) -> Iterator[str]:
    if unset:
        yield f"Its `env` names {first_few(unset)}, which is not set here."
    if "Read-only file system" in output:
        yield "Only the project's folder can be written: install into it, and name the place under `keep`."
        return
    names = {name for path in map(PurePosixPath, hidden) for name in (*path.parts, path.stem)}
    if not names.isdisjoint(re.findall(r"[\w-]+", output)):
        yield "It is cached, so it sees files of `source` and `write` only if `cache_on` names them."


def _kept(step: Setup) -> list[str]:
    return [os.path.normpath(name) for name in step.keep]


def _drop_all_but(folder: Path, names: set[str]) -> None:
    for entry in folder.iterdir():
        if entry.name in names:
            continue
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink()
