"""The short cuts that large repositories get give what git gives when it looks at every file."""

import mmap
import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from likewise.infra.git import checkouts, indexes, tree
from likewise.infra.git.command import git, names
from likewise.infra.git.folders import Entry
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import PatchConflict
from tests.support.repos import make_repo

LINES = "".join(f"line {number}\n" for number in range(30))
FILES = {".gitignore": "*.log\n", "a": LINES, "b/a": LINES, "b/b/a": "deep\n", "b.c": "beside\n", "c/新 [x]*": "odd\n"}
PATHS = [*FILES, "a/a", "b", "b/b", "b/c", "b/b/c", "c", "c/a\nb", "d/e/f", "b/x.log", "\udcff"]
FORBIDDEN = [".git", "b/.GIT/config", "git~1/x", ".git. /x", "b/../a", "./a", "b\\.git", "b/.gitmodules"]


@pytest.fixture
def base(tmp_path, request):
    repo = make_repo(tmp_path / "repo", FILES, *getattr(request, "param", ()))
    mirror = Mirror(tmp_path / "cache", str(repo))
    return mirror.tree(mirror.resolve("HEAD"))


@pytest.fixture
def full_looks(monkeypatch):
    """Every tree counts as large. Lists each time that git looked at all of a checkout."""
    looks, restore = [], checkouts.restore
    monkeypatch.setattr(indexes, "LARGE_FILES", 0)
    monkeypatch.setattr(checkouts, "restore", lambda *arguments: looks.append(arguments) or restore(*arguments))
    return looks


def some_changes(dice, base, paths=PATHS):
    blob = base.files()[dice.choice(list(FILES))].blob
    entries = [None, None, Entry("100644", blob), Entry("100755", blob), Entry("120000", blob)]
    entries.append(Entry("160000", "1" * len(blob)))
    chosen = {}
    for path in dice.sample(paths, dice.randint(1, 3)):
        if not any(f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/") for other in chosen):
            chosen[path] = dice.choice(entries)
    return chosen


def by_index(start, changes):
    gone = Entry("0", "0" * len(start.id))
    lines = "".join(f"{' '.join(entry or gone)}\t{path}\0" for path, entry in changes.items())
    with indexes.scratch_index(start.store, start.id) as index:
        index.run("update-index", "-z", "--replace", "--index-info", stdin=os.fsencode(lines))
        return index.written()


def contents(folder):
    found = {}
    for path in folder.rglob("*"):
        what = path.readlink() if path.is_symlink() else path.is_file() and (path.read_bytes(), path.stat().st_nlink)
        found[path.relative_to(folder)] = (what, path.lstat().st_mode & 0o170100)
    return found


@pytest.mark.parametrize("base", [(), ("--object-format=sha256",)], indirect=True)
def test_edits_and_listings_agree_with_git(base):
    dice, now = random.Random(1), base
    for _ in range(60):
        changes = some_changes(dice, base, PATHS + FORBIDDEN)
        before, now = now, now.with_entries(changes)
        assert now.id == by_index(before, changes), changes
        listed = [line.split("\t", 1) for line in names(git("ls-tree", "-r", "-z", now.id, cwd=now.store).stdout)]
        expected = [(path, Entry(*about.split()[::2])) for about, path in listed if " blob " in about]
        assert list(now.files().items()) == expected
    assert not base.without(FILES).files()


def test_patches_merge_and_conflict_as_with_an_index_of_every_file(base, monkeypatch):
    def merged(large_files, start, patch):
        monkeypatch.setattr(indexes, "LARGE_FILES", large_files)
        with suppress(PatchConflict):
            return tree._patched.__wrapped__(start.store, start.id, patch).id

    def variant():
        edit = {"b/a": LINES.replace(f"line {dice.choice([2, 3, 25])}\n", "other\n").encode()}
        changes = {path: e for path, e in some_changes(dice, base).items() if not e or e.mode != "160000"}
        return base.with_files(edit).with_entries(changes)

    dice, outcomes = random.Random(2), []
    for _ in range(40):
        start, patch = variant(), base.diff(variant())
        outcomes.append(merged(0, start, patch))
        assert outcomes[-1] == merged(10**9, start, patch), patch
    assert None in outcomes and len(set(outcomes)) > 10


def write_by_mapping(folder):
    with (folder / "a").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:4] = b"LINE"


PLAIN = ["true", "echo x >> a", "echo x > b/new", "rm b/b/a", "chmod +x b/a", "echo x > b/x.log", "rm a; echo x > a"]
TRICKY = [
    "ln a link; echo x >> link",
    "ln a link; echo x >> link; rm link",
    "ln a link; echo x >> link; rm link; touch link",
    "ln a link; echo x >> link; mv b.c link",
    "mkdir new; ln a new/link; echo x >> new/link; rm -r new",
    "rm b.c; ln a b.c; echo x >> b.c",
    "mv b moved",
    "ln -s a link",
    "mkfifo pipe",
    "touch b/.git",
    "seq 300 | xargs touch",
]


@pytest.mark.parametrize("command", [*PLAIN, write_by_mapping, *TRICKY])
def test_whatever_a_command_does_is_captured_and_undone(base, full_looks, tmp_path, command):
    with base.checkout("test") as folder:
        clean = contents(folder)
        command(folder) if callable(command) else subprocess.run(command, shell=True, cwd=folder, check=True)
        copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("pipe"))
        assert base.capture(folder) == base.capture(copy)
    with base.checkout("test") as folder:
        assert contents(folder) == clean
    assert len(full_looks) == 1 + (command in TRICKY)


def test_one_checkout_follows_many_trees_and_watches_their_new_folders(base, full_looks):
    dice, now = random.Random(3), base
    for turn in range(40):
        now = dice.choice([now, base]).with_entries(some_changes(dice, base))
        with now.checkout("test") as folder, now.checkout(f"fresh{turn}") as fresh:
            assert contents(folder) == contents(fresh)
            places = [path for path in sorted(folder.rglob("*")) if path.is_dir() and not path.is_symlink()]
            (dice.choice([folder, *places]) / "litter").touch()
    assert sum(slot.parent.name == "test" for _, _, slot in full_looks) < 20


def test_a_mount_point_costs_no_look_at_every_file_and_is_not_left_behind(base, full_looks):
    with base.checkout("test") as folder:
        clean = contents(folder)
        checkouts.prepare_mount_point(folder, "b/node_modules")
        (folder / "b/node_modules/litter").touch()
    with base.checkout("test") as folder:
        assert (contents(folder), len(full_looks)) == (clean, 1)


def test_a_checkout_that_another_process_has_used_is_looked_at_whole(base, full_looks):
    with base.checkout("test") as folder:
        clean = contents(folder)
    script = "import sys, pathlib; from likewise.infra.git.tree import Tree\n"
    script += "with Tree(pathlib.Path(sys.argv[1]), sys.argv[2]).checkout('test'): pass"
    subprocess.run([sys.executable, "-c", script, base.store, base.with_files({"a": b"other"}).id], check=True)
    with base.checkout("test") as folder:
        assert (contents(folder), len(full_looks)) == (clean, 2)


def test_with_no_watch_to_be_had_checkouts_are_still_right(base, full_looks, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    for _ in range(2):
        with base.checkout("test") as folder:
            assert (folder / "a").read_text() == LINES
            (folder / "a").write_text("x")
    assert len(full_looks) == 2
