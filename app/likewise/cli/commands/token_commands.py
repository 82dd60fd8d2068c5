"""`likewise token`. These commands need the database itself: no token can make another."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.cli import output
from likewise.cli.client import local_account
from likewise.cli.output import AsJson

if TYPE_CHECKING:
    from likewise.infra.app_context import AppContext

app = typer.Typer()
_token = typer.Typer(
    help="Create, list, link and revoke tokens, in the database of this machine's settings.", no_args_is_help=True
)
app.add_typer(_token, name="token")


class RoleName(StrEnum):
    orchestrator = "orchestrator"
    approver = "approver"
    oncall = "oncall"
    app = "app"


@_token.command()
def create(
    name: Annotated[str, typer.Argument(help="The person or program that holds it. Decisions are made in this name.")],
    role: Annotated[list[RoleName], typer.Option(help="May repeat.")],
    days: Annotated[int | None, typer.Option(min=1, max=36_500, help="Let it expire after this many days.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new token. It is never shown again."""
    from likewise.access.people import ROLES
    from likewise.access.tokens import create_token

    roles = [each for each in ROLES if each in role]
    lifetime = timedelta(days=days) if days else None
    with _connected() as ctx:
        token, secret = create_token(ctx, name, roles, local_account(), lifetime)
    if as_json:
        output.print_json({**token.model_dump(), "token": secret})
    else:
        print(secret)


@_token.command("list")
def list_all(as_json: AsJson = False) -> None:
    """List tokens, without their secrets."""
    from likewise.access.tokens import list_tokens

    with _connected() as ctx:
        tokens = list_tokens(ctx)
    if as_json:
        output.print_json({"items": [token.model_dump() for token in tokens], "next": None})
    elif not tokens:
        output.say("There is no token yet. `likewise token create NAME --role ROLE` makes one.")
    else:
        rows = [
            (
                token.id,
                token.name,
                ", ".join(token.roles),
                output.coloured(token.status),
                token.expires_at and token.expires_at.date(),
            )
            for token in tokens
        ]
        output.table(("Token", "Name", "Roles", "Status", "Expires"), rows)


@_token.command()
def revoke(
    token: Annotated[str, typer.Argument(help="A token's id, or a name for all of that person's tokens.")],
    as_json: AsJson = False,
) -> None:
    """Revoke a token, with effect from the next request."""
    from likewise.access.tokens import revoke_tokens

    with _connected() as ctx:
        revoked = revoke_tokens(ctx, token, local_account())
    if as_json:
        output.print_json({"items": [each.model_dump() for each in revoked], "next": None})
    else:
        output.say("\n".join(f"Revoked {each.id} of {each.name}." for each in revoked) or "That was revoked already.")


@_token.command()
def link(
    name: Annotated[str, typer.Argument(help="The name on a token, a local account, or one in `on_behalf_of`.")],
    person: Annotated[str, typer.Argument(help="The name that the console shows after their single sign-on.")],
) -> None:
    """Say that a name belongs to someone who signs in, so that they count once and cannot approve their own work."""
    from likewise.access.identities import link_name

    with _connected() as ctx:
        link_name(ctx, name, person, local_account())
    output.say(f"{name} and {person} now count as one person.")


@contextmanager
def _connected() -> Iterator["AppContext"]:
    from likewise.base.settings import load_settings
    from likewise.wiring import connect

    with connect(load_settings()) as ctx:
        yield ctx
