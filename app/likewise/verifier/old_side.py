"""The old side of `likewise verify`: the base commit's code, judged by the working tree's config, harness and cases."""

from dataclasses import dataclass
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.globs import matching
from likewise.infra.git.command import git, names
from likewise.infra.git.lfs import has_content, lfs_object, lfs_pointers
from likewise.infra.git.tree import Tree
from likewise.project.config import Coder, Config
from likewise.project.loading import read_config, read_project
from likewise.project.plan import describe_project, planning_patterns
from likewise.verifier.harness.views import old_patterns, written_patterns


@dataclass(frozen=True)
class OldSide:
    tree: Tree
    shared: list[str]  # changed since the base, and yet the same on both sides
    restored: list[str]  # changed since the base, outside `source` and `write`


def old_side(working: Tree, committed: Tree, name: str, folder: Path) -> OldSide:
    """A new file outside `write` stays, since the harness may need it and the base has no other version."""
    now, then = working.files(), committed.files()
    if name not in now:
        raise BadInput(f"There is no {name} here. Run `likewise init` to write one, or name the folder that has it.")
    config = read_config(working, name)
    pointers = lfs_pointers(committed, committed.changes(working))
    untouched = {path for path, sha256 in pointers.items() if has_content(folder / path, sha256)}
    changed = committed.changes(working).keys() - untouched
    sources = set(matching(old_patterns(config), changed))
    code = sources.union(matching(written_patterns(config), changed))
    judging = _judging(working.with_entries({path: then[path] for path in sources - now.keys()}), config, name, changed)
    planning = set(matching(planning_patterns(config, name), changed))
    others = (changed & then.keys()) - code - judging
    # Only a filter could turn the base's version of these into a checkout's, and none is ever run.
    others -= _filtered(folder, others - pointers.keys())
    reverted = (code - judging) | ((sources & then.keys()) - planning) | others
    tree = working.with_entries({path: then.get(path) for path in reverted})
    # A checkout made without LFS has pointers itself, and then both sides get those.
    in_lfs = (pointers.keys() & reverted) - lfs_pointers(working, pointers).keys()
    tree = tree.with_files({path: _lfs_content(folder, path, pointers[path]) for path in in_lfs})
    shared = changed - reverted - planning - (judging - then.keys())
    return OldSide(tree, sorted(shared), sorted(others))


def _judging(tree: Tree, config: Config, name: str, changed: set[str]) -> set[str]:
    """The protected files. One in `write` that only a setup step, a check or a hook names is each side's own."""
    project, tasks = read_project(tree, name)
    harness_only = config.model_copy(update={"setup": [], "checks": [], "coder": Coder(), "rollout": None})
    always = describe_project(harness_only, name, tasks, tree.files()).protected
    protected = set(matching(project.protected, changed))
    return protected.difference(matching(written_patterns(config), changed)).union(matching(always, changed))


def _filtered(folder: Path, paths: set[str]) -> set[str]:
    listed = "".join(f"{path}\0" for path in paths).encode(errors="surrogateescape")
    fields = names(git("check-attr", "-z", "--stdin", "filter", cwd=folder, stdin=listed, remote=True).stdout)
    settings = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, value in settings if value not in ("unspecified", "unset", "lfs")}


def _lfs_content(folder: Path, path: str, sha256: str) -> bytes:
    stored = lfs_object(folder, sha256)
    if not has_content(stored, sha256):
        raise BadInput(
            f"{path} is in Git LFS, and this clone lacks the base commit's version of it. "
            "Run `git lfs fetch origin BASE`, with the base in place of BASE."
        )
    return stored.read_bytes()
