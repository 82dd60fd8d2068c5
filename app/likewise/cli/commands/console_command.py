"""`likewise console`."""

from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from likewise.cli.client import local_account

if TYPE_CHECKING:
    from likewise.infra.app_context import AppContext

app = typer.Typer()


@app.command()
def console(
    url: Annotated[str | None, typer.Option(help="Where `likewise serve` listens.")] = None,
    name: Annotated[str | None, typer.Option("--as", help="Who signs in. The default is your account.")] = None,
    page: Annotated[str, typer.Option("--next", help="The page to open.")] = "/",
) -> None:
    """Print a link that signs you in to the console, once, as approver and on-call. Your own can start runs too."""
    from likewise import wiring
    from likewise.base.settings import load_settings

    settings = load_settings()
    address = url or settings.public_url or settings.url or "http://127.0.0.1:8000"
    with wiring.connect(settings) as ctx:
        typer.echo(sign_in_link(ctx, address, name, page))


def sign_in_link(ctx: "AppContext", address: str, name: str | None = None, page: str = "/") -> str:
    from likewise.access.sessions import one_time_code

    query = {"code": one_time_code(ctx, name or local_account(), local_account())}
    if page != "/":
        query["next"] = page
    return f"{address.rstrip('/')}/sign-in?{urlencode(query)}"
