import json

import pytest

from likewise.compare.comparison import compare_answers
from likewise.project.verify_config import Rule


def compared(old, ties, new, rules=()):
    before = json.dumps({"output": old, "order": {"ties": ties}})
    return compare_answers("c", before, json.dumps({"output": new}), rules)


@pytest.mark.parametrize(
    ("new", "kind"),
    [
        ([1, 2, 3, 4], "exact"),
        ([1, 3, 2, 4], "exact"),
        ([2, 1, 3, 4], "mismatch"),
        ([1, 2, 2, 4], "mismatch"),
        ([1, 3, 2], "mismatch"),
        ([1, 3], "mismatch"),
        ([], "mismatch"),
        ([1, 3, 2, 4, 4], "mismatch"),
        (None, "mismatch"),
    ],
)
def test_only_tied_rows_may_change_places(new, kind):
    assert compared([1, 2, 3, 4], [[1, 3, []]], new).kind == kind


@pytest.mark.parametrize(
    ("new", "kind"), [([1, 8], "exact"), ([1, 9], "mismatch"), ([1, 2, 8], "mismatch"), ([1, 7, 8], "mismatch")]
)
def test_a_row_that_a_limit_cut_off_may_stand_in_for_its_tie(new, kind):
    assert compared([1, 2], [[1, 2, [7, 8]]], new).kind == kind


def test_a_difference_among_tied_rows_names_the_field():
    old, new = [{"id": 1, "n": 5}, {"id": 2, "n": 6}], [{"id": 2, "n": 6}, {"id": 1, "n": 5.5}]
    assert [each.path for each in compared(old, [[0, 2, []]], new).differences] == ["0.n"]
    assert compared(old, [[0, 2, []]], new, [Rule(path="*.n", abs=1)]).kind == "tolerated"


def test_the_new_side_cannot_declare_its_own_rows_tied():
    new = json.dumps({"output": [2, 1], "order": {"ties": [[0, 2, []]]}})
    assert compare_answers("c", json.dumps({"output": [1, 2]}), new, []).kind == "mismatch"
