"""With its cases cut to two, generated cases must kill nearly all that a dense grid of inputs kills."""

import json
from dataclasses import replace
from datetime import date, timedelta
from itertools import product

import pytest

from likewise.base.bundled import bundled
from likewise.compare.evidence import Case
from likewise.spec.claims import Spec
from likewise.verifier.strength import measuring as strength_module
from likewise.verifier.strength.measuring import measure
from tests.support.old_code import oracle_of

pytestmark = pytest.mark.slow


def due_dates():
    days = [date(2027, 1, 1) + timedelta(offset) for offset in range(731)]
    terms = [("net", 0), ("net", 30), ("net", 90), ("net", 91), ("month_end", 0), ("month_end", 10), ("on_receipt", 5)]
    return [{"issued": str(day), "terms": kind, "days": count} for day, (kind, count) in product(days, terms)]


def late_fees():
    lates = [*range(-1, 8), *(months * 30 + offset for months in range(1, 8) for offset in (-1, 0, 1))]
    amounts = [(1999, []), (2000, []), (2001, []), (33_400, []), (120_033, [15_050]), (9_000_000, [100, 30_000])]
    invoice = {"terms": "net", "days": 30, "issued": "2026-03-02"}
    return [
        invoice
        | {"today": str(date(2026, 4, 1) + timedelta(late)), "total_cents": total, "payments": paid}
        | {"customer": customer, "disputed": disputed}
        for late, (total, paid), customer, disputed in product(lates, amounts, (999, 1000, 4217), (False, True))
    ]


def pricing():
    customers = list(product(("retail", "trade", "government"), ("CA", "NY", "TX", "AK", "HI", "OR"), (False, True)))
    sizes = [(quantity, 1899) for quantity in (1, 10, 11, 49, 50, 99, 100)] + [
        (1, n) for n in (24_999, 25_000, 999_999)
    ]
    orders = [(who, [(sku, *size)]) for who, sku, size in product(customers, ("BOLT-M8", "CLR-7", "SVC-FIT"), sizes)]
    orders += [(("retail", state, False), [("BOLT-M8", 1, n)]) for state in ("CA", "NY", "TX") for n in range(400)]
    orders += [(who, lines) for who in customers for lines in ([], [("A-1", 6, 145), ("A-1", 6, 145), ("B-2", 2, 99)])]
    return [
        dict(zip(("segment", "state", "tax_exempt"), who, strict=True))
        | {"lines": [dict(zip(("sku", "quantity", "unit_cents"), line, strict=True)) for line in lines]}
        for who, lines in orders
    ]


GRIDS = {"due-dates": due_dates, "late-fees": late_fees, "pricing": pricing}


def two_case_oracle(folder, task, mutants):
    example = bundled("examples/billing")
    files = {str(path.relative_to(example)): path.read_bytes() for path in example.rglob("*") if path.is_file()}
    files[f"cases/{task}.jsonl"] = b"".join(files[f"cases/{task}.jsonl"].splitlines(keepends=True)[:2])
    oracle = oracle_of(folder, files, task)
    config = oracle.project.config
    config = config.model_copy(update={"verify": config.verify.model_copy(update={"mutants": mutants})})
    return replace(oracle, project=oracle.project.model_copy(update={"config": config}))


def compare_with_grid(folder, task, mutants):
    """The strength of two cases alone, with generated ones, and with the grid. All three have the same mutants."""
    oracle = two_case_oracle(folder, task, mutants)
    grid = [Case(id=f"grid-{number}", input=json.dumps(given)) for number, given in enumerate(GRIDS[task]())]
    generated = measure(oracle, Spec())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strength_module._Measuring, "derive_cases", lambda self: None)
        alone, dense = measure(oracle, Spec()), measure(replace(oracle, extra_cases=grid), Spec())
    return alone, generated, dense


@pytest.mark.parametrize("task", GRIDS)
def test_generated_cases_kill_nearly_all_that_a_dense_grid_kills(tmp_path, task):
    alone, generated, dense = compare_with_grid(tmp_path, task, mutants=40)
    killable = [ours for ours, theirs in zip(generated.mutants, dense.mutants, strict=True) if theirs.killed_by]
    assert alone.survivors
    assert alone.killed < 0.95 * len(killable)
    assert sum(bool(mutant.killed_by) for mutant in killable) >= 0.95 * len(killable)
