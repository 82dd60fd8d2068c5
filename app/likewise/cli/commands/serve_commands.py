"""`likewise serve`, `worker` and `migrate`."""

import gc
import logging
import resource
import signal
import socket
import sys
import threading
from contextlib import ExitStack
from typing import Annotated

import typer

from likewise.base.errors import Unavailable
from likewise.cli.commands.console_command import sign_in_link

app = typer.Typer()

_OPEN_FILES = 8192

Concurrency = Annotated[int, typer.Option(min=1, max=256, help="How many tasks to work on at once.")]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    worker: Annotated[bool, typer.Option("--worker/--no-worker", help="Also work on tasks.")] = True,
    concurrency: Concurrency = 4,
) -> None:
    """Serve the REST API and the console, with a worker."""
    import uvicorn

    from likewise import wiring
    from likewise.base.logs import configure_logging
    from likewise.base.settings import load_settings

    settings = load_settings()
    configure_logging(settings, service=True)
    # uvicorn raises the signal again after it stops. This handler absorbs it, so that the worker can finish its steps.
    stop = _stop_signal()
    _allow_open_files()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        ctx = stack.enter_context(wiring.connect(settings))
        served = stack.enter_context(wiring.served_app(ctx))
        config = uvicorn.Config(served, log_config=None, access_log=False, timeout_graceful_shutdown=3)
        if worker:
            stack.enter_context(wiring.running_worker(ctx, concurrency))
        url_host = f"[{host}]" if ":" in host else host
        address = f"http://{url_host}:{listener.getsockname()[1]}"
        typer.echo(f"Likewise is listening on {address}")
        if host in ("127.0.0.1", "::1", "localhost"):
            typer.echo(f"Open the console (this link works once): {sign_in_link(ctx, address)}")
        server = uvicorn.Server(config)
        threading.Thread(target=lambda: setattr(server, "should_exit", stop.wait()), daemon=True).start()
        _shorten_pauses()
        server.run([listener])


@app.command()
def worker(
    concurrency: Concurrency = 4,
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Exit once nothing will move soon.")] = False,
) -> None:
    """Work on tasks. Any number of workers may share one database."""
    from likewise import wiring
    from likewise.base.logs import configure_logging
    from likewise.base.settings import load_settings

    settings = load_settings()
    configure_logging(settings, service=True)
    stop = _stop_signal()
    with wiring.connect(settings) as ctx, wiring.running_worker(ctx, concurrency) as running:
        logging.getLogger(__name__).info("Working on up to %d tasks at once.", concurrency)
        while not stop.wait(0.2) and not (until_idle and running.is_idle()):
            pass


@app.command()
def migrate() -> None:
    """Bring the database's schema up to date. Every other command does this too as it starts."""
    from likewise import wiring
    from likewise.base.settings import load_settings
    from likewise.infra.postgres.migrate import migrate as apply

    with wiring.database_url(load_settings()) as url:
        applied = apply(url)
    if applied:
        typer.echo(f"Applied {', '.join(applied)}.")
    else:
        typer.echo("The schema is up to date.")


def _stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _allow_open_files() -> None:
    """Each stream is a socket, and the usual allowance is 1,024."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
    if allowed != resource.RLIM_INFINITY and allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _shorten_pauses() -> None:
    """A flag reading waits for the interpreter's lock after each system call, and for every collection of garbage."""
    sys.setswitchinterval(0.0005)
    gc.freeze()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
