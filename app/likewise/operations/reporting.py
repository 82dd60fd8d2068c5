"""What can be taken away from a run: its figures, patches, attachments and the model's replies."""

import base64

from pydantic import Field

from likewise.base.errors import NotFound
from likewise.base.values import Value
from likewise.coder.model_calls import replay_of_run
from likewise.infra.app_context import AppContext
from likewise.infra.git.addresses import without_login
from likewise.operations.figures import run_figures
from likewise.operations.report import Figures
from likewise.runs import attachments, attempts, runs, tasks


def report(ctx: AppContext, run_id: str) -> Figures:
    with ctx.db.snapshot() as tx:
        return run_figures(tx, run_id)


_IMAGES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


class Patch(Value):
    task: str
    attempt: int = Field(description="0 if there is none yet. The patch is then empty.")
    repo: str
    parent: str = Field(description="The commit that the patch applies to.")
    folder: str = Field(description="Its paths start in this folder of the repository.")
    files: list[str]
    base64: str = Field(description="The patch for `git apply`, byte for byte.")


def patch_of(ctx: AppContext, task_id: str, number: int | None = None) -> Patch:
    """The last attempt's, unless one is named."""
    with ctx.db.read() as tx:
        task = tasks.get(tx, task_id)
        run, attempt = runs.get(tx, task.run_id), attempts.find(tx, task.id, number)
    if number and attempt is None:
        raise NotFound(f"{task.name} has no attempt {number}. `likewise show {task.id}` lists its attempts.")
    place = {"task": task.id, "repo": without_login(run.repo), "folder": run.folder}
    if attempt is None:
        return Patch(**place, attempt=0, parent=run.head, files=[], base64="")
    encoded = base64.b64encode(attempt.patch).decode()
    return Patch(**place, attempt=attempt.number, parent=attempt.parent, files=attempt.files, base64=encoded)


def attachment(ctx: AppContext, sha256: str) -> tuple[bytes, str]:
    """The bytes and their media type. New code made them, so only a plain image is ever called anything but bytes."""
    with ctx.db.read() as tx:
        content = attachments.get(tx, sha256)
    kinds = (kind for mark, kind in _IMAGES.items() if content.startswith(mark))
    return content, next(kinds, "application/octet-stream")


def replay_file(ctx: AppContext, run_id: str) -> str:
    with ctx.db.read() as tx:
        return replay_of_run(tx, runs.get(tx, run_id).id)
