"""`likewise pr`."""

from typing import Annotated

import typer

from likewise.cli import output
from likewise.cli.client import open_client, segment

app = typer.Typer()


@app.command()
def pr(
    run: Annotated[str, typer.Argument(help="A run's id.")],
    print_only: Annotated[bool, typer.Option("--print", help="Write its Markdown, and send nothing.")] = False,
    as_json: output.AsJson = False,
) -> None:
    """Open a run's pull request on GitHub, GitLab or Gitea, or bring it up to date."""
    from likewise.pull_requests.proposing import PullRequest, PullRequestText

    path = f"/v1/runs/{segment(run)}/pull-request"
    if print_only:
        with open_client() as client:
            text = client.read(PullRequestText, path)
        if as_json:
            output.print_reply(text)
        else:
            output.verbatim(text.body)
        return
    with open_client() as client:
        sent = client.submit(PullRequest, path, {})
    if as_json:
        output.print_reply(sent)
    elif sent.state != "open":
        output.verbatim(f"It is {sent.state}, and was left as it is: {sent.url}")
    elif sent.created:
        output.verbatim(f"Opened {sent.url}")
    else:
        output.verbatim(f"Updated {sent.url}")
