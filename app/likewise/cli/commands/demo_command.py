"""`likewise demo`."""

from typing import Annotated

import typer

from likewise.cli import output

app = typer.Typer()

_INTERRUPTED = 130


@app.command()
def demo(
    review: Annotated[bool, typer.Option("--review", help="Be approver and on-call yourself, in the browser.")] = False,
) -> None:
    """Play a whole migration on the bundled example. It needs no API key, and works in a scratch folder."""
    from likewise.cli.story.acts import play

    try:
        play(review=review)
    except KeyboardInterrupt:
        output.say("\nStopped, along with every process that the demo started.", err=True)
        raise typer.Exit(_INTERRUPTED) from None
