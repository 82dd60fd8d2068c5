"""`likewise live`, `rollback` and `freeze`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.cli import output
from likewise.cli.client import Client, open_client, segment

if TYPE_CHECKING:
    from likewise.rollouts.controlling import RolloutView
    from likewise.rollouts.line.live import LiveProject

app = typer.Typer()

_CONFIRMATION_WAIT_S = 30

Reason = Annotated[str, typer.Option("--reason", "-m", help="Why, for the audit record.")]


@app.command()
def live(
    run: Annotated[str | None, typer.Argument(help="Any run of the project. Without it, every project.")] = None,
    as_json: output.AsJson = False,
) -> None:
    """Show the deployed commit, each task's traffic as last read back, and whatever waits."""
    from likewise.rollouts.line.live import Live

    with open_client() as client:
        found = client.read(Live, "/v1/live", run=run)
    if as_json:
        output.print_reply(found)
        return
    if not found.projects:
        output.say("Nothing has been rolled out.")
    for project in found.projects:
        _show_project(project)


@app.command()
def rollback(
    id: Annotated[str, typer.Argument(help="A task's id, or a run's if its rollout is run-wide.")],
    reason: Reason = "Rolled back by hand.",
    as_json: output.AsJson = False,
) -> None:
    """Take live traffic back to the old code, also after promotion. Exits 1 unless 0% is confirmed."""
    from likewise.rollouts.controlling import RolloutView

    kind = "runs" if id.startswith("run_") else "tasks"
    with open_client() as client:
        ordered = client.submit(RolloutView, f"/v1/{kind}/{segment(id)}/rollback", {"reason": reason})
        rollout = _await_rollback(client, ordered)
        confirmed = _is_confirmed(rollout)
        if as_json:
            output.print_reply(rollout)
        elif confirmed:
            output.say("Rolled back ", (rollout.flag, "bold"), ": the new code has 0% of traffic.")
            if not rollout.restores_data:
                output.say("Data that it has written stays as it is.")
        else:
            _say_unconfirmed(rollout)
        if client.lacks_worker():
            purpose = "rework it" if confirmed else "keep trying"
            output.say(f"No worker is running. To {purpose}, run:", err=True)
            output.verbatim(("  likewise worker --until-idle", "bold"), err=True)
    if not confirmed:
        raise typer.Exit(1)


@app.command()
def freeze(
    reason: Reason = "No reason given.",
    lift: Annotated[bool, typer.Option("--lift", help="Let rollouts go on.")] = False,
    as_json: output.AsJson = False,
) -> None:
    """Stop every rollout from starting or advancing. Rollbacks go on."""
    from likewise.rollouts.controlling import FreezeView

    path = "/v1/freeze/lift" if lift else "/v1/freeze"
    with open_client() as client:
        state = client.submit(FreezeView, path, {"reason": reason})
    if as_json:
        output.print_reply(state)
    elif state.frozen:
        output.say(f"Rollouts are frozen, by {state.by}: {state.reason}")
        output.say("Canaries stay where they are, and still roll back. `likewise freeze --lift` ends this.")
    else:
        output.say("Rollouts may go on.")


def _show_project(project: "LiveProject") -> None:
    output.heading(f"{project.repo}/{project.folder}".rstrip("/"))
    if project.commit and project.deployed_at:
        output.say("Deployed: ", (project.commit[:10], "bold"), f", {output.age(project.deployed_at)} ago.")
    else:
        output.say("Likewise has deployed nothing.")
    if project.deploying:
        output.say(f"A deploy of {project.deploying[:10]} is running or has failed, so that commit may be live.")
    rows = []
    for flag in project.flags:
        traffic, read = "none yet", ""
        if flag.percent is not None and flag.read_at:
            traffic, read = f"{flag.percent}%", f"{output.age(flag.read_at)} ago"
        rows.append((flag.name, traffic, read, flag.status, flag.task or flag.run))
    if rows:
        output.table(("Task", "Traffic", "Read back", "Status", "Id"), rows)
    for flag in project.flags:
        if flag.waits_for:
            output.say((flag.name, "bold"), f" waits: {output.one_line(flag.waits_for, 600)}")


def _is_confirmed(rollout: "RolloutView") -> bool:
    return rollout.status == "rolled_back" and not rollout.problem


def _await_rollback(client: Client, rollout: "RolloutView") -> "RolloutView":
    """The rollout after one try at rolling it back.

    When the API runs in this process there may be no worker, so the traffic hook is called here.
    """
    from likewise.rollouts.controlling import RolloutView

    if client.ctx:
        from likewise.rollouts.reconciler import reconcile

        reconcile(client.ctx.db, client.ctx.settings, rollout.id)
    deadline, earlier_problem = time.monotonic() + _CONFIRMATION_WAIT_S, rollout.problem
    while True:
        listed = client.items(RolloutView, "/v1/rollouts", run=rollout.run, task=rollout.task)
        rollout = next(each for each in listed if each.id == rollout.id)
        tried = client.ctx is not None or rollout.problem != earlier_problem
        if _is_confirmed(rollout) or tried or time.monotonic() > deadline:
            return rollout
        time.sleep(0.2)


def _say_unconfirmed(rollout: "RolloutView") -> None:
    output.say(("The rollback is not confirmed: ", "red"), "the new code may still have traffic.")
    output.say(rollout.problem or f"No worker has carried it out in {_CONFIRMATION_WAIT_S} s.")
    output.say("Workers keep trying. To do it by hand, run this beside likewise.toml:")
    output.verbatim((f"  {rollout.manual_rollback}", "bold"))
