"""Every request of the page passes through here: it is noted, and then answered, held, failed or sent to the server."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import CDPSession, Request, Route

from likewise.verifier.kinds.http.case_requests import FORM
from likewise.verifier.kinds.http.responses import CSRF_NAME, json_or_body
from likewise.verifier.kinds.page.case_steps import listed
from likewise.verifier.kinds.serving import exact_json

ORIGIN = "http://localhost"  # the browser maps it to the server, so no port shows anywhere
BLANK = f"{ORIGIN}/.likewise"
_CALLS = ("fetch", "xhr")
_REPORTS = ("ping", "eventsource")
_PART_OF_THE_PAGE = re.compile(r"\.(?:html?|css|m?js|vue|svg|wasm|map)$")
_MEANINGFUL_HEADER = re.compile(r"authorization|content-type|if-match|idempotency-key|x-(?!requested-with)")
# These may stream for ever, or never be read. The probe knows when a page is reading one.
_DONE_AT_FIRST_BYTE = ("Fetch", "Ping", "EventSource", "Media")


class Network:
    def __init__(self, session: CDPSession) -> None:
        self._under_way: dict[str, tuple[str, str]] = {}  # each request's address and document, by its id
        self._held: list[tuple[Route, Mapping[str, Any] | None]] = []
        self.events = 0
        self.begin({})
        # The page reports a request here before the script that made it returns. Playwright tells of it only later.
        session.on("Network.requestWillBeSent", self._started)
        session.on("Network.responseReceived", self._answered)
        session.on("Network.loadingFinished", self._ended)
        session.on("Network.loadingFailed", self._ended)
        session.on("Page.frameNavigated", self._navigated)
        session.send("Network.enable")
        session.send("Page.enable")

    def begin(self, api: Mapping[str, Any]) -> None:
        self._api = {request: list(listed(answers)) for request, answers in api.items()}
        self._orders: list[Mapping[str, Any]] = []
        self._noted: list[dict[str, Any]] = []
        self._held.clear()
        self._under_way.clear()
        self.refused: list[str] = []
        self._opened = ""
        self._calls: set[tuple[str, str]] = set()

    @property
    def server_was_called(self) -> bool:
        """Whether it was asked for more than the first page and files, and so may remember something."""
        return bool(self._calls)

    def _started(self, event: Any) -> None:
        self.events += 1
        address = event["request"]["url"]
        if event.get("loaderId") and address.startswith("http"):  # a worker's script ends out of our sight
            self._under_way[event["requestId"]] = (address, event["loaderId"])

    def _answered(self, event: Any) -> None:
        response = event["response"]
        # A development server answers with its page where it has no such file.
        is_missing = response["status"] == 404 or response["mimeType"] == "text/html"
        if event["type"] != "Document" and (is_missing or "last-modified" in map(str.lower, response["headers"])):
            self._calls.discard(("GET", response["url"]))
        if event["type"] in _DONE_AT_FIRST_BYTE:
            self._ended(event)

    def _ended(self, event: Any) -> None:
        self.events += 1
        self._under_way.pop(event["requestId"], None)

    def _navigated(self, event: Any) -> None:
        self.events += 1
        frame = event["frame"]
        if "parentId" not in frame:
            self._under_way = {key: each for key, each in self._under_way.items() if each[1] == frame["loaderId"]}

    def awaited(self) -> list[str]:
        """The addresses whose answers are still to come, leaving out those that are held."""
        held = Counter(route.request.url for route, _ in self._held if not route.request.failure)
        return list(Counter(address for address, _ in self._under_way.values()) - held)

    def take_requests(self) -> list[dict[str, Any]]:
        """Frameworks start their effects in different orders, so order counts only among requests to one path."""
        noted, self._noted = self._noted, []
        return sorted(noted, key=lambda request: request["path"])

    def order(self, step: Mapping[str, Any]) -> None:
        """Hold or fail the next call that the step names."""
        self._orders.append(step)

    def release(self) -> None:
        """Deliver the oldest held answer, unless the page has given up on it."""
        if self._held:
            route, answer = self._held.pop(0)
            if not route.request.failure:
                self._deliver(route, answer)

    def handle(self, route: Route) -> None:
        request = route.request
        if request.url == BLANK:
            route.fulfill(content_type="text/html", body='<link rel="icon" href="data:,">')
            return
        if _is_behaviour(request):
            self._noted.append(_meaning(request))
        answer = self._stated_answer(request)
        held = bool(answer and answer.get("hold"))
        if request.resource_type in _CALLS and _is_behaviour(request):
            held |= self._take_order("hold", request) is not None
            if failure := self._take_order("fail", request):
                answer = {"status": failure.get("status"), "json": {}, "fail": "status" not in failure}
        if held:
            self._held.append((route, answer))
        else:
            self._deliver(route, answer)

    def _take_order(self, what: str, request: Request) -> Mapping[str, Any] | None:
        for order in self._orders:
            if order["api"] == what and _matches(order.get("path", "*"), request):
                self._orders.remove(order)
                return order
        return None

    def _stated_answer(self, request: Request) -> Mapping[str, Any] | None:
        """The longest key wins, since a case's keys have no order."""
        for key in sorted(self._api, key=lambda key: (-len(key), key)):
            if _matches(key, request):
                answers = self._api[key]
                answer: Mapping[str, Any] = answers.pop(0) if len(answers) > 1 else answers[0]
                return answer
        return None

    def _deliver(self, route: Route, answer: Mapping[str, Any] | None) -> None:
        request = route.request
        if answer and answer.get("fail"):
            route.abort()
        elif answer is not None and answer.keys() != {"hold"}:
            headers = {name.lower(): str(value) for name, value in answer.get("headers", {}).items()}
            body = answer.get("body", "")
            if "json" in answer:
                body = exact_json(answer["json"])
                headers.setdefault("content-type", "application/json")
            route.fulfill(status=answer.get("status", 200), headers=headers, body=body)
        elif _is_ours(request.url):
            self._opened = self._opened or request.url
            if _is_behaviour(request) or (request.resource_type == "document" and request.url != self._opened):
                self._calls.add((request.method, request.url))
            route.continue_()
        else:
            self.refused.append(request.url)
            route.abort("aborted")  # unlike other failures, this leaves the page where it is


def _is_ours(address: str) -> bool:
    return address.startswith(f"{ORIGIN}/")


def local(address: str) -> str:
    if _is_ours(address):
        return address.removeprefix(ORIGIN)
    return address


def _matches(key: str, request: Request) -> bool:
    """`key` is a path, with or without a method and a query. A star stands for any text."""
    method, _, wanted = key.rpartition(" ")
    address = local(request.url)
    if "?" not in wanted:
        address = address.partition("?")[0]
    pattern = ".*".join(map(re.escape, wanted.split("*")))
    return method.upper() in ("", request.method) and bool(re.fullmatch(pattern, address))


def _is_behaviour(request: Request) -> bool:
    """How a page is split into scripts, styles and templates is its framework's business."""
    if request.method != "GET":
        return True
    if request.resource_type == "document":
        return not _is_ours(request.url)
    return request.resource_type in (*_CALLS, *_REPORTS) and not _PART_OF_THE_PAGE.search(urlsplit(request.url).path)


def _meaning(request: Request) -> dict[str, Any]:
    path, _, query = local(request.url).partition("?")
    headers = {name: value for name, value in request.headers.items() if _MEANINGFUL_HEADER.match(name)}
    media_type, _, parameters = headers.pop("content-type", "").partition(";")
    shown: dict[str, Any] = {"method": request.method, "path": path, "query": _parameters(query)}
    if content := request.post_data_buffer:
        headers["content-type"] = media_type
        text = content.decode(errors="backslashreplace")
        if boundary := parameters.partition("boundary=")[2]:
            text = text.replace(boundary, "boundary")
        shown |= {"form": _parameters(text)} if media_type == FORM else json_or_body(text, media_type)
    shown["headers"] = {name: _unless_token(name, value) for name, value in headers.items()}
    return shown


def _parameters(text: str) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True, errors="backslashreplace"):
        values.setdefault(name, []).append(_unless_token(name, value))
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}


def _unless_token(name: str, value: str) -> str:
    if CSRF_NAME.search(name) and len(value) >= 16:
        return "<token>"
    return value
