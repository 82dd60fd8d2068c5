"""`likewise prune`."""

from datetime import timedelta
from typing import Annotated

import typer

from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import local_account

app = typer.Typer()


@app.command()
def prune(
    days: Annotated[int, typer.Option(min=0, max=36_500, help="Keep everything newer than this.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: output.AsJson = False,
) -> None:
    """Drop old checkpoints and traces of finished runs, and this machine's unused caches.

    Unfinished work, evidence, the report's figures and the audit record stay.
    """
    from likewise.base.settings import load_settings
    from likewise.operations import pruning
    from likewise.wiring import connect

    with connect(load_settings()) as ctx:
        pruned = pruning.prune(ctx, local_account(), older_than=timedelta(days=days), dry_run=dry_run)
    if as_json:
        output.print_json(pruned.model_dump())
    elif pruned.cache_entries or any(pruned.rows.values()):
        output.say("Would remove:" if dry_run else "Removed:")
        rows = [(kind, counted(count, "row")) for kind, count in pruned.rows.items()]
        caches = f"{pruned.cache_entries:,} ({pruned.cache_bytes / 1e6:,.1f} MB)"
        output.facts([*rows, ("cache entries", caches)], indent=2)
    else:
        output.say(f"Nothing older than {counted(days, 'day')} can go.")
