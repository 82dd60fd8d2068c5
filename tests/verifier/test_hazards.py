import pytest

from likewise.verifier.hazards import hazards
from likewise.verifier.risk import weigh


def risk_of(code):
    return weigh(hazards("The patch", {"a.py": dict(enumerate(code.split("\n"), 1))}), "Nothing")


@pytest.mark.parametrize(
    ("code", "tier", "what"),
    [
        ("ALTER TABLE orders ADD COLUMN note text", "high", "changes a schema"),
        ("drop table if exists orders", "high", "changes a schema"),
        ("op.drop_column('orders', 'note')", "high", "changes a schema"),
        ('db.run("DELETE FROM orders")', "high", "deletes data"),
        ("delete\n  from orders where id = ?", "high", "deletes data"),
        ("GRANT SELECT ON orders TO clerk", "high", "grants or revokes access"),
        ("DROP TABLE IF EXISTS tmp_rows", "medium", "may change a schema"),
        ("CREATE TABLE notes (id int)", "medium", "may change a schema"),
        ("label = 'Delete from cart'", "medium", "may delete data"),
        ("order.delete()", "medium", "may delete data"),
        ("UPDATE orders SET seen = 1", "medium", "may write data"),
        ("fetch(url, { method: 'POST' })", "medium", "may write data"),
        ("if user.isAdmin:", "medium", "may decide permissions"),
        ("line_total = unitPrice * n", "medium", "may handle money"),
    ],
)
def test_a_statement_is_high_and_a_guess_is_medium(code, tier, what):
    risk = risk_of("x = 1\n" + code)
    assert risk.tier == tier
    assert risk.reasons[0].startswith(f"The patch {what}: ")
    assert risk.reasons[0].endswith(" at a.py:2.")


@pytest.mark.parametrize("code", ["syntax = feed(coffee)", "seen.update(names)", "open(path, 'r')", "truncate(text)"])
def test_ordinary_code_shows_no_hazard(code):
    assert risk_of(code).tier == "low"
