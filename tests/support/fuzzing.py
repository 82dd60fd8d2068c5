"""Ways to spoil a valid input. FUZZ_EXAMPLES sets how many are tried."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 200)),
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)

JSON_PIECES = ["\0", "\n", "\ufeff", "{", "}", "[", '"', ",", "NaN", "e-999999999", "e999", "-", "\\ud800", "[" * 2000]
SIGNS = ["\0", "\\", "/", "..", "!", "[", "]", "[z-a]", "*", "**", "{task}", "'", '"', " ", "\n", "#", "~", "a", "税"]
texts = st.lists(st.sampled_from(SIGNS), max_size=4).map("".join)
numbers = st.sampled_from([-1, 0, 1, 2**31, 2**63, 10**400, 0.5, 1e308, float("nan"), float("inf")])
scalars = texts | numbers | st.booleans()
toml_values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=1)
json_values = toml_values | st.sampled_from([None, "\ud800", {"\udfff": None}, [[]], [{}]])


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@st.composite
def spoiled(draw, document, values):
    """A valid document with one or two of its values replaced, as often as not by one of the same type."""
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 2))):
        *way, last = draw(st.sampled_from(list(places(document))))
        holder = document
        for key in way:
            holder = holder[key]
        alike = texts if isinstance(holder[last], str) else numbers
        holder[last] = copy.deepcopy(draw(alike if draw(st.booleans()) else values))
    return document


def mangled(text, pieces):
    def apply(edits):
        result = text
        for at, cut, piece in edits:
            result = result[:at] + piece + result[at + cut :]
        return result

    edit = st.tuples(st.integers(0, len(text)), st.integers(0, 4), st.sampled_from(pieces))
    return st.lists(edit, max_size=3).map(apply)
