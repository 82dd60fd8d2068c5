"""Each version of a task's spec, with how strong its cases proved."""

from likewise.base.values import Value
from likewise.compare.evidence import Strength
from likewise.infra.postgres.database import Tx, as_json
from likewise.project.plan import Span
from likewise.spec.claims import Spec


class SpecVersion(Value):
    version: int
    spec: Spec
    strength: Strength
    uncited: list[Span]  # lines with logic that no claim cites


def add(tx: Tx, task_id: str, entry: SpecVersion) -> None:
    tx.execute(
        "INSERT INTO specs (task_id, version, spec, strength, uncited) VALUES (%s, %s, %s, %s, %s)",
        (task_id, entry.version, as_json(entry.spec), as_json(entry.strength), as_json(entry.uncited)),
    )


def find(tx: Tx, task_id: str, version: int | None = None) -> SpecVersion | None:
    """The latest version, unless one is named."""
    row = tx.execute(
        "SELECT * FROM specs WHERE task_id = %s AND version = coalesce(%s, version) ORDER BY version DESC LIMIT 1",
        (task_id, version),
    ).fetchone()
    if row is None:
        return None
    return SpecVersion.model_validate(row)


def get(tx: Tx, task_id: str, version: int | None = None) -> SpecVersion:
    entry = find(tx, task_id, version)
    assert entry, f"{task_id} has no spec {version}"
    return entry
