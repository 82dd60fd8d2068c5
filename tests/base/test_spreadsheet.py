import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.spreadsheet import csv_line


def read(line):
    [cells] = csv.reader(io.StringIO(line, newline=""))
    return cells


def test_a_formula_becomes_text_and_a_number_stays_a_number():
    line = csv_line(["=1+1", " @SUM(A1)", "-2", "\t+1", -2, 0.5, None, True, {"税": 1}])

    assert read(line) == ["'=1+1", "' @SUM(A1)", "'-2", "'\t+1", "-2", "0.5", "", "true", '{"税": 1}']


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('=+-@",; \t\r\na税'), min_size=1, max_size=4))
def test_any_text_stays_in_its_own_cell(cells):
    for before, after in zip(cells, read(csv_line(cells)), strict=True):
        assert after in (before, f"'{before}")
        assert not after.lstrip().startswith(tuple("=+-@"))
