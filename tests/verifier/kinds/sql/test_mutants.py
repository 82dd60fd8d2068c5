import pytest

from likewise.spec.claims import Spec
from likewise.verifier.source.source_file import Source
from likewise.verifier.strength.measuring import measure
from likewise.verifier.strength.mutations import mutations
from likewise.verifier.strength.sampling import sample
from tests.support.databases import database_oracle, sql_side


def changes(code):
    return {(each.before, each.after) for each in mutations(Source("q.sql", code.encode()))}


@pytest.mark.parametrize(
    ("code", "before", "after"),
    [
        ("SELECT a FROM t UNION ALL SELECT a FROM u", "UNION ALL", "UNION"),
        ("SELECT count(u.id) FROM t", "count(u.id)", "COUNT(*)"),
        ("SELECT a FROM t LEFT OUTER JOIN u USING (a)", "LEFT OUTER JOIN", "JOIN"),
        ("SELECT rank() OVER (ORDER BY a) FROM t", "rank", "ROW_NUMBER"),
        ("SELECT a FROM t WHERE d BETWEEN 'a' AND 'z' ORDER BY a", "d BETWEEN 'a' AND 'z'", "(d >= 'a' AND d < 'z')"),
    ],
)
def test_mutants_make_the_mistakes_of_sql(code, before, after):
    assert (before, after) in changes(code)


def test_the_settings_of_a_dump_are_not_mutated():
    assert not changes("SET lock_timeout = 0;\nCREATE SEQUENCE s\n  START WITH 1;\nCOMMENT ON TABLE t IS 'a';\n")


@pytest.mark.slow
def test_mutants_of_a_schema_keep_to_what_the_named_routine_uses(tmp_path):
    schema = """CREATE TABLE t (n INTEGER NOT NULL);
    CREATE VIEW large AS SELECT n FROM t WHERE n > 10;
    CREATE VIEW other AS SELECT n + 1 FROM t;
    CREATE VIEW total AS SELECT sum(n) AS n FROM large;"""
    side = sql_side("schema.sql:total", "sqlite")
    oracle = database_oracle(tmp_path, side, side, {"schema.sql": schema}, source="schema.sql", mutants=4, search=200)
    assert {each.line for each in sample(oracle.project, oracle.task, Spec(), oracle.base)} == {2, 4}
    strength = measure(oracle, Spec())
    assert [bool(each.killed_by) for each in strength.mutants] == [True] * 4
