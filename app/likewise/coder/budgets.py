"""Budgets of tasks and runs, held across workers by reserving before each call."""

from dataclasses import replace

from likewise.base.errors import BudgetReached
from likewise.infra.postgres.database import Lease, Tx
from likewise.llm.budget import Amount, Budget
from likewise.project.config import Limits

_WHOLE_RUN = ""


def reserve(tx: Tx, run_id: str, thread_id: str, lease: Lease | None, limits: Limits, most: Amount) -> bool:
    """False if `most` must wait for other calls' reservations to settle. Raises BudgetReached if it cannot fit."""
    # The run's row stays locked until the reservation is there for the next worker to see.
    run = _locked(tx, run_id, _WHOLE_RUN, limits.run_tokens, limits.run_usd)
    run = replace(run, spent=run.spent + _settle_abandoned(tx, run_id, thread_id))
    task = _locked(tx, run_id, thread_id, limits.tokens, limits.usd)
    shortfalls = list(filter(None, (run.shortfall(most), task.shortfall(most))))
    if shortfalls:
        raise BudgetReached(" ".join(shortfalls))
    [others] = tx.execute(
        "SELECT coalesce(sum(tokens), 0)::bigint AS tokens, coalesce(sum(usd), 0) AS usd FROM reservations"
        " WHERE run_id = %s",
        (run_id,),
    )
    if run.shortfall(most + Amount(**others)):
        return False
    tx.execute(
        "INSERT INTO reservations (thread_id, run_id, lease, tokens, usd) VALUES (%s, %s, %s, %s, %s)",
        (thread_id, run_id, lease and lease.token, most.tokens, most.usd),
    )
    return True


def settle(tx: Tx, run_id: str, thread_id: str, cost: Amount) -> None:
    """Replace the thread's reservation with what the call cost."""
    for owner in (_WHOLE_RUN, thread_id):
        tx.execute(
            "UPDATE budgets SET spent_tokens = spent_tokens + %s, spent_usd = spent_usd + %s"
            " WHERE run_id = %s AND thread_id = %s",
            (cost.tokens, cost.usd, run_id, owner),
        )
    release(tx, thread_id)


def _settle_abandoned(tx: Tx, run_id: str, thread_id: str) -> Amount:
    """A call whose worker died may be billed all the same, so what it reserved counts as spent."""
    rows = tx.execute(
        "DELETE FROM reservations WHERE run_id = %s AND (thread_id = %s"
        " OR lease IS NOT NULL AND lease NOT IN (SELECT token FROM leases)) RETURNING thread_id, tokens, usd",
        (run_id, thread_id),
    ).fetchall()
    total = Amount()
    for row in rows:
        reserved = Amount(row["tokens"], row["usd"])
        settle(tx, run_id, row["thread_id"], reserved)
        total += reserved
    return total


def release(tx: Tx, thread_id: str) -> None:
    tx.execute("DELETE FROM reservations WHERE thread_id = %s", (thread_id,))


def spent(tx: Tx, run_id: str, thread_id: str) -> tuple[Amount, Amount]:
    """By the thread, and by its whole run."""
    rows = tx.execute(
        "SELECT * FROM budgets WHERE run_id = %s AND thread_id IN (%s, %s)", (run_id, thread_id, _WHOLE_RUN)
    )
    amounts = {row["thread_id"]: Amount(row["spent_tokens"], row["spent_usd"]) for row in rows}
    return amounts.get(thread_id, Amount()), amounts.get(_WHOLE_RUN, Amount())


def raise_budget(
    tx: Tx,
    run_id: str,
    thread_id: str,
    *,
    tokens: int | None = None,
    usd: float | None = None,
    run_tokens: int | None = None,
    run_usd: float | None = None,
) -> None:
    """Set new limits. One that is None stays as it is."""
    for owner, new_tokens, new_usd in ((_WHOLE_RUN, run_tokens, run_usd), (thread_id, tokens, usd)):
        tx.execute(
            "INSERT INTO budgets (run_id, thread_id, tokens, usd) VALUES (%s, %s, %s, %s)"
            " ON CONFLICT (run_id, thread_id) DO UPDATE"
            " SET tokens = coalesce(excluded.tokens, budgets.tokens), usd = coalesce(excluded.usd, budgets.usd)",
            (run_id, owner, new_tokens and min(new_tokens, 2**62), new_usd),
        )


def _locked(tx: Tx, run_id: str, owner: str, tokens: int | None, usd: float | None) -> Budget:
    [row] = tx.execute(
        "INSERT INTO budgets (run_id, thread_id) VALUES (%s, %s)"
        " ON CONFLICT (run_id, thread_id) DO UPDATE SET run_id = excluded.run_id RETURNING *",
        (run_id, owner),
    )
    # A limit that a person has raised replaces the config's.
    if row["tokens"] is not None:
        tokens = row["tokens"]
    if row["usd"] is not None:
        usd = row["usd"]
    return Budget(
        of="run" if owner == _WHOLE_RUN else "task",
        tokens=tokens,
        usd=usd,
        spent=Amount(row["spent_tokens"], row["spent_usd"]),
    )
