"""A Postgres of a test's own, to stop or to freeze, and a crowd of callers."""

import asyncio
import os
import signal
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from likewise.infra.postgres.embedded import Server


@contextmanager
def own_postgres(folder):
    server = Server(folder)
    server.start("-c fsync=off")
    try:
        yield server
    finally:
        server.stop("immediate")


@contextmanager
def frozen(server):
    """Signals only that server's postmaster, and the processes that it has started."""
    postmaster = int((server.folder / "data/postmaster.pid").read_text().split()[0])
    os.kill(postmaster, signal.SIGSTOP)
    children = []
    try:
        while _status(postmaster)[0] != "T":
            time.sleep(0.01)
        children = children_of(postmaster)
        _signal(children, signal.SIGSTOP)
        yield
    finally:
        _signal([*children, postmaster], signal.SIGCONT)


@contextmanager
def stopped(server, *options):
    server.stop("fast")
    try:
        yield
    finally:
        server.start(*options)


def children_of(parent):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(_status(folder.name)[1]) == parent:
                found.append(int(folder.name))
    return found


def _status(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def request_bytes(method, path, headers, body=b""):
    lines = [f"{method} {path} HTTP/1.1", "Host: likewise", f"Content-Length: {len(body)}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + body


def all_at_once(url, requests, timeout_s=60):
    """Each request's status, head and seconds of waiting. Plain sockets, since a client library would be the slower."""
    address = urlsplit(url)

    async def call(request):
        start = time.perf_counter()
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        try:
            writer.write(request)
            head = (await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), timeout_s)).decode()
            return int(head.split()[1]), head, time.perf_counter() - start
        except TimeoutError:
            return None, "", timeout_s
        finally:
            writer.close()

    async def crowd():
        return await asyncio.gather(*map(call, requests))

    return asyncio.run(crowd())
