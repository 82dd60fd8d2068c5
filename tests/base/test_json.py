"""The JSON writer. Its compact text is stored and hashed, so it must stay what release 0.1.0 wrote."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.json_text import canonical_json, dump_json, load_exact, parse_json
from likewise.verifier.search.documents import load

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
TEXTS = st.text(max_size=4) | st.sampled_from(["é订", "\ud800", "\x00", "a\u2028", "\x7f", '"\\', "😀"])
NUMBERS = st.sampled_from(["0", "-0", "1.10", "1e2", "1E-400", "-0.0", "9" * 19, "9" * 120, "0.1" + "0" * 30 + "1"])
DOCUMENTS = st.recursive(
    NUMBERS | st.integers().map(str) | (st.none() | st.booleans() | TEXTS).map(json.dumps),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(TEXTS, inner, max_size=3).map(
            lambda members: "{" + ", ".join(f"{json.dumps(key)}: {item}" for key, item in members.items()) + "}"
        )
    ),
    max_leaves=10,
)


def as_released(value, *, sort_keys=False):
    """The format of release 0.1.0."""
    if isinstance(value, dict):
        keys = sorted(value) if sort_keys else value
        return "{" + ",".join(f"{as_released(k)}:{as_released(value[k], sort_keys=sort_keys)}" for k in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(as_released(item, sort_keys=sort_keys) for item in value) + "]"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    if isinstance(value, Decimal):
        return str(value)
    return getattr(value, "text", None) or json.dumps(value)


@seeded
@given(DOCUMENTS)
def test_stored_and_hashed_text_is_what_the_first_release_wrote(text):
    for read in (parse_json, load_exact, load):
        assert dump_json(read(text)) == as_released(read(text))
    assert canonical_json(text) == as_released(parse_json(text), sort_keys=True)


@given(NUMBERS)
@seeded
def test_a_number_passes_through_the_api_digit_for_digit(number):
    assert dump_json(load_exact(f"[{number}]")) == f"[{number}]"


@seeded
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("cab"), inner),
        max_leaves=10,
    )
)
def test_text_for_people_is_laid_out_as_the_standard_library_does(value):
    assert dump_json(value, indent=2) == json.dumps(value, indent=2)
    assert dump_json(value, spaced=True, sort_keys=True) == json.dumps(value, sort_keys=True)


def test_short_lists_and_objects_of_one_key_can_stay_on_one_line():
    value = {"a": [1, 2], "b": {"k": 1}, "c": [1000, 2000]}
    expected = '{\n  "a": [1, 2],\n  "b": {"k": 1},\n  "c": [\n    1000,\n    2000\n  ]\n}'
    assert dump_json(value, indent=2, inline_width=6) == expected


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (float("nan"), "null"),
        (0.5, "0.5"),
        ((1, 2), "[1,2]"),
        (datetime(2026, 3, 2, tzinfo=UTC), '"2026-03-02T00:00:00Z"'),
    ],
)
def test_other_python_values_are_written_as_valid_json(value, text):
    assert dump_json(value) == text
