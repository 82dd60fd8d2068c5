"""`likewise rollback` and `freeze`."""

import time
from typing import Annotated

import typer

from likewise.cli import output
from likewise.cli.client import Client, Document, open_client, segment

app = typer.Typer()

_PATIENCE_S = 30

Reason = Annotated[str, typer.Option("--reason", "-m", help="Why, for the audit record.")]


@app.command()
def rollback(
    id: Annotated[str, typer.Argument(help="A task's id, or a run's if its rollout is run-wide.")],
    reason: Reason = "Rolled back by hand.",
    as_json: output.AsJson = False,
) -> None:
    """Take live traffic back to the old code, also after promotion. Exits 1 unless 0% is confirmed."""
    with open_client() as client:
        kind = "runs" if id.startswith("run_") else "tasks"
        rollout = _seen_through(client, client.post(f"/v1/{kind}/{segment(id)}/rollback", {"reason": reason}))
        confirmed = rollout["status"] == "rolled_back" and not rollout["problem"]
        if as_json:
            output.print_json(rollout)
        elif confirmed:
            output.say("Rolled back ", (rollout["flag"], "bold"), ": the new code has 0% of traffic.")
            if not rollout["restores_data"]:
                output.say("Data that it has written stays as it is.")
        else:
            _say_unconfirmed(rollout)
        if client.lacks_worker():
            output.say(f"No worker is running. To {'rework it' if confirmed else 'keep trying'}, run:", err=True)
            output.verbatim(("  likewise worker --until-idle", "bold"), err=True)
    raise typer.Exit(0 if confirmed else 1)


@app.command()
def freeze(
    reason: Reason = "No reason given.",
    lift: Annotated[bool, typer.Option("--lift", help="Let rollouts go on.")] = False,
    as_json: output.AsJson = False,
) -> None:
    """Stop every rollout from starting or advancing. Rollbacks go on."""
    with open_client() as client:
        state = client.post("/v1/freeze/lift" if lift else "/v1/freeze", {"reason": reason})
    if as_json:
        output.print_json(state)
    elif state["frozen"]:
        output.say(f"Rollouts are frozen, by {state['by']}: {state['reason']}")
        output.say("Canaries stay where they are, and still roll back. `likewise freeze --lift` ends this.")
    else:
        output.say("Rollouts may go on.")


def _seen_through(client: Client, rollout: Document) -> Document:
    """In process, call the hook here: there may be no worker. Otherwise wait for the server's first try."""
    if client.ctx:
        from likewise.rollouts.reconciler import reconcile

        reconcile(client.ctx.db, client.ctx.settings, rollout["id"])
    deadline, earlier_problem = time.monotonic() + _PATIENCE_S, rollout["problem"]
    while True:
        listed = client.items("/v1/rollouts", run=rollout["run"], task=rollout["task"])
        rollout = next(each for each in listed if each["id"] == rollout["id"])
        ended = rollout["status"] == "rolled_back" and not rollout["problem"]
        if ended or client.ctx or rollout["problem"] != earlier_problem or time.monotonic() > deadline:
            return rollout
        time.sleep(0.2)


def _say_unconfirmed(rollout: Document) -> None:
    output.say(("The rollback is not confirmed: ", "red"), "the new code may still have traffic.")
    output.say(rollout["problem"] or f"No worker has carried it out in {_PATIENCE_S} s.")
    output.say("Workers keep trying. To do it by hand, run this beside likewise.toml:")
    output.verbatim((f"  {rollout['manual_rollback']}", "bold"))
