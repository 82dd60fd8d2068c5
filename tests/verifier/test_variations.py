from decimal import Decimal
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.json_text import dump_json, parse_json
from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import load
from likewise.verifier.search.quantities import Aim
from likewise.verifier.search.shape import Shape
from likewise.verifier.search.variations import Variations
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


def varied(real, count):
    shape = Shape(real)
    variations, aim = Variations(shape, CONSTANTS, Random(0)), Aim(CONSTANTS.numbers, [Decimal(7)])
    found = [variations.vary(real[turn % len(real)], aim) for turn in range(count)]
    return [each for each in found if not shape.is_nonsense(each) and shape.oddness(each) >= 0]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(documents, min_size=1, max_size=3))
def test_any_input_varies_into_valid_json_and_is_itself_left_alone(real):
    real = [load(dump_json(each)) for each in real]
    before = dump_json(real)
    for document in varied(real, 30):
        parse_json(dump_json(document))
    assert dump_json(real) == before


def test_each_field_keeps_its_form_and_reaches_the_codes_constants():
    order = {"sku": "BOLT-M8", "day": "2026-03-02T10:00", "tier": "gold", "cost": "12.50", "count": 2}
    found = varied([order], 1000)
    seen = {key: {each[key] for each in found} for key in order}
    assert seen["tier"] == {"gold", "silver"}
    assert "CLR-M8" in seen["sku"]
    assert {"2026-01-31T10:00", "2026-02-01T10:00", "2026-02-02T10:00"} <= seen["day"]
    assert {"249.99", "250.00", "125.00"} <= seen["cost"]
    assert all(cost[-3] == "." and cost[0] != "-" for cost in seen["cost"])
    assert all(type(count) is int and count >= 0 for count in seen["count"])


def test_an_end_stays_after_its_start():
    found = varied([{"from": f"2026-0{month}-01", "to": f"2026-0{month}-20"} for month in range(1, 6)], 300)
    assert len({each["to"] for each in found}) > 50
    assert all(each["from"] <= each["to"] for each in found)


def test_rows_never_share_an_id():
    found = varied([[{"id": 1, "n": 5}, {"id": 2, "n": 5}]], 300)
    assert max(map(len, found)) > 2
    assert all(len({row["id"] for row in rows}) == len(rows) for rows in found)
