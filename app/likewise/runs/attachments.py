"""Files that harnesses attached to cases, kept as evidence."""

from likewise.base.errors import NotFound
from likewise.base.text import clean
from likewise.infra.postgres.database import Tx


def add(tx: Tx, sha256: str, content: bytes) -> None:
    tx.execute("INSERT INTO attachments VALUES (%s, %s) ON CONFLICT DO NOTHING", (sha256, content))


def get(tx: Tx, sha256: str) -> bytes:
    row = tx.execute("SELECT content FROM attachments WHERE sha256 = %s", (clean(sha256),)).fetchone()
    if row is None:
        raise NotFound("There is no such attachment. Take its hash from the review's evidence.")
    return bytes(row["content"])
