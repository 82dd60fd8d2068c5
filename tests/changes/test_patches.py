import random

import pytest

from likewise.base.errors import BadInput
from likewise.compare.evidence import Change
from likewise.project.loading import load_project
from likewise.project.plan import Span
from likewise.verifier.changes.old_code import OldCode
from likewise.verifier.changes.unified_diff import apply_hunks, parse_diff, write_diff
from tests.support.engine import project
from tests.support.old_code import tree_of
from tests.support.repos import git, make_repo

BEFORE = "-- Gebühr\nselect 1,\n\n       2\nfrom t\n"
AFTER = "-- Gebühr, flach\nselect 1,\n\n       3\nfrom t\n"
HUNK = "@@ -1,5 +1,5 @@\n--- Gebühr\n+-- Gebühr, flach\n select 1,\n \n-       2\n+       3\n from t\n"
PATH = "legacy/fee.sql"


def diff(old=f"a/{PATH}", new=f"b/{PATH}", hunk=HUNK):
    return f"--- {old}\n+++ {new}\n{hunk}"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    files = project(files={PATH: BEFORE}, source=["legacy/*"])
    tree = tree_of(tmp_path_factory.mktemp("old"), files)
    return OldCode(load_project(tree, "likewise.toml")[0], tree)


def patched(old, text):
    return old.plus(Change(name="flat", why="Agreed", diff=text))


SAVED = {
    "git": f"diff --git a/{PATH} b/{PATH}\nindex 1..2 100644\n{diff()}",
    "no prefix": diff(PATH, PATH),
    "diff -u": diff(f"{PATH}.orig\t2026-01-02 10:00:00", f"./{PATH}\t2026-01-02 10:00:01"),
    "against a copy": diff(PATH, f"{PATH}.new"),
    "from above": diff(f"a/billing/{PATH}", f"b/billing/{PATH}"),
    "from below": diff("a/fee.sql", "b/fee.sql"),
    "backslashes": diff("legacy\\fee.sql", "legacy\\fee.sql"),
    "mail": f"From 1 Mon\nSubject: Flat\n\n- a point\n---\n {PATH} | 4\n\n{diff()}-- \n2.39.5\n\n",
    "trimmed": diff().replace("\n \n", "\n\n").rstrip(),
    "wrong numbers": diff().replace("-1,5 +1,5", "-40,2 +40,9"),
    "CRLF and BOM": "\ufeff" + diff().replace("\n", "\r\n"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_patch_applies_however_it_was_saved(old, saved):
    changed = patched(old, SAVED[saved])
    assert changed.tree.read(PATH).decode() == AFTER
    assert changed.changes[0].diff == write_diff(PATH, BEFORE, AFTER)


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("cp1252", "\r\n")])
def test_a_patched_file_keeps_its_encoding_and_line_ends(old, encoding, ending):
    tree = old.original.with_files({PATH: BEFORE.replace("\n", ending).encode(encoding)})
    assert patched(OldCode(old.project, tree), diff()).tree.read(PATH) == AFTER.replace("\n", ending).encode(encoding)


REFUSED = {
    "not a unified diff": "40 kg costs 3000",
    "expects '       7'": diff().replace("-       2", "-       7"),
    "no file legacy/tax.sql": diff("a/legacy/tax.sql", "b/legacy/tax.sql"),
    "changes harness/run.py, and may change only": diff("a/harness/run.py", "b/harness/run.py"),
    "changes cases/main.jsonl, and may change only": diff("cases/main.jsonl", "cases/main.jsonl"),
    "changes b/port/main.py, and may change only": diff("/dev/null", "b/port/main.py", "@@ -0,0 +1 @@\n+x\n"),
    "deletes a/legacy/fee.sql": diff(new="/dev/null"),
    "line 6 starts with neither": diff().replace(" select", "select"),
    "renames": f"diff --git a/x b/y\nrename from x\nrename to y\n{diff()}",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_patch_that_cannot_apply_is_refused_by_name(old, cause):
    with pytest.raises(BadInput, match="`flat` does not apply") as refusal:
        patched(old, REFUSED[cause])
    assert cause in str(refusal.value)


def test_a_change_may_add_a_file_to_the_old_code(old):
    added = patched(old, diff("/dev/null", "b/legacy/rates.py", "@@ -0,0 +1 @@\n+FLAT = 3000\n"))
    assert added.tree.read("legacy/rates.py") == b"FLAT = 3000\n"


def test_planned_lines_follow_the_code_that_a_change_moves(old):
    changed = patched(old, diff(hunk="@@ -2 +2,3 @@\n select 1,\n+  4,\n+  5,\n"))
    [task] = load_project(old.original, "likewise.toml")[1]
    planned = task.model_copy(update={"lines": [Span(path=PATH, first=1, last=2), Span(path=PATH, first=3, last=5)]})
    assert [(span.first, span.last) for span in changed.placed(planned).lines] == [(1, 4), (5, 7)]


def test_whatever_git_prints_gives_back_the_edited_file(tmp_path):
    chance, words = random.Random(1), ["", " ", "x", "}", "-- a", "++ b", "@@ c", "\\d", "- ", "diff e", "é"]
    before = {f"é {number}": chance.choices(words, k=chance.randrange(1, 40)) for number in range(150)}
    after = {name: [word for word in lines if chance.random() < 0.9] for name, lines in before.items()}
    for lines in after.values():
        for _ in range(3):
            lines.insert(chance.randrange(len(lines) + 1), chance.choice(words))
    repo = make_repo(tmp_path, {name: "\n".join(lines) + "\n" for name, lines in before.items()})
    for name, lines in after.items():
        (repo / name).write_text("\n".join(lines) + "\n")
    for context in ("-U3", "-U0"):
        git(repo, "diff", context, "--output=../printed")
        files = parse_diff((repo.parent / "printed").read_text())
        assert len(files) > 140
        for file in files:
            name = file.new_name.removeprefix("b/")
            assert apply_hunks("\n".join(before[name]) + "\n", file.hunks) == "\n".join(after[name]) + "\n"
