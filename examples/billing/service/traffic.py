"""`traffic.py URL`: send the billing service what customers would, until stopped."""

import json
import random
import sys
import time
import urllib.request
from contextlib import suppress
from datetime import date, timedelta

REQUESTS_A_SECOND = 45
CATALOGUE = {"BOLT-M8": 145, "NUT-M8": 38, "HINGE-40": 1899, "DOOR-90": 24999, "SVC-FIT": 8500, "CLR-LATCH": 310}
TERMS = [("net", 14), ("net", 30), ("net", 45), ("net", 120), ("month_end", 10), ("on_receipt", 0)]


def due_date(rng):
    terms, days = rng.choice(TERMS)
    return {"issued": str(date(2026, 1, 1) + timedelta(rng.randrange(900))), "terms": terms, "days": days}


def overdue_invoice(rng):
    invoice, total = due_date(rng), rng.randrange(1000, 500_000)
    return invoice | {
        "customer": rng.randrange(1, 9000),
        "today": str(date.fromisoformat(invoice["issued"]) + timedelta(rng.randrange(20, 240))),
        "total_cents": total,
        "payments": [rng.randrange(total // 2) for _ in range(rng.randrange(3))],
        "disputed": rng.random() < 0.05,
    }


def order(rng):
    def line(sku, quantity):
        return {"sku": sku, "quantity": quantity, "unit_cents": CATALOGUE[sku]}

    lines = [line(sku, rng.choice([1, 2, 5, 20, 60])) for sku in rng.sample(list(CATALOGUE), rng.randint(1, 2))]
    placed = {
        "segment": rng.choices(["retail", "trade", "government"], [8, 1, 1])[0],
        "state": rng.choice(["CA", "NY", "TX", "OR", "HI"]),
        "tax_exempt": rng.random() < 0.05,
        "lines": lines,
    }
    if rng.random() < 0.4:
        # Customers copy a voucher from its card, dashes and all. No case has a voucher.
        placed |= {"lines": [line("HINGE-40", rng.randint(1, 5))], "voucher": voucher(rng)}
    return placed


def voucher(rng):
    number = rng.randrange(10**7, 10**8)
    return f"{number // 10**4}-{number % 10**4:04}-{(1 - number * 100) % 97:02}"


REQUESTS = {"due-dates": due_date, "late-fees": overdue_invoice, "pricing": order}


def main(url):
    rng = random.Random(1)
    while True:
        for task, make in REQUESTS.items():
            started = time.monotonic()
            headers = {"X-Customer": str(rng.randrange(1, 9000)), "Content-Type": "application/json"}
            request = urllib.request.Request(f"{url}/{task}", json.dumps(make(rng)).encode(), headers)
            try:
                urllib.request.urlopen(request, timeout=30).close()
            except OSError as error:
                print(f"{task}: {error}", file=sys.stderr)
            time.sleep(max(0, started + 1 / REQUESTS_A_SECOND - time.monotonic()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with suppress(KeyboardInterrupt):
        main(sys.argv[1])
