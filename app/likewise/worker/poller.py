"""The safety net under the job queue: whatever is due, decided or abandoned gets a job."""

from likewise.infra.postgres.database import Database
from likewise.reviews.trials.trial_jobs import queue_trials
from likewise.rollouts.line.withdrawals import follow_orders
from likewise.rollouts.observed_differences.settling import queue_settling
from likewise.rollouts.reconciler import queue_reconciles
from likewise.threads import events, jobs, leases, threads

INTERVAL_S = 0.5


def poll(db: Database, lease_s: float) -> None:
    with db.read() as tx:
        leases.terminate_frozen(tx, lease_s)
    with db.transaction() as tx:
        for thread_id in leases.revoke_expired(tx):
            jobs.drop_started(tx, thread_id)
            threads.note_crash(tx, thread_id)
            threads.wake(tx, thread_id)
            events.record(tx, thread_id, "lease_lost", "Its worker stopped answering, so another takes over.")
    with db.transaction() as tx:
        jobs.drop_abandoned(tx, lease_s)
        for thread_id in threads.due_without_job(tx):
            jobs.defer(tx, "drive", thread_id)
    queue_reconciles(db)
    follow_orders(db)
    queue_trials(db)
    queue_settling(db)
