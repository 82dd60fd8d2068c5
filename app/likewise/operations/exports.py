"""What can be taken away from a run: a task's last patch, an attachment, the model's replies."""

import base64

from pydantic import Field

from likewise.base.errors import NotFound
from likewise.base.values import Value
from likewise.coder.recording import replay_of_run
from likewise.infra.app_context import Backend
from likewise.operations.browsing import shown_repo
from likewise.runs import attachments, attempts, runs, tasks

_IMAGES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


class Patch(Value):
    task: str
    attempt: int = Field(description="0 if there is none yet. The patch is then empty.")
    repo: str
    parent: str = Field(description="The commit that the patch applies to.")
    folder: str = Field(description="Its paths start in this folder of the repository.")
    files: list[str]
    base64: str = Field(description="The patch for `git apply`, byte for byte.")


def patch_of(backend: Backend, task_id: str, number: int | None = None) -> Patch:
    """The last attempt's, unless one is named."""
    with backend.db.read() as tx:
        task = tasks.get(tx, task_id)
        run, attempt = runs.get(tx, task.run_id), attempts.find(tx, task.id, number)
    if number and attempt is None:
        raise NotFound(f"{task.name} has no attempt {number}. `likewise show {task.id}` lists its attempts.")
    return Patch(
        task=task.id,
        attempt=attempt.number if attempt else 0,
        repo=shown_repo(run),
        parent=attempt.parent if attempt else run.head,
        folder=run.folder,
        files=attempt.files if attempt else [],
        base64=base64.b64encode(attempt.patch if attempt else b"").decode(),
    )


def attachment(backend: Backend, sha256: str) -> tuple[bytes, str]:
    """The bytes and their media type. New code made them, so only a plain image is ever called anything but bytes."""
    with backend.db.read() as tx:
        content = attachments.get(tx, sha256)
    kinds = (kind for mark, kind in _IMAGES.items() if content.startswith(mark))
    return content, next(kinds, "application/octet-stream")


def replay_file(backend: Backend, run_id: str) -> str:
    with backend.db.read() as tx:
        return replay_of_run(tx, runs.get(tx, run_id).id)
