import pytest

from likewise.base.text import shorten
from likewise.infra.git.command import git
from likewise.infra.git.folders import Entry
from likewise.reviews.review_code import diff_text
from likewise.web.console.code_view import diff_files
from tests.support.old_code import tree_of


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tree_of(tmp_path_factory.mktemp("diffs"), {"a.py": "x = 1\ny = 2", "run.sh": "ls\n"})


def shown(diff):
    return {
        file.path: [(line.kind, line.number, line.code.striptags()) for line in file.lines] for file in diff_files(diff)
    }


def test_only_a_line_feed_ends_a_line(base):
    diff = diff_text(base.diff(base.with_files({"a.py": b"x = 1\ny = 3\r\n\x0c\nz\rw\n"})))
    assert shown(diff)["a.py"] == [
        ("note", None, "@@ -1,2 +1,4 @@"),
        ("same", 1, "x = 1"),
        ("removed", None, "y = 2"),
        ("note", None, "\\ No newline at end of file"),
        ("added", 2, "y = 3"),
        ("added", 3, "<U+000C>"),
        ("added", 4, "z<U+000D>w"),
    ]


def test_changes_with_no_lines_are_listed(base):
    changed = base.with_entries({"run.sh": Entry("100755", base.files()["run.sh"].blob)})
    assert shown(diff_text(base.diff(changed.with_files({"empty": b"", "logo.png": b"\0\xff"})))) == {
        "empty": [],
        "logo.png": [("note", None, "A binary file, which cannot be shown.")],
        "run.sh": [("note", None, "old mode 100644"), ("note", None, "new mode 100755")],
    }


def test_a_renamed_file_has_its_new_name(base):
    moved = base.with_entries({"run.sh": None, "go.sh": base.files()["run.sh"]})
    lines = shown(diff_text(git("diff-tree", "-p", "-M", base.id, moved.id, cwd=base.store).stdout))["go.sh"]
    assert ("note", None, "rename from run.sh") in lines


@pytest.mark.parametrize("quoted", ["true", "false"])
def test_each_file_keeps_its_name_and_its_own_encoding(base, quoted):
    files = {"月 报.py": "# 满十件打折\n".encode("gbk"), 'é"t.py': "# 送料\n".encode(), "z.py": b"# Geb\xfchr\n"}
    newer = base.with_files(files)
    patch = git("-c", f"core.quotePath={quoted}", "diff-tree", "-p", base.id, newer.id, cwd=base.store).stdout
    assert shown(diff_text(patch)) == {
        "月 报.py": [("added", 1, "# 满十件打折")],
        'é"t.py': [("added", 1, "# 送料")],
        "z.py": [("added", 1, "# Gebühr")],
    }


def test_a_name_that_looks_like_two_hides_no_code(base):
    [lines] = shown(diff_text(base.diff(base.with_files({"plan b/x.py": b"x = 9\n"})))).values()
    assert [code for kind, _, code in lines if kind == "added"] == ["x = 9"]


def test_a_diff_cut_anywhere_shows_the_cut_and_all_the_code_that_is_left(base):
    code = "".join(f"kept_{number}\n" for number in range(20)).encode()
    whole = diff_text(base.diff(base.with_files({"b.py": code, "c.png": bytes(range(99)), "d.py": code})))
    for limit in range(40, len(whole), 7):
        diff = shorten(whole, limit)
        page = " ".join(f"{path} {lines}" for path, lines in shown(diff).items())
        assert (page.count("kept_"), page.count("characters left out")) == (diff.count("kept_"), 1)
