import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from likewise.base.errors import BadInput, Fault
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import PatchConflict
from tests.support.repos import commit, git, make_repo, write_files

WHEN = datetime(2020, 1, 1, tzinfo=UTC)
LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "旧 repo", {"top.txt": "top\n", "sub/a.txt": LINES})


@pytest.fixture
def mirror(repo, tmp_path):
    return Mirror(tmp_path / "cache", str(repo))


def test_any_machine_rebuilds_the_same_commit(repo, tmp_path):
    def build(cache):
        mirror = Mirror(tmp_path / cache, str(repo))
        base = mirror.resolve("main")
        return mirror.commit(base, "sub", mirror.tree(base, "sub").with_files({"新 b.txt": b"b"}), "Add b\n", WHEN)

    assert build("one") == build("two")


def test_push_moves_the_branch_only_from_where_it_was_expected(mirror, repo):
    base = mirror.resolve("HEAD")
    one, other = (
        mirror.commit(base, "sub", mirror.tree(base, "sub").with_files({name: b""}), name, WHEN) for name in "xy"
    )

    assert [mirror.push("likewise/r", made, None) for made in (one, other, one)] == [True, False, True]
    assert git(repo, "ls-tree", "-r", "--name-only", "likewise/r").split() == ["sub/a.txt", "sub/x", "top.txt"]


def test_patches_merge_unless_they_change_the_same_lines(mirror):
    base = mirror.tree(mirror.resolve("HEAD"), "sub")
    first, last, clash = (
        base.with_files({"a.txt": LINES.replace(old, new).encode()})
        for old, new in [("line 1\n", "A\n"), ("line 28", "B"), ("line 1\n", "C\n")]
    )

    assert (
        first.apply(base.diff(last)).read("a.txt") == LINES.replace("line 1\n", "A\n").replace("line 28", "B").encode()
    )
    with pytest.raises(PatchConflict, match=r"a\.txt"):
        first.apply(base.diff(clash))


def test_bytes_survive_whatever_gitattributes_say(mirror, repo):
    legacy = "# 计算\r\nx = 1\r\n".encode("gbk")
    commit(repo, {"old.pl": legacy})
    (repo / ".gitattributes").write_text("* text=auto eol=lf export-ignore\n")
    git(repo, "add", ".gitattributes")
    git(repo, "commit", "-qm", "Attributes")
    base = mirror.tree(mirror.resolve("HEAD"))

    with base.checkout("test") as folder:
        (folder / "old.pl").write_bytes((folder / "old.pl").read_bytes() + b"y = 2\r\n")
        changed = base.capture(folder)
    assert base.apply(base.diff(changed)).read("old.pl") == legacy + b"y = 2\r\n"


def test_reused_folder_keeps_nothing_of_its_last_user(mirror):
    base = mirror.tree(mirror.resolve("HEAD"))
    for litter in ("sub/extra.txt", ".git/config", "sub/.git/stash"):
        with base.checkout("test") as folder:
            (folder / "top.txt").write_text("pot\n")
            (folder / litter).parent.mkdir(exist_ok=True)
            (folder / litter).touch()
        with base.checkout("test") as folder:
            assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*")) == [
                "sub",
                "sub/a.txt",
                "top.txt",
            ]
            assert (folder / "top.txt").read_text() == "top\n"


def test_many_jobs_can_start_on_an_empty_cache_at_once(repo, tmp_path):
    head = git(repo, "rev-parse", "HEAD")

    def read(_):
        with Mirror(tmp_path / "cache", str(repo)).tree(head).checkout("test") as folder:
            return (folder / "top.txt").read_text()

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(read, range(16))) == {"top\n"}


def test_url_is_resolved_by_branch_tag_and_short_hash(repo, tmp_path):
    git(repo, "tag", "-a", "v1", "-m", "One")
    first, second = git(repo, "rev-parse", "HEAD"), commit(repo)
    remote = Mirror(tmp_path / "cache", repo.as_uri())

    assert [remote.resolve(ref) for ref in ("v1", "main", "HEAD", first[:10])] == [first, second, second, first]
    for each in (remote, Mirror(tmp_path / "cache", str(repo))):
        assert [each.branch_named(ref) for ref in ("v1", "main", "HEAD", first)] == [
            None,
            *["refs/heads/main"] * 2,
            None,
        ]
    with pytest.raises(BadInput, match="no commit called 'nope'"):
        remote.resolve("nope")


@pytest.mark.parametrize("wait_s", [0, 1.1])
def test_capture_sees_a_change_that_keeps_a_file_s_size_and_time(tmp_path, wait_s):
    mirror = Mirror(tmp_path / "cache", str(make_repo(tmp_path / "repo", {"a.txt": "one"})))
    base = mirror.tree(mirror.resolve("HEAD"))
    with base.checkout("test") as folder:
        before = (folder / "a.txt").stat()
        (folder / "a.txt").write_text("two")
        os.utime(folder / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
        time.sleep(wait_s)
        assert base.capture(folder).read("a.txt") == b"two"


def test_nothing_is_remembered_of_a_store_that_was_deleted(tmp_path):
    mirror = Mirror(tmp_path / "cache", str(make_repo(tmp_path / "repo", {"a.txt": "one"})))
    head = mirror.resolve("HEAD")
    for _ in range(2):
        with mirror.tree(head).with_files({"b.txt": b"two"}).checkout("test") as folder:
            assert (folder / "b.txt").read_text() == "two"
        shutil.rmtree(tmp_path / "cache")


def test_loose_objects_are_packed_and_stay_readable(tmp_path):
    mirror = Mirror(tmp_path / "cache", str(make_repo(tmp_path / "repo", {"a.txt": "one"})))
    base = mirror.tree(mirror.resolve("HEAD"))
    with base.checkout("test") as folder:
        for number in range(3000):
            (folder / f"{number}.txt").write_text(str(number))
        grown = base.capture(folder)
    mirror.pack_if_due()
    assert list(mirror.store.glob("objects/??/*")) == []
    assert grown.read("2999.txt") == b"2999"


def test_a_file_left_in_a_folder_that_a_later_tree_added_is_cleared(mirror):
    base = mirror.tree(mirror.resolve("HEAD"))
    grown = base.with_files({"sub/new/deep/b.txt": b"b"})
    for tree in (base, base, grown, grown):
        with tree.checkout("test") as folder:
            time.sleep(0.02)
    with grown.checkout("test") as folder:
        (folder / "sub/new/deep/left.txt").touch()
    with grown.checkout("test") as folder:
        assert [path.name for path in (folder / "sub/new/deep").iterdir()] == ["b.txt"]


@pytest.mark.parametrize("folder", ["", "sub"])
def test_a_cache_deleted_right_after_a_fetch_is_a_passing_fault_and_not_a_missing_folder(repo, mirror, folder):
    head, fetch = git(repo, "rev-parse", "HEAD"), mirror._fetch
    mirror._fetch = lambda refspec: (fetch(refspec), shutil.rmtree(mirror.folder))
    with pytest.raises(Fault) as raised:
        mirror.tree(head, folder)
    assert raised.value.passing

    del mirror._fetch
    with pytest.raises(BadInput, match="no folder absent"):
        mirror.tree(head, "absent")


@pytest.mark.parametrize("folder", ["", "sub"])
def test_a_checkout_has_the_bytes_of_gits_own_and_is_captured_as_git_would_add_it(mirror, repo, folder):
    rules = "* text=auto\n*.csv eol=crlf\n*.sql working-tree-encoding=UTF-16LE\n"
    files = {"sub/r.csv": b"a\r\nb\r\n", "sub/q.sql": "é\n".encode("utf-16-le"), "sub/same.csv": b"c\r\n"}
    commit(repo, {".gitattributes": rules, **files})
    base = mirror.tree(mirror.resolve("HEAD"), folder)
    with base.checkout("test") as work:
        sub = work if folder else work / "sub"
        assert {name: (sub / name.removeprefix("sub/")).read_bytes() for name in files} == files
        assert base.capture(work) == base
        edits = {"r.csv": b"a\r\nc\r\n", "q.sql": "ü\n".encode("utf-16-le"), "new.csv": b"d\r\n"}
        write_files(sub, edits)
        captured = base.capture(work)
    write_files(repo / "sub", edits)
    assert captured == mirror.tree(commit(repo), folder)


def test_no_filter_of_the_repository_runs(mirror, repo, tmp_path):
    commit(repo, {".gitattributes": "*.txt filter=mark eol=crlf\n"})
    for step in ("smudge", "clean"):
        git(repo, "config", f"filter.mark.{step}", f"touch '{tmp_path}/ran'; cat")
    base = mirror.tree(mirror.resolve("HEAD"))
    with base.checkout("test") as work:
        (work / "top.txt").write_bytes(b"pot\r\n")
        assert base.capture(work).read("top.txt") == b"pot\n"
    assert not (tmp_path / "ran").exists()
