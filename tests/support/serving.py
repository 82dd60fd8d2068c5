"""The app as `likewise serve` builds it, with its lanes, on a thread of the test's own process."""

import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from likewise.wiring import served_app
from tests.support.engine import wait_for


@contextmanager
def served(ctx, token):
    """Gives a client, which has the app as `.app`."""
    with served_app(ctx) as app, socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_for(lambda: server.started)
            with httpx.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}",
                headers={"Authorization": f"Bearer {token}"},
                timeout=60,
                trust_env=False,
            ) as client:
                client.app = app
                yield client
        finally:
            server.should_exit = True
            thread.join()
