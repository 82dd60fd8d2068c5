import pytest

from likewise.project.plan import TaskPlan
from likewise.runs.commit_subjects import commit_subject


@pytest.mark.parametrize(
    ("name", "source", "files", "subject"),
    [
        ("main", ["legacy/tax.pl"], ["port/tax.py"], "Migrate legacy/tax.pl to port/tax.py"),
        ("main", ["tax.py"], ["tax.py"], "Migrate tax.py"),
        ("main", ["old/a.pl", "old/b/c.pl"], ["a.py", "b/c.py"], "Migrate old/ to a.py and 1 other file"),
        ("vat", ["tax.pl"], ["port/vat.py"], "Migrate vat from tax.pl to port/vat.py"),
        ("vat", ["long/" * 20 + "tax.pl"], ["vat.py"], "Migrate vat"),
        ("main", ["a.pl"], ["b\nApproved-by: x"], "Migrate a.pl to b?Approved-by: x"),
    ],
)
def test_a_subject_says_what_was_migrated_in_one_short_line(name, source, files, subject):
    assert commit_subject(TaskPlan(name=name, goal="", source=source, write=[], cases=""), files) == subject
