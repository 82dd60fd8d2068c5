"""How tasks' cases went on the trees that were up for deploying, so that a wait does not run them again and again."""

from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx

_KEPT = 4  # for each task
_FAILURE_STANDS_S = 600  # a busy machine may have caused it


class DeployCheck(Value):
    failure: str | None


def find(tx: Tx, task_id: str, digest: str) -> DeployCheck | None:
    row = tx.execute(
        "SELECT failure FROM deploy_checks WHERE task_id = %s AND digest = %s"
        " AND (failure IS NULL OR at > now() - make_interval(secs => %s))",
        (task_id, digest, _FAILURE_STANDS_S),
    ).fetchone()
    if row is None:
        return None
    return DeployCheck.model_validate(row)


def record(tx: Tx, task_id: str, digest: str, check: DeployCheck) -> None:
    values = {"task": task_id, "digest": digest, "failure": check.failure and clean(check.failure), "kept": _KEPT}
    tx.execute(
        "INSERT INTO deploy_checks (task_id, digest, failure) VALUES (%(task)s, %(digest)s, %(failure)s)"
        " ON CONFLICT (task_id, digest) DO UPDATE SET failure = excluded.failure, at = excluded.at",
        values,
    )
    tx.execute(
        "DELETE FROM deploy_checks WHERE task_id = %(task)s AND digest NOT IN"
        " (SELECT digest FROM deploy_checks WHERE task_id = %(task)s ORDER BY at DESC LIMIT %(kept)s)",
        values,
    )
