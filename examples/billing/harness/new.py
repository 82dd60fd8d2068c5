"""Answers cases with the Python code, after turning each into rows of the new tables."""

import importlib
import json
import sqlite3
import sys
from datetime import date
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CUSTOMER, ORDER, INVOICE = 7, 31, 52


def add_customer(db, case):
    row = (case.get("customer", 4200), case.get("segment", "retail"), case.get("state", "NY"))
    db.execute("INSERT INTO customers VALUES (?, ?, ?, ?, ?)", (CUSTOMER, *row, bool(case.get("tax_exempt"))))
    db.execute("INSERT INTO terms VALUES (?, ?, ?)", (CUSTOMER, case.get("terms", "net"), case.get("days", 30)))


# Each of these stores the rows, and returns the call to make on them.
def due_dates(db, case):
    issued = date.fromisoformat(case["issued"])
    return lambda module: {"due": module.due_date(db, CUSTOMER, issued).isoformat()}


def late_fees(db, case):
    row = (INVOICE, CUSTOMER, case["issued"], case["total_cents"], bool(case.get("disputed")))
    db.execute("INSERT INTO invoices VALUES (?, ?, ?, ?, ?)", row)
    db.executemany("INSERT INTO payments VALUES (?, ?)", [(INVOICE, cents) for cents in case.get("payments") or []])
    today = date.fromisoformat(case["today"])
    return lambda module: module.assess(db, INVOICE, today)


def pricing(db, case):
    db.execute("INSERT INTO orders VALUES (?, ?, ?)", (ORDER, CUSTOMER, case.get("voucher") or ""))
    for position, line in enumerate(case.get("lines") or []):
        row = (ORDER, position, line["sku"], line["quantity"], line["unit_cents"])
        db.execute("INSERT INTO order_lines VALUES (?, ?, ?, ?, ?)", row)
    return lambda module: module.price_order(db, ORDER)


PREPARE = {"due-dates": due_dates, "late-fees": late_fees, "pricing": pricing}


def answer(db, task, case):
    module = importlib.import_module("acme." + task.replace("-", "_"))
    try:
        add_customer(db, case)
        call = partial(PREPARE[task](db, case), module)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, sqlite3.Error) as error:
        return {"fault": f"the case does not fit the new tables: {error!r}"}
    try:
        return {"output": call()}
    except Exception as error:
        refused = isinstance(error, importlib.import_module("acme").Refused)
        return {"error": {"kind": str(error) if refused else type(error).__name__, "message": str(error)}}


def main():
    sys.path.insert(0, str(ROOT))
    db = sqlite3.connect(":memory:")
    db.executescript((ROOT / "db/schema.sql").read_text())
    for line in sys.stdin:
        case = json.loads(line)
        print(json.dumps({"id": case["id"], **answer(db, case["task"], case["input"])}), flush=True)
        db.rollback()


if __name__ == "__main__":
    main()
