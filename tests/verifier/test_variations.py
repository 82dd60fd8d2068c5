from decimal import Decimal
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.json_text import dump_json, parse_json
from likewise.verifier.search.changes import in_words
from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import load
from likewise.verifier.search.oddities import oddities, strangeness
from likewise.verifier.search.population import MadeUp, Population
from likewise.verifier.search.shape import learn_shape
from likewise.verifier.search.shrinking import simpler
from likewise.verifier.source.source_file import Source

CODE = b"""def rule(order):
    if order["sku"].startswith("CLR") or order["day"] > "2026-02-01" or order["tier"] in ("gold", "silver"):
        return 99999999999999 * 0.000000001
    return order["cost"] * order["count"] >= 250.00 and 1224
"""
CONSTANTS = Constants([Source("a.py", CODE)], [])

leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.decimals(allow_nan=False, allow_infinity=False),
    st.text("aA1 -.\x00折", max_size=8),
    st.dates().map(str),
    st.sampled_from(
        ["12.50", "007", "-.", "5.", "a b", 20260302, "1900-01-01T10:00", Decimal("1e999"), Decimal("1E+3")]
    ),
)
documents = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "sku", "", "\x00"]), inner, max_size=3)
    ),
)


def population_of(real, constants=CONSTANTS):
    shape = learn_shape(real, constants)
    population = Population(shape, constants, Random(0), lambda document: True)
    for document in real:
        population.add_seed(MadeUp(dump_json(document), document, "c"), '{"output": 7}', hollow=False)
    return shape, population


def varied(real, count, constants=CONSTANTS):
    """The plausible ones among `count` made-up inputs."""
    shape, population = population_of(real, constants)
    made = [*population.edges(count // 3), *population.vast(count // 30), *population.varied(count * 2 // 3)]
    return [each.document for each in made if not oddities(shape, each.document)]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(documents, min_size=1, max_size=3))
def test_any_input_varies_into_valid_json_and_is_itself_left_alone(real):
    real = [load(dump_json(each)) for each in real]
    before = dump_json(real)
    shape, population = population_of(real)
    for made in [*population.edges(20), *population.odd(20), *population.vast(5), *population.varied(40)]:
        parse_json(made.text)
        oddities(shape, made.document)
        assert strangeness(shape, made.document) >= 0
        assert in_words(real[0], made.document)
        for smaller in simpler(shape, made.document, real[0]):
            parse_json(dump_json(smaller))
    assert dump_json(real) == before


def test_each_field_keeps_its_form_and_reaches_the_codes_constants():
    order = {"sku": "BOLT-M8", "day": "2026-03-02T10:00", "tier": "gold", "cost": "12.50", "count": 2}
    found = varied([order], 2000)
    seen = {key: {each[key] for each in found} for key in order}
    assert {"gold", "silver", "other"} <= seen["tier"]
    assert "CLR-M8" in seen["sku"]
    assert {"2026-01-31T10:00", "2026-02-01T10:00", "2026-02-02T10:00"} <= seen["day"]
    assert {"249.99", "250.00", "125.00"} <= seen["cost"]
    assert all(cost[-3] == "." for cost in seen["cost"])
    assert all(type(count) is int for count in seen["count"])
    assert {0, -1, 2**31} <= seen["count"]


def test_an_end_stays_after_its_start():
    found = varied([{"from": f"2026-0{month}-01", "to": f"2026-0{month}-20"} for month in range(1, 6)], 300)
    assert len({each["to"] for each in found}) > 50
    assert all(each["from"] <= each["to"] for each in found)


def test_rows_never_share_an_id():
    found = varied([[{"id": 1, "n": 5}, {"id": 2, "n": 5}]], 300)
    assert max(map(len, found)) > 2
    assert all(len({row["id"] for row in rows}) == len(rows) for rows in found)


def test_lists_stay_sorted_and_unique_where_all_real_ones_are():
    _, population = population_of([{"xs": [1, 3, 5, 9], "x": 3}, {"xs": [2, 4, 8], "x": 7}])
    lists = [each.document["xs"] for each in [*population.edges(200), *population.varied(400)]]
    assert len(set(map(tuple, lists))) > 200
    assert all(xs == sorted(set(xs)) for xs in lists)


def test_code_that_sorts_and_drops_repeats_is_given_lists_that_need_it():
    constants = Constants([Source("a.py", b"def f(xs):\n    return sorted(set(xs))\n")], [])
    lists = varied([[1, 3, 5, 9], [2, 4, 8]], 200, constants)
    assert any(xs != sorted(xs) for xs in lists)
    assert any(len(set(xs)) < len(xs) for xs in lists)


def test_each_argument_of_each_function_keeps_its_own_type():
    real = [{"call": "pad", "args": ["ab c", 5]}, {"call": "add", "args": [1, 2]}]
    _, population = population_of(real)
    made = [each.document for each in population.varied(300)]
    assert {(each["call"], *map(type, each["args"])) for each in made} == {("pad", str, int), ("add", int, int)}


@pytest.mark.parametrize(
    ("real", "made", "kinds"),
    [
        ([{"n": 5}], {"n": -(2**31)}, []),
        ([{"n": 5}], {"n": 2**53 + 1}, ["huge:n"]),
        ([{"n": 5}], {"n": None}, ["null:n"]),
        ([{"n": 5}, {"n": None}], {"n": None}, []),
        ([{"n": 5}], {}, ["absent:n"]),
        ([{"n": 5}], {"n": "5"}, ["type:n"]),
        ([{"name": "Ada L"}], {"name": "É🎉"}, []),
        ([{"name": "Ada L"}], {"name": ""}, []),
        ([{"name": "Ada L"}], {"name": "A\x00"}, ["control:name"]),
        ([{"on": "14/03/2025"}], {"on": "29/02/2024"}, []),
        ([{"on": "14/03/2025"}], {"on": "31/02/2024"}, ["form:on"]),
        ([{"cost": "12.50"}], {"cost": "12.5"}, ["form:cost"]),
        ([{"month": 3}], {"month": 13}, ["calendar:month"]),
        ([[{"id": 1}, {"id": 2}]], [{"id": 1}, {"id": 1}], ["repeat:*.id"]),
    ],
)
def test_an_input_is_unusual_only_for_what_no_real_one_suggests(real, made, kinds):
    assert [each.kind for each in oddities(learn_shape(real, CONSTANTS), made)] == kinds


def test_a_change_deep_in_a_long_input_is_named():
    real = {"rows": [{"id": number, "note": "x" * 200} for number in range(50)]}
    made = {"rows": [*real["rows"][:25], {"id": 25, "note": "x" * 99 + "é" + "x" * 100}, *real["rows"][26:]]}
    assert in_words(real, made) == '`rows.25.note` has "é" for "x" at character 100'
