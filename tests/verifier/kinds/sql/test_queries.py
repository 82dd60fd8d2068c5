import json

import pytest

from tests.support.databases import answers, database_oracle, query_answers, sql_side
from tests.support.ports import attempt

pytestmark = pytest.mark.slow

SALES = "CREATE TABLE sales (id INTEGER PRIMARY KEY, shop TEXT, amount DECIMAL(8, 2), paid BOOLEAN, made TIMESTAMP)"
ROWS = [
    {"id": 1, "shop": "b", "amount": 0.1, "paid": True, "made": "2025-01-02 10:00:00"},
    {"id": 2, "shop": "a", "amount": 0.2, "paid": False, "made": "2025-01-02 10:00:00"},
    {"id": 3, "shop": "a", "amount": 0.7, "paid": True, "made": "2025-01-01 00:00:00"},
]


def oracle_for(folder, old, engines=("sqlite", "sqlite"), schema=SALES, inputs=({"tables": {"sales": ROWS}},), **more):
    sides = sql_side("old.sql", engines[0]), sql_side("new.sql", engines[1])
    return database_oracle(folder, *sides, {"schema.sql": schema, "old.sql": old}, inputs, **more)


def verdict(oracle, new):
    return attempt(oracle, {"new.sql": new}).verdict


@pytest.mark.parametrize("engines", [("sqlite", "postgres"), ("postgres", "duckdb")])
def test_engines_agree_on_decimals_dates_booleans_and_names(tmp_path, engines):
    query = (
        "SELECT Shop, paid, made, (SELECT avg(amount) FROM sales), (SELECT sum(amount) FROM sales WHERE id < 3) AS Few,"
        " amount > 0.15 AS large, CURRENT_TIMESTAMP AS now FROM sales"
    )
    oracle = oracle_for(tmp_path, query, engines)
    assert verdict(oracle, query) == "pass"
    assert verdict(oracle, query.replace("sum(amount)", "sum(amount) + 0.000001")) == "fail"


@pytest.mark.parametrize(
    ("old", "right", "wrong"),
    [
        ("", "ORDER BY id DESC", "WHERE id > 1"),
        ("ORDER BY shop", "ORDER BY shop, id DESC", "ORDER BY id"),
        ("ORDER BY made", "ORDER BY made, id DESC", "ORDER BY shop"),
        ("ORDER BY shop LIMIT 1", "ORDER BY shop, id DESC LIMIT 1", "ORDER BY id LIMIT 1"),
    ],
)
def test_order_counts_only_as_far_as_the_old_query_fixes_it(tmp_path, old, right, wrong):
    oracle = oracle_for(tmp_path, f"SELECT id, shop FROM sales {old}")
    assert verdict(oracle, f"SELECT id, shop FROM sales {right}") == "pass"
    assert verdict(oracle, f"SELECT id, shop FROM sales {wrong}") == "fail"


def test_a_view_keeps_its_order_also_when_it_is_read_by_another_query(tmp_path):
    oracle = oracle_for(
        tmp_path, "SELECT * FROM best", schema=f"{SALES}; CREATE VIEW best AS SELECT id FROM sales ORDER BY -amount"
    )
    assert verdict(oracle, "CREATE VIEW top AS SELECT id FROM sales ORDER BY amount DESC;") == "pass"
    assert verdict(oracle, "SELECT id FROM sales") == "fail"


def test_a_pick_among_ties_that_the_old_query_leaves_open_fails_no_port(tmp_path):
    numbered = "SELECT *, row_number() OVER (PARTITION BY shop ORDER BY paid) AS n FROM sales"
    old = f"SELECT shop, id FROM ({numbered}) WHERE n = 1"
    oracle = oracle_for(tmp_path, old, search=200)
    evidence = attempt(oracle, {"new.sql": old.replace("BY paid", "BY paid, id DESC")})
    assert evidence.verdict == "pass"
    assert any("tied rows" in each.why for each in evidence.unusual)
    assert verdict(oracle, old.replace("BY paid", "BY paid NULLS LAST")) == "fail"


def test_arguments_stay_values_and_fill_every_style_of_placeholder(tmp_path):
    query = "SELECT :a AS a, 1-%(n)s AS b, ':a' AS c, :a::text AS d, '{}'::jsonb ? 'k' AS e -- :none"
    text = "'; DROP TABLE sales; --\\"
    inputs = [{"args": [text, -1]}, {"args": {"n": -1, "a": text}}, {"n": -1, "a": text}, {"args": [1]}]
    *found, short = query_answers(tmp_path, "postgres", "", query, *inputs)
    assert [each["output"] for each in found] == [[{"a": text, "b": 2, "c": ":a", "d": text, "e": False}]] * 3
    assert "needs argument 2" in short["fault"]


def test_a_refusal_is_an_error_and_sql_that_cannot_run_is_a_fault(tmp_path):
    oracle = oracle_for(tmp_path, "INSERT INTO sales (id) VALUES (1)")
    [refused] = answers(oracle, {"tables": {"sales": ROWS}})
    assert refused["error"]["kind"] == "UniqueViolation"
    [mismatch] = attempt(oracle, {"new.sql": "\nINSERT INTO sale (id) VALUES (1)"}).mismatches
    assert json.loads(mismatch.new) == {"fault": "new.sql, line 2: no such table: sale"}


def test_a_routine_of_the_schema_is_called_by_name_keeps_its_order_and_is_hidden_from_the_port(tmp_path):
    schema = f"""{SALES};
    CREATE FUNCTION above(least_id smallint) RETURNS SETOF int LANGUAGE sql
    AS $$ SELECT id FROM sales WHERE id > least_id ORDER BY id DESC $$;
    CREATE VIEW all_of_them AS SELECT above(0::smallint);"""
    sides = sql_side("schema.sql:above", "postgres"), sql_side("new.sql", "postgres")
    inputs = [{"args": [1], "tables": {"sales": ROWS}}]
    oracle = database_oracle(tmp_path, *sides, {"schema.sql": schema}, inputs, source="schema.sql")
    assert verdict(oracle, "SELECT id FROM sales WHERE id > :least_id ORDER BY -id") == "pass"
    assert "function above(" in attempt(oracle, {"new.sql": "SELECT above(2::smallint)"}).mismatches[0].new
    assert verdict(oracle, "SELECT id + 0 FROM sales WHERE id > $1 ORDER BY id") == "fail"


def test_a_duckdb_macro_is_called_with_the_arguments(tmp_path):
    macro = "CREATE MACRO of_shop(wanted) AS TABLE SELECT id FROM sales WHERE shop = wanted"
    [answer] = query_answers(tmp_path, "duckdb", SALES, macro, {"args": ["b"], "tables": {"sales": ROWS}})
    assert answer["output"] == [{"id": 1}]


SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, status TEXT NOT NULL, cents INT);
CREATE TABLE lines (order_id INTEGER NOT NULL REFERENCES orders, qty INTEGER NOT NULL CHECK (qty > 0));
"""


@pytest.mark.parametrize(
    ("old", "wrong", "most_rows"),
    [
        ("SELECT id FROM orders WHERE status <> 'void' AND cents > 0", "SELECT id FROM orders WHERE cents > 0", 1),
        (
            "SELECT id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)",
            "SELECT id FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)",
            2,
        ),
        (
            "SELECT sum(cents) AS n FROM orders WHERE id IN (SELECT order_id FROM lines)",
            "SELECT sum(cents) AS n FROM orders JOIN lines ON order_id = id",
            3,
        ),
    ],
    ids=["dropped filter", "not in", "fan-out"],
)
def test_search_finds_a_mistake_from_one_empty_case_and_shrinks_its_rows(tmp_path, old, wrong, most_rows):
    oracle = oracle_for(tmp_path, old, schema=SHOP, inputs=[{}], search=200)
    evidence = attempt(oracle, {"new.sql": wrong})
    assert evidence.verdict == "fail"
    assert sum(map(len, json.loads(evidence.found[0].input)["tables"].values())) <= most_rows
    assert verdict(oracle, old) == "pass"
