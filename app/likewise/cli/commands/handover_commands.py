"""`likewise checkout` and `hand-in`: an engineer takes a task over, and gives a commit back."""

import base64
import shlex
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.base.errors import BadInput
from likewise.cli import output
from likewise.cli.client import find_task, open_client, segment
from likewise.cli.output import AsJson, say, verbatim

if TYPE_CHECKING:
    from likewise.operations.reporting import Patch

app = typer.Typer()

BRIEF_FILE = "LIKEWISE-BRIEF.md"

TaskName = Annotated[str, typer.Argument(help="A task's id, or its name in the latest run that has it.")]


@app.command()
def checkout(
    task: TaskName,
    folder: Annotated[Path | None, typer.Argument(help="A new folder. By default, the task's id.")] = None,
    attempt: Annotated[int | None, typer.Option(min=1, help="An earlier attempt in place of the last.")] = None,
    as_json: AsJson = False,
) -> None:
    """Put a task's last attempt and its brief in a new folder, to finish it by hand."""
    from likewise.operations.browsing import RunView, TaskDetail
    from likewise.operations.reporting import Patch
    from likewise.web.api.task_routes import BriefText

    with open_client() as client:
        path = f"/v1/tasks/{segment(find_task(client, task))}"
        found = client.read(TaskDetail, path)
        patch = client.read(Patch, f"{path}/patch", attempt=attempt)
        brief = client.read(BriefText, f"{path}/brief")
        run = client.read(RunView, f"/v1/runs/{found.run}")
    folder = folder or Path(segment(found.id))
    _create_checkout(folder, patch, run.base_commit, brief.text)
    if as_json:
        output.print_json({"task": found.id, "attempt": patch.attempt, "parent": patch.parent, "folder": str(folder)})
        return
    holds = f"attempt {patch.attempt}, uncommitted," if patch.attempt else "the code before any attempt"
    say((str(folder), "bold"), f" holds {holds} and the brief of {found.name} in {BRIEF_FILE}.")
    verify = ["likewise", "verify", str(folder / run.config), "--task", found.name, "--base", run.base_commit[:12]]
    say("\nCheck your work with:")
    verbatim("  ", (shlex.join(verify), "bold"))
    say("Then commit it there, and hand it in with:")
    verbatim("  ", (shlex.join(["likewise", "hand-in", found.id, str(folder)]), "bold"))


@app.command()
def hand_in(
    task: TaskName,
    folder: Annotated[Path, typer.Argument(help="The checkout whose HEAD is handed in.")] = Path(),
    reason: Annotated[str, typer.Option(help="What you changed, for the approver.")] = "",
    as_json: AsJson = False,
) -> None:
    """Hand a commit in as a task's next attempt. It is verified and reviewed like any other."""
    from likewise.operations.browsing import RunView, TaskDetail, TaskView

    commit = _committed_head(folder)
    with open_client() as client:
        found = client.read(TaskDetail, f"/v1/tasks/{segment(find_task(client, task))}")
        run = client.read(RunView, f"/v1/runs/{found.run}")
        _push(folder, run.repo, commit, f"{run.branch.removesuffix(run.id)}hand-in/{found.id}-{commit[:10]}")
        handed = client.submit(TaskView, f"/v1/tasks/{found.id}/hand-in", {"commit": commit, "reason": reason})
        if as_json:
            output.print_reply(handed)
        else:
            say(f"Handed in {commit[:10]} for ", (handed.name, "bold"), ". It is verified next.")
        client.say_if_no_worker()


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    from likewise.infra.git.command import git

    return git(*arguments, cwd=folder, stdin=stdin, remote=True).stdout.decode(errors="replace").strip()


def _create_checkout(folder: Path, patch: "Patch", base: str, brief: str) -> None:
    from likewise.infra.git.command import object_format
    from likewise.infra.git.partial import promisor_url

    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"{folder} cannot be made: {error.strerror}. Name a new folder.") from None
    try:
        _git(folder, "init", "--quiet", f"--object-format={object_format(patch.parent)}")
        _git(folder, "remote", "add", "--", "origin", patch.repo)
        wanted = ["--update-shallow", "--", "origin", patch.parent]
        if Path(patch.repo).is_dir() and promisor_url(Path(patch.repo)):  # a partial clone cannot give its history
            wanted = ["--depth=1", "--", "origin", patch.parent, base]
        _git(folder, "fetch", "--quiet", "--no-tags", *wanted)
        _git(folder, "checkout", "--quiet", "-b", segment(patch.task), patch.parent)
        content = base64.b64decode(patch.base64)
        if content:
            options = ["--index", "--whitespace=nowarn"]
            if patch.folder:
                options.append(f"--directory={patch.folder}")
            _git(folder, "apply", *options, stdin=content)
        (folder / BRIEF_FILE).unlink(missing_ok=True)  # it may be a symbolic link to a file elsewhere
        (folder / BRIEF_FILE).write_text(output.safe(brief), encoding="utf-8")
        (folder / ".git/info").mkdir(exist_ok=True)
        (folder / ".git/info/exclude").write_text(f"/{BRIEF_FILE}\n__pycache__/\n")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _committed_head(folder: Path) -> str:
    from likewise.infra.git.clones import locate

    locate(folder)
    if _git(folder, "status", "--porcelain", "--untracked-files=no"):
        raise BadInput(f"{folder} has uncommitted changes, which would be left out. Commit them first.")
    untracked = _git(folder, "ls-files", "--others", "--exclude-standard", "--", ":/").splitlines()
    if untracked:
        say(f"Not committed, and so left out: {output.one_line(', '.join(untracked))}", err=True)
    return _git(folder, "rev-parse", "--verify", "HEAD")


def _push(folder: Path, repo: str, commit: str, branch: str) -> None:
    """Push the commit to a new branch, from which the workers fetch it."""
    _git(folder, "push", "--quiet", "--", repo, f"{commit}:refs/heads/{branch}")
