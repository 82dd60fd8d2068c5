"""The repository as a role sees it: no cases files, no secrets, and changes only where the task may write."""

import posixpath
from collections.abc import Iterator, Sequence

from likewise.base.globs import matches
from likewise.base.rewriting import plain_text, rewritten
from likewise.base.text import decode_source
from likewise.coder.secrets import Vault
from likewise.coder.tool import ToolRefused
from likewise.infra.git.folders import LINK_MODE
from likewise.infra.git.tree import Tree
from likewise.project.plan import Project, TaskPlan

MAX_FILE_BYTES = 20 * 2**20
_BATCH_BYTES = 16 * 2**20


class Files:
    def __init__(self, start: Tree, project: Project, task: TaskPlan, vault: Vault) -> None:
        self._start = start
        self._project = project
        self._encoding = project.config.encoding
        self._task = task
        self._vault = vault
        self._changes: dict[str, bytes | None] = {}
        self._shown: dict[str, str] = {}

    @property
    def changed(self) -> list[str]:
        return sorted(self._changes)

    def tree(self) -> Tree:
        gone = [path for path, data in self._changes.items() if data is None]
        return self._start.without(gone).with_files({p: data for p, data in self._changes.items() if data is not None})

    def paths(self, patterns: Sequence[str] | None = None) -> list[str]:
        found = {*self._start.files(), *self._changes}
        return sorted(path for path in found if (patterns is None or matches(patterns, path)) and self.has(path))

    def has(self, path: str) -> bool:
        return self._exists(path) and not matches(self._project.hidden, path)

    def text(self, path: str) -> str:
        """With secrets masked."""
        path = self._readable(path)
        if path not in self._shown:
            self._shown[path] = self._vault.mask(self._plain(path))
        return self._shown[path]

    def unmasked_texts(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The text files among `paths`, read in batches. Nothing from here may reach the model."""
        yield from ((path, self._plain(path)) for path in paths if path in self._changes)
        for path, data in _contents(self._start, [path for path in paths if path not in self._changes]):
            if "\0" not in (text := plain_text(data, self._encoding)):
                yield path, text

    def write(self, path: str, content: str) -> None:
        path = self._writable(path)
        self._store(path, self.unmasked(content.replace("\r\n", "\n"), path))

    def edit(self, path: str, old: str, new: str) -> None:
        path = self._readable(self._writable(path))
        text = self._plain(path)
        old, new = (self.unmasked(part.replace("\r\n", "\n"), path) for part in (old, new))
        at = text.find(old)
        if at < 0:
            raise ToolRefused(
                f"`old` is not in {path}. Copy it exactly, with its indentation and without line numbers."
            )
        if text.find(old, at + 1) >= 0:
            raise ToolRefused(f"`old` is in {path} more than once. Add the lines around it.")
        self._store(path, text[:at] + new + text[at + len(old) :])

    def delete(self, path: str) -> None:
        path = self._readable(self._writable(path))
        self._changes[path] = None
        self._shown.pop(path, None)

    def unmasked(self, text: str, near: str = "") -> str:
        """Put secrets back. A resumed loop does not know its earlier placeholders, so files are scanned for them."""
        if self._vault.unknown(text):
            self._learn([path for path in (near, *self._task.source) if self.has(path)], text)
        if self._vault.unknown(text):
            self._learn(self.paths(), text)
        if unknown := self._vault.unknown(text):
            raise ToolRefused(f"{unknown[0]} stands for no secret in the repository. Copy placeholders exactly.")
        return self._vault.unmask(text)

    def _learn(self, paths: list[str], wanted: str) -> None:
        for _, text in self.unmasked_texts(paths):
            self._vault.mask(text)
            if not self._vault.unknown(wanted):
                return

    def _exists(self, path: str) -> bool:
        if path in self._changes:
            return self._changes[path] is not None
        return path in self._start.files()

    def _bytes(self, path: str) -> bytes:
        if path in self._changes:
            return self._changes[path] or b""
        if self._start.files()[path].mode == LINK_MODE:
            raise ToolRefused(f"{path} is a link to {self._start.read(path).decode(errors='replace')}.")
        return self._start.read(path)

    def _plain(self, path: str) -> str:
        data = self._bytes(path)
        if len(data) > MAX_FILE_BYTES or "\0" in (text := plain_text(data, self._encoding)):
            raise ToolRefused(f"{path} is not text, or is larger than {MAX_FILE_BYTES // 2**20} MB.")
        return text

    def _store(self, path: str, text: str) -> None:
        original = b""
        if self._exists(path):
            original = self._bytes(path)
        try:
            self._changes[path] = rewritten(original, text, self._encoding)
        except UnicodeEncodeError as error:
            _, encoding = decode_source(original, self._encoding)
            letter = error.object[error.start]
            raise ToolRefused(f"{path} is in {encoding}, which has no {letter!r}. Write it as an escape.") from None
        self._shown.pop(path, None)

    def _readable(self, path: str) -> str:
        path = _inside(path)
        if matches(self._project.hidden, path):
            raise ToolRefused(f"{path} holds cases, which you may not read.")
        if not self._exists(path):
            raise ToolRefused(f"There is no file {path}. Use `list` to see what there is.")
        return path

    def _writable(self, path: str) -> str:
        path = _inside(path)
        if not self._project.may_write(self._task, path):
            if matches(self._task.write, path):
                raise ToolRefused(f"{path} is protected, so you may not change it.")
            raise ToolRefused(f"{path} is outside {', '.join(self._task.write)}, so you may not change it.")
        if self._exists(path):
            return path
        # Git would make room by dropping the file or folder in the way, which may be protected.
        for other in (*self._start.files(), *self._changes):
            if (other.startswith(f"{path}/") or path.startswith(f"{other}/")) and self._exists(other):
                raise ToolRefused(f"{path} cannot be a file, since a file and a folder would share a name.")
        return path


def _inside(path: str) -> str:
    normal = posixpath.normpath(path.strip())
    parts = normal.split("/")
    reserved = any(part.lower().rstrip(". ") in ("", ".git", "git~1") or len(part.encode()) > 255 for part in parts)
    if reserved or not normal.isprintable() or "\\" in normal or len(normal) > 1024:
        raise ToolRefused(f"{path[:200]!r} is no path inside the project. Give one like those that `list` shows.")
    return normal


def _contents(tree: Tree, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    """One git process for many files, with a bound on what is held at once."""
    entries = tree.files()
    paths = [path for path in paths if entries[path].mode != LINK_MODE]
    batch: list[str] = []
    held = 0
    for path, size in tree.sizes(paths).items():
        if size <= MAX_FILE_BYTES:
            batch.append(path)
            held += size
        if held > _BATCH_BYTES:
            yield from zip(batch, tree.read_many(batch), strict=True)
            batch, held = [], 0
    yield from zip(batch, tree.read_many(batch), strict=True)
