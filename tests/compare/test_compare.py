import copy
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_DEPTH, dump_json, parse_json, surely_same
from likewise.compare.answers import fault_text
from likewise.compare.comparison import canonical_json, compare_answers
from likewise.compare.evidence import Waiver
from likewise.compare.rules import parse_path, show_path
from likewise.project.verify_config import Rule

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
leaves = st.none() | st.booleans() | st.integers(-2, 2) | st.integers() | st.text(max_size=3)
leaves |= st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(["1", "1.0", "0"])
keys = st.sampled_from(["a", "b", "a.b", "*", "", "0"])
values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner), max_leaves=10)
effects = st.sampled_from([{"unordered": True}, {"decimal": True}, {"abs": 1.0}, {"rel": 0.5}, {"ignore": True}])
paths = st.sampled_from(["", "*", "a", "*.*", "a.*", "*.b", "0"])
rule_sets = st.lists(st.builds(lambda path, effect: Rule(path=path, **effect), paths, effects), max_size=4)
ALL_UNORDERED = [Rule(path=".".join("*" * depth), unordered=True) for depth in range(25)]


def compare(old, new, *rules, waivers=()):
    """`old` and `new` are JSON texts of outputs."""
    rules = [rule if isinstance(rule, Rule) else Rule(**rule) for rule in rules]
    return compare_answers("c", f'{{"output":{old}}}', f'{{"output":{new}}}', rules, waivers)


def leaf_paths(value, path=()):
    steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [found for step in steps for found in leaf_paths(value[step], (*path, step))] or [path]


def with_leaf(value, path, leaf):
    holder = {"root": copy.deepcopy(value)}
    *way, last = ("root", *path)
    node = holder
    for step in way:
        node = node[step]
    before, node[last] = node[last], leaf
    return holder["root"], before


def shuffled(value, random):
    if isinstance(value, dict):
        return {key: shuffled(value[key], random) for key in random.sample(list(value), len(value))}
    return [shuffled(item, random) for item in random.sample(value, len(value))] if isinstance(value, list) else value


@seeded
@given(values, rule_sets)
def test_a_value_equals_itself(value, rules):
    assert compare(json.dumps(value), json.dumps(value, indent=1, sort_keys=True), *rules).kind in ("exact", "empty")


@seeded
@given(values, rule_sets, st.data())
def test_agreement_is_symmetric(value, rules, data):
    other, _ = with_leaf(value, data.draw(st.sampled_from(leaf_paths(value))), data.draw(values))
    one, two = json.dumps(value), json.dumps(shuffled(other, data.draw(st.randoms())))
    assert (compare(one, two, *rules).kind == "mismatch") == (compare(two, one, *rules).kind == "mismatch")


@seeded
@given(values, rule_sets, st.randoms())
def test_order_does_not_matter_where_unordered(value, rules, random):
    assert compare(json.dumps(value), json.dumps(shuffled(value, random)), *ALL_UNORDERED, *rules).kind != "mismatch"


@seeded
@given(values, st.data())
def test_any_single_changed_leaf_is_found(value, data):
    path = data.draw(st.sampled_from(leaf_paths(value)))
    _, before = with_leaf(value, path, None)
    leaf = data.draw(leaves.filter(lambda new: new != before or isinstance(new, bool) != isinstance(before, bool)))
    changed, _ = with_leaf(value, path, leaf)
    old, new = json.dumps(value), json.dumps(changed)
    assert [each.path for each in compare(old, new).differences] == [show_path(path)]
    assert not surely_same(old, new)
    assert compare(old, json.dumps(shuffled(changed, data.draw(st.randoms()))), *ALL_UNORDERED).kind == "mismatch"


@seeded
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), max_size=5))
def test_unordered_rows_under_a_tolerance_agree_exactly_when_some_pairing_does(rows):
    old, new = [row[:2] for row in rows], [row[2:] for row in rows]
    possible = any(
        all(abs(a - c) <= 1 and abs(b - d) <= 1 for (a, b), (c, d) in zip(old, order, strict=True))
        for order in itertools.permutations(new)
    )
    found = compare(json.dumps(old), json.dumps(new), {"path": "", "unordered": True}, {"path": "*.*", "abs": 1})
    assert (found.kind != "mismatch") == possible


@seeded
@given(st.lists(st.text(st.characters(exclude_characters="\x00", exclude_categories=["Cs"]), max_size=4) | keys))
def test_a_shown_path_names_the_same_place_in_a_rule(steps):
    assert parse_path(show_path(tuple(steps))) == tuple(steps)


def test_true_one_text_null_empty_and_absent_all_differ():
    texts = [f'{{"a":{value}}}' for value in ("true", "1", '"1"', "null", '""', "false", "0", "[]", "{}")] + ["{}"]
    for old, new in itertools.permutations(texts, 2):
        assert compare(old, new).kind == "mismatch"
        assert compare(f"[{old}]", f"[{new}]", *ALL_UNORDERED).kind == "mismatch"
        assert not surely_same(old, new)


@pytest.mark.parametrize(
    ("old", "new", "rules", "kind"),
    [
        ("1", "1.0", [], "exact"),
        ("100", "1e2", [], "exact"),
        ("9007199254740993", "9007199254740992", [], "mismatch"),
        ("0.10000000000000000000000000000000001", "0.1", [], "mismatch"),
        pytest.param("1" * 5000, "1" * 4999 + "2", [], "mismatch", id="5000 digits"),
        ('"1.50"', "1.5", [], "mismatch"),
        ('"1.50"', "1.5", [{"path": "", "decimal": True}], "tolerated"),
        ('"1.50"', '"1.51"', [{"path": "", "decimal": True}], "mismatch"),
        ('"1_0"', '"10"', [{"path": "", "decimal": True}], "mismatch"),
        ("true", "1", [{"path": "", "decimal": True, "abs": 5}], "mismatch"),
        ("null", "0", [{"path": "", "decimal": True, "abs": 5}], "mismatch"),
        ("1000", "1006", [{"path": "", "rel": 1e-9}], "mismatch"),
        ("1.0", "1.1", [{"path": "", "abs": 0.1}], "tolerated"),
        ("1e999999999999999999", "-1e999999999999999999", [{"path": "", "rel": 0.1}], "mismatch"),
        ('{"a":1,"b":1}', '{"a":1,"b":2}', [{"path": "*", "abs": 5}, {"path": "b", "abs": 0}], "mismatch"),
        ("[1,1,2]", "[1,2,2]", [{"path": "", "unordered": True}], "mismatch"),
        ("[[1,2]]", "[[2,1]]", [{"path": "", "unordered": True}], "mismatch"),
        ('{"t":"x","n":1}', '{"n":1}', [{"path": "t", "ignore": True}], "tolerated"),
        ('{"t":"x","rows":[]}', '{"t":"y","rows":[]}', [{"path": "t", "ignore": True}], "empty"),
        ('{"rows":[{"n":null}]}', '{"rows":[{"n":null}]}', [], "empty"),
    ],
)
def test_rules_ease_only_what_they_name(old, new, rules, kind):
    assert compare(old, new, *rules).kind == kind


def test_a_wrong_field_of_an_unordered_row_is_named():
    old, new = '[{"k":1,"v":5},{"k":2,"v":6},{"k":3,"v":7}]', '[{"k":3,"v":9},{"k":2,"v":6},{"k":1,"v":8}]'
    found = compare(old, new, {"path": "", "unordered": True}).differences
    assert [(each.path, each.old, each.new) for each in found] == [("0.v", "5", "8"), ("2.v", "7", "9")]


def test_errors_agree_by_kind_and_never_with_an_output():
    refused = '{"error":{"kind":"refused","message":"%s"}}'
    assert compare_answers("c", refused % "a", refused % "b", []).kind == "both_error"
    assert compare_answers("c", refused % "a", '{"error":{"kind":"crash"}}', []).kind == "mismatch"
    assert compare_answers("c", refused % "a", f'{{"output":{refused % "a"}}}', []).kind == "mismatch"


@pytest.mark.parametrize(
    "line",
    [
        fault_text("no database"),
        "{}",
        '{"output":NaN}',
        '{"output":{"a":1,"a":2}}',
        '{"error":"boom"}',
        '{"output":1,"error":{"kind":"x"}}',
        '{"output":1,"rows_written":3}',
    ],
)
def test_a_fault_or_a_broken_answer_matches_nothing_even_if_waived(line):
    everything = [Rule(path="", ignore=True)], [Waiver(cases=["c"], paths=[""], reason="r")]
    assert compare_answers("c", line, line, *everything).kind == "mismatch"


def test_a_waiver_covers_only_its_cases_and_paths():
    old, new = '{"rows":[{"a":1}],"n":1}', '{"rows":[{"a":2}],"n":1}'
    waiver = Waiver(cases=["c"], paths=["rows.*.a"], reason="r")
    assert compare(old, new, waivers=[waiver]).kind == "waived"
    assert compare(old, new, waivers=[waiver.model_copy(update={"cases": ["d"]})]).kind == "mismatch"
    assert [each.path for each in compare(old, new.replace(":1}", ":2}"), waivers=[waiver]).differences] == ["n"]


def test_a_difference_behind_many_waived_ones_is_found():
    old, new = json.dumps({"a": [0] * 500, "z": 1}), json.dumps({"a": [1] * 500, "z": 2})
    assert compare(old, new, waivers=[Waiver(cases=["c"], paths=["a"], reason="r")]).kind == "mismatch"


def test_canonical_json_sorts_keys_and_keeps_digits():
    assert canonical_json(' {"b": 1.10,\n"a": "\\u0000\\ud800"} ') == '{"a":"\\u0000\\ud800","b":1.10}'


@pytest.mark.parametrize(
    "text", ["", "NaN", "1 2", "1,2", "{'a': 1}", "1e" + "9" * 30, "[" * 10**5], ids=lambda t: t[:9]
)
def test_canonical_json_refuses_what_is_not_one_document(text):
    with pytest.raises(BadInput, match="one JSON value"):
        canonical_json(text)


def test_nesting_is_refused_just_past_the_limit():
    deepest = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert canonical_json(deepest) == deepest
    with pytest.raises(BadInput, match="nested"):
        canonical_json(f"[{deepest}]")


@seeded
@given(values)
def test_json_survives_reading_and_writing(value):
    assert json.loads(dump_json(parse_json(json.dumps(value)))) == value
