"""Repositories as people have them: with submodules, partial, in SHA-256, and under a strict configuration."""

import os
import shutil
from datetime import UTC, datetime

import pytest

from likewise.base.errors import BadInput, Fault
from likewise.base.settings import Settings
from likewise.infra.git import command
from likewise.infra.git.clones import locate, uncommitted
from likewise.infra.git.filters import check_filters
from likewise.infra.git.mirror import Mirror
from tests.support.repos import add_submodule, commit, git, in_lfs, install_hook, make_repo, write_files

WHEN = datetime(2020, 1, 1, tzinfo=UTC)


def mirror_of(tmp_path, repo, *allowed):
    return Mirror.open(Settings(home=tmp_path / "home", repos=list(map(str, allowed))), str(repo))


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in paths
        if ".git" not in path.relative_to(folder).parts
    }


def checked_out(mirror, ref="HEAD", folder=""):
    with mirror.tree(mirror.resolve(ref), folder).checkout("test") as work:
        return files_in(work)


def land(mirror, base, folder=""):
    made = mirror.commit(base, folder, mirror.tree(base, folder).with_files({"new.txt": b"new"}), "Add\n", WHEN)
    assert mirror.push("likewise/r", made, None)


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """`shop` has the submodule `lib`, which has `deep`. Each asks for other conversions of its own files."""
    root = tmp_path_factory.mktemp("hosted")
    deep = make_repo(root / "deep", {"d.txt": "deep\n"})
    rules = "*.sql working-tree-encoding=UTF-16LE\n"
    lib = make_repo(root / "lib", {".gitattributes": rules, "q.sql": "é\n".encode("utf-16-le"), "l.txt": "lib\n"})
    add_submodule(lib, "de ep", deep, "../deep")
    shop = make_repo(root / "shop", {".gitattributes": "*.txt eol=crlf\n", "app/a.txt": "a\r\n"})
    add_submodule(shop, "app/lib", lib, "../lib")
    git(root, "clone", "-q", "--bare", "shop", "shop.git")
    git(root / "shop.git", "remote", "remove", "origin")
    return root


@pytest.mark.parametrize("folder", ["", "app"])
def test_nested_submodules_have_the_bytes_of_gits_own_checkout(hosted, tmp_path, folder):
    expected = files_in(hosted / "shop" / folder)
    assert any(path.endswith("de ep/d.txt") for path in expected)

    assert checked_out(mirror_of(tmp_path, hosted / "shop"), folder=folder) == expected
    assert checked_out(mirror_of(tmp_path, hosted / "shop.git", hosted), folder=folder) == expected


def test_a_clone_of_a_checkout_gets_that_checkouts_submodules(hosted, tmp_path):
    git(tmp_path, "clone", "-q", hosted / "shop", "second")
    assert checked_out(mirror_of(tmp_path, tmp_path / "second")) == files_in(hosted / "shop")


def test_a_submodule_outside_the_allow_list_is_refused_by_name_even_when_it_is_cached(hosted, tmp_path):
    checked_out(mirror_of(tmp_path, hosted / "shop.git", hosted))
    with pytest.raises(BadInput, match=r"submodule app/lib comes from .*/lib, which is not under LIKEWISE_REPOS"):
        checked_out(mirror_of(tmp_path, hosted / "shop.git", hosted / "shop.git"))
    for name in ("shop", "lib"):
        git(tmp_path, "clone", "-q", "--bare", hosted / name, name)
        git(tmp_path / name, "remote", "remove", "origin")
    with pytest.raises(BadInput, match=r"In the submodule app/lib: The submodule de ep comes from"):
        checked_out(mirror_of(tmp_path, tmp_path / "shop", tmp_path / "lib"))


def test_a_submodules_name_cannot_lead_to_another_repository_on_the_machine(tmp_path):
    private = make_repo(tmp_path / "private", {"secret.txt": "s"})
    repo = make_repo(tmp_path / "repo", {".gitmodules": '[submodule "../../../private"]\npath = lib\nurl = ./x\n'})
    (repo / ".git/modules").mkdir()
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{git(private, 'rev-parse', 'HEAD')},lib")
    git(repo, "commit", "-qm", "Link")
    with pytest.raises(BadInput, match="submodule lib"):
        checked_out(mirror_of(tmp_path, repo))

    git(repo, "config", "-f", ".gitmodules", "submodule.../../../private.update", "none")
    git(repo, "commit", "-qm", "Leave it out", ".gitmodules")
    assert list(checked_out(mirror_of(tmp_path, repo))) == [".gitmodules"]


@pytest.mark.parametrize("folder", ["", "app"])
def test_a_commit_keeps_a_submodule_as_a_link_and_takes_no_change_in_it(hosted, tmp_path, folder):
    repo = shutil.copytree(hosted / "shop.git", tmp_path / "shop.git")
    mirror = mirror_of(tmp_path, repo, hosted, tmp_path)
    git(repo, "remote", "add", "origin", str(hosted / "shop.git"))
    base = mirror.resolve("HEAD")
    land(mirror, base, folder)
    assert git(repo, "diff", "--name-only", "main", "likewise/r") == f"{folder}/new.txt".lstrip("/")

    edited = mirror.tree(base, "app").with_files({"lib/l.txt": b"edited"})
    with pytest.raises(BadInput, match=r"lib/l\.txt cannot be committed"):
        mirror.commit(base, "app", edited, "Edit\n", WHEN)
    with pytest.raises(BadInput, match="in the submodule app/lib"):
        mirror.tree(base, "app/lib")


def test_a_submodules_lfs_files_have_their_content(tmp_path):
    lib = make_repo(tmp_path / "lib", in_lfs("rates.csv", "real"))
    shop = make_repo(tmp_path / "shop", {})
    add_submodule(shop, "lib", lib)
    git(tmp_path, "clone", "-q", "--bare", "shop", "shop.git")
    git(tmp_path / "shop.git", "remote", "remove", "origin")
    assert checked_out(mirror_of(tmp_path, tmp_path / "shop.git", lib))["lib/rates.csv"] == b"real"


def test_an_lfs_server_that_a_commit_names_must_be_allowed(tmp_path):
    files = in_lfs("rates.csv", "real") | {".lfsconfig": "[lfs]\nurl = file:///elsewhere/lfs\n"}
    make_repo(tmp_path / "origin", files)
    git(tmp_path, "clone", "-q", "--bare", "origin", "clone.git")
    with pytest.raises(BadInput, match=r"rates\.csv is in Git LFS at file:///elsewhere/lfs.*LIKEWISE_REPOS"):
        checked_out(mirror_of(tmp_path, tmp_path / "clone.git"))


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_is_read_at_any_commit_and_landed_on_after_it_has_moved(tmp_path, left_out):
    origin = make_repo(tmp_path / "origin", {"d/a.txt": "one"})
    commit(origin, {"d/a.txt": "two"})
    commit(origin, {"d/a.txt": "three"})
    for key in ("allowFilter", "allowAnySHA1InWant"):
        git(origin, "config", f"uploadpack.{key}", "true")
    git(tmp_path, "clone", "-q", f"--filter={left_out}", origin.as_uri(), "clone")
    clone = tmp_path / "clone"
    base = commit(clone, {"local.txt": "mine"})
    mirror = mirror_of(tmp_path, clone)

    origin.rename(tmp_path / "away")
    assert checked_out(mirror) == {"d/a.txt": b"three", "local.txt": b"mine"}
    with pytest.raises(Fault, match="partial clone"):
        checked_out(mirror, "HEAD~2")
    (tmp_path / "away").rename(origin)
    assert checked_out(mirror, "HEAD~2") == {"d/a.txt": b"two"}
    commit(clone, {"later.txt": ""})
    git(clone, "remote", "remove", "origin")
    land(mirror, base)
    assert git(clone, "show", "likewise/r:new.txt") == "new"


def test_a_sha256_repository_is_converted_and_landed_on(tmp_path):
    files = {".gitattributes": "*.txt eol=crlf\n", "a.txt": "a\r\n"}
    repo = make_repo(tmp_path / "repo", files, "--object-format=sha256")
    for number, address in enumerate((repo, repo.as_uri())):
        mirror = mirror_of(tmp_path / str(number), address)
        assert checked_out(mirror) == files_in(repo)
    land(mirror, mirror.resolve("main"))
    assert git(repo, "show", "likewise/r:new.txt") == "new"


def test_bare_repositories_work_where_git_uses_only_those_that_are_named(tmp_path, monkeypatch):
    make_repo(tmp_path / "repo", {"a.txt": "a"})
    git(tmp_path, "clone", "-q", "--bare", "repo", "bare.git")
    write_files(tmp_path, {"config": "[safe]\nbareRepository = explicit\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    mirror = mirror_of(tmp_path, tmp_path / "bare.git")
    land(mirror, mirror.resolve("HEAD"))
    assert checked_out(mirror, "likewise/r") == {"a.txt": b"a", "new.txt": b"new"}


def test_a_checkout_of_another_user_is_refused_with_a_cure_that_works(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "their repo", {"a.txt": "a"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(BadInput, match="owned by another user") as raised:
        locate(repo)

    assert os.system(str(raised.value).split("`")[1]) == 0
    assert checked_out(mirror_of(tmp_path, locate(repo)[0])) == {"a.txt": b"a"}


def test_an_old_git_and_a_slow_host_are_each_named(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", {})
    mirror = mirror_of(tmp_path, repo)
    mirror.resolve("HEAD")
    monkeypatch.setattr(command, "_TIMEOUT_S", 0.2)
    with pytest.raises(Fault, match=r"git fetch was stopped after 0\.2 s\. The host or the network is slow") as raised:
        mirror.remote.run("fetch", "--upload-pack=cat >/dev/null #", str(repo), store=mirror.store)
    assert raised.value.passing

    monkeypatch.undo()
    monkeypatch.setenv("PATH", str(install_hook(tmp_path, "git", "echo git version 2.25.1").parent))
    with pytest.raises(Fault, match=r"2\.25\.1, which is too old\. Install git 2\.34"):
        locate(repo)


def test_a_file_that_a_checkout_has_only_through_a_filter_is_refused_and_no_filter_runs(tmp_path):
    repo = make_repo(tmp_path / "repo", {".gitattributes": "*.txt filter=upper\n", "a.txt": "abc"})
    for step in ("smudge", "clean"):
        git(repo, "config", f"filter.upper.{step}", f"touch '{tmp_path}/ran'; cat")
    mirror = mirror_of(tmp_path, repo)
    tree = mirror.tree(mirror.resolve("HEAD"), "")
    check_filters(tree, repo)

    write_files(repo, {"a.txt": "ABC"})
    with pytest.raises(BadInput, match=r"a\.txt only through the git filter `upper`"):
        check_filters(tree, repo)
    with pytest.raises(BadInput, match=r"a\.txt only through the git filter `git-crypt`"):
        check_filters(tree.with_files({".gitattributes": b"*.txt filter=git-crypt\n"}), None)
    assert uncommitted(repo) == ["a.txt"]
    assert not (tmp_path / "ran").exists()
