"""The one client of the REST API: over HTTP at LIKEWISE_URL, or else in this process."""

import os
import pwd
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from likewise.base.errors import BadInput, Conflict, Forbidden, LikewiseError, NotFound, Unavailable
from likewise.cli import output

if TYPE_CHECKING:
    import httpx

    from likewise.base.settings import Settings
    from likewise.infra.app_context import AppContext

Document = dict[str, Any]

_ID = re.compile("(run|task|review|trial)_[0-9a-f]{12}")
_RUNS_SEARCHED = 10
_TIMEOUT_S = 120
_ERRORS = {400: BadInput, 403: Forbidden, 404: NotFound, 409: Conflict, 413: BadInput, 422: BadInput, 503: Unavailable}


class ApiRefused(LikewiseError):
    """An approval that lacks something. `problem` is the whole problem document."""

    def __init__(self, problem: Document) -> None:
        super().__init__(output.safe(problem["detail"]), code=problem["code"])
        self.problem = problem


@dataclass(frozen=True)
class Client:
    http: "httpx.Client"
    ctx: "AppContext | None" = None  # when the API runs in this process

    def get(self, path: str, **query: object) -> Document:
        return self._document(self.send("GET", path, query=query))

    def post(self, path: str, body: Mapping[str, object] | None = None) -> Document:
        return self._document(self.send("POST", path, body=body or {}))

    def items(self, path: str, **query: object) -> Iterator[Document]:
        """Every item of a list, page after page."""
        query = {"limit": 1000, **query}
        while True:
            page = self.get(path, **query)
            yield from page["items"]
            if not page["next"]:
                return
            query["after"] = page["next"]

    def send(
        self, method: str, path: str, *, query: Mapping[str, object] | None = None, body: object = None
    ) -> "httpx.Response":
        """Raises the error that a problem document describes."""
        import httpx

        from likewise.base.exact_json import dump_exact
        from likewise.base.text import clean

        given = {name: clean(str(value)) for name, value in (query or {}).items() if value is not None}
        content = None if body is None else dump_exact(body)
        try:
            response = self.http.request(
                method, path, params=given, content=content, headers={"Content-Type": "application/json"}
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(
                f"{self._address} does not answer ({output.one_line(error)}). "
                "Start `likewise serve` there, or unset LIKEWISE_URL to work in this process."
            ) from None
        if not response.is_success:
            raise self._error(response)
        return response

    def lacks_worker(self) -> bool:
        """Known only in process. A server is taken to have its workers."""
        from likewise.threads import jobs

        if self.ctx is None:
            return False
        with self.ctx.db.read() as tx:
            return jobs.live_workers(tx, self.ctx.settings.lease_s) == 0

    def say_if_no_worker(self) -> None:
        if self.lacks_worker():
            output.say("No worker is running. To carry this out, run:", err=True)
            output.verbatim(("  likewise worker --until-idle", "bold"), err=True)

    @property
    def _address(self) -> str:
        return str(self.http.base_url.copy_with(userinfo=b""))

    def _document(self, response: "httpx.Response") -> Document:
        from likewise.base.exact_json import load_exact

        try:
            document = load_exact(response.content)
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise self._not_ours(response)
        return document

    def _error(self, response: "httpx.Response") -> LikewiseError:
        problem = self._document(response)
        if not {"code", "detail"} <= problem.keys():
            return self._not_ours(response)
        if problem.get("missing"):
            return ApiRefused(problem)
        return _ERRORS.get(response.status_code, LikewiseError)(output.safe(problem["detail"]), code=problem["code"])

    def _not_ours(self, response: "httpx.Response") -> Unavailable:
        return Unavailable(f"{self._address} answered {response.status_code}, but not as Likewise. Check LIKEWISE_URL.")


def segment(name: str) -> str:
    """What a person typed, as one part of a path."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def kind_of(name: str) -> str | None:
    """What an id names, or None if this is no id."""
    found = _ID.fullmatch(name)
    return found[1] if found else None


def find_task(client: Client, name: str) -> str:
    """A task's id, given that or its name in one of the latest runs."""
    if kind_of(name):
        return name
    for run in client.get("/v1/runs", limit=_RUNS_SEARCHED)["items"]:
        for task in client.items(f"/v1/runs/{run['id']}/tasks"):
            if task["name"] == name:
                return str(task["id"])
    raise NotFound(f"{name!r} is no id, and no task of a recent run has that name. `likewise status` lists the runs.")


def local_account() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


@contextmanager
def open_client(settings: "Settings | None" = None) -> Iterator[Client]:
    import httpx

    from likewise.base.settings import load_settings

    settings = settings or load_settings()
    if settings.url:
        if not settings.url.startswith(("http://", "https://")):
            raise BadInput("LIKEWISE_URL must start with http:// or https://, such as http://127.0.0.1:8000.")
        try:
            http = httpx.Client(base_url=settings.url, headers=_authorization(settings), timeout=_TIMEOUT_S)
        except httpx.InvalidURL as error:
            raise BadInput(f"LIKEWISE_URL is no address: {output.one_line(error)}. Correct it.") from None
        with http:
            yield Client(http)
        return

    from likewise.cli.in_process import InProcess
    from likewise.wiring import connect

    with connect(settings) as ctx:
        transport = InProcess(ctx, None if settings.token else local_account())
        with httpx.Client(base_url="http://likewise", headers=_authorization(settings), transport=transport) as http:
            yield Client(http, ctx)


def _authorization(settings: "Settings") -> dict[str, str]:
    if settings.token is None:
        return {}
    secret = settings.token.get_secret_value().strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise BadInput("LIKEWISE_TOKEN holds characters that no token has. Copy it again from `likewise token create`.")
    return {"Authorization": f"Bearer {secret}"}
