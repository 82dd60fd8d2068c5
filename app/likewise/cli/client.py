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
    from likewise.cli.api_replies import ReplyModel
    from likewise.infra.app_context import AppContext
    from likewise.web.problems import Problem

_ID = re.compile("(run|task|review|trial)_[0-9a-f]{12}")
_RUNS_SEARCHED = 10
_TIMEOUT_S = 120
_ERRORS = {400: BadInput, 403: Forbidden, 404: NotFound, 409: Conflict, 413: BadInput, 422: BadInput, 503: Unavailable}


class ApiRefused(LikewiseError):
    """An approval that the server refused. `missing` lists the requirements that it does not meet."""

    def __init__(self, problem: "Problem") -> None:
        super().__init__(output.safe(problem.detail), code=problem.code)
        self.missing = problem.missing or []


@dataclass(frozen=True)
class Client:
    http: "httpx.Client"
    ctx: "AppContext | None" = None  # when the API runs in this process

    def read(self, model: "type[ReplyModel]", path: str, **query: object) -> "ReplyModel":
        """GET, with the reply parsed as `model`."""
        return self._parse(model, self.get(path, **query))

    def submit(self, model: "type[ReplyModel]", path: str, body: Mapping[str, object]) -> "ReplyModel":
        """POST, with the reply parsed as `model`."""
        return self._parse(model, self.post(path, body))

    def items(self, model: "type[ReplyModel]", path: str, **query: object) -> "Iterator[ReplyModel]":
        """Every item of a list, page after page."""
        from likewise.base.paging import MAX_LIMIT, Page

        query = {"limit": MAX_LIMIT, **query}
        while True:
            page = self.read(Page[model], path, **query)  # type: ignore[valid-type]
            yield from page.items
            if not page.next:
                return
            query["after"] = page.next

    def get(self, path: str, **query: object) -> Any:
        """The reply as plain JSON. Commands use `read`."""
        return self._json(self.send("GET", path, query=query))

    def post(self, path: str, body: Mapping[str, object]) -> Any:
        """The reply as plain JSON. Commands use `submit`."""
        return self._json(self.send("POST", path, body=body))

    def send(
        self, method: str, path: str, *, query: Mapping[str, object] | None = None, body: object = None
    ) -> "httpx.Response":
        """Raises the error that a problem document describes."""
        import httpx

        from likewise.base.json_text import dump_json
        from likewise.base.text import clean

        given = {name: clean(str(value)) for name, value in (query or {}).items() if value is not None}
        content = None if body is None else dump_json(body)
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
        """Only checked when the API runs in this process. A remote server is assumed to have workers."""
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

    def _json(self, response: "httpx.Response") -> object:
        from likewise.base.json_text import load_exact

        try:
            document = load_exact(response.content)
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise self._not_ours(response)
        return document

    def _parse(self, model: "type[ReplyModel]", document: object) -> "ReplyModel":
        from pydantic import ValidationError

        from likewise.cli.api_replies import parse_reply

        try:
            return parse_reply(model, document)
        except ValidationError as error:
            first = error.errors()[0]
            field = output.one_line(".".join(map(str, first["loc"])))
            raise Unavailable(
                f"{self._address} answered, but not as Likewise does (`{field}`: {first['msg']}). "
                "Check LIKEWISE_URL, and that the server's release is not older than this one."
            ) from None

    def _error(self, response: "httpx.Response") -> LikewiseError:
        from pydantic import ValidationError

        from likewise.cli.api_replies import parse_reply
        from likewise.web.problems import Problem

        try:
            problem = parse_reply(Problem, self._json(response))
        except ValidationError:
            return self._not_ours(response)
        if problem.missing:
            return ApiRefused(problem)
        error_class = _ERRORS.get(response.status_code, LikewiseError)
        return error_class(output.safe(problem.detail), code=problem.code)

    def _not_ours(self, response: "httpx.Response") -> Unavailable:
        return Unavailable(f"{self._address} answered {response.status_code}, but not as Likewise. Check LIKEWISE_URL.")


def segment(name: str) -> str:
    """Escape what a person typed, so that it is one segment of a URL path and cannot name another route."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def kind_of(name: str) -> str | None:
    """The kind of thing that an id names, such as `run`. None if `name` is not an id."""
    found = _ID.fullmatch(name)
    if found is None:
        return None
    return found[1]


def find_task(client: Client, name: str) -> str:
    """A task's id, given that or its name in one of the latest runs."""
    from likewise.base.paging import Page
    from likewise.operations.browsing import RunView, TaskView

    if kind_of(name):
        return name
    for run in client.read(Page[RunView], "/v1/runs", limit=_RUNS_SEARCHED).items:
        for task in client.items(TaskView, f"/v1/runs/{run.id}/tasks"):
            if task.name == name:
                return task.id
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
        account = None if settings.token else local_account()
        transport = InProcess(ctx, account)
        with httpx.Client(base_url="http://likewise", headers=_authorization(settings), transport=transport) as http:
            yield Client(http, ctx)


def _authorization(settings: "Settings") -> dict[str, str]:
    if settings.token is None:
        return {}
    secret = settings.token.get_secret_value().strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise BadInput("LIKEWISE_TOKEN holds characters that no token has. Copy it again from `likewise token create`.")
    return {"Authorization": f"Bearer {secret}"}
