import pytest

from likewise.verifier.kinds.database.statements import split


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT 'a;''b', \"c;\", E'\\';' /* ; */ -- ;\n FROM t",
        "CREATE FUNCTION f() RETURNS int AS $x$ SELECT $$;$$; $x$ LANGUAGE sql",
        "CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE b SET n = CASE WHEN 1 THEN 2 END; DELETE FROM c; END",
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END",
        "CREATE RULE r AS ON INSERT TO a DO INSTEAD (DELETE FROM b; DELETE FROM c)",
        "BEGIN",
    ],
)
def test_a_statement_ends_only_at_its_own_semicolon(statement):
    found = list(split(f"-- it's first\n\\connect x\n{statement};;\nSELECT 2"))
    assert [each.text for each in found] == [statement, "SELECT 2"]
    assert found[0].line == 3
