"""Whether people have approved a task's spec. The graph, the review page and the run's figures all ask here."""

from likewise.base.values import digest
from likewise.infra.postgres.database import Tx
from likewise.runs.runs import Run
from likewise.runs.tasks import Task
from likewise.spec.claims import Spec


def spec_digest(run: Run, task: Task, spec: Spec) -> str:
    """What an approval of a spec names. Without the version, so a revision that changes nothing stays approved."""
    return digest(spec.claims, spec.questions, task.inputs, run.project.config.review, *spec.drafts)


def spec_is_approved(tx: Tx, run: Run, task: Task, spec: Spec) -> bool:
    """An approval also counts if it was given in the earlier run that the task is reused from."""
    approvals = tx.execute(
        "SELECT 1 FROM reviews WHERE thread_id IN (%s, %s) AND kind = 'spec' AND status = 'approved' AND digest = %s",
        (task.id, task.reused_from, spec_digest(run, task, spec)),
    )
    return approvals.rowcount > 0
