"""What search needs to know about requests and responses."""

import re
from collections.abc import Hashable, Iterator, Sequence
from http import HTTPMethod
from random import Random
from typing import Any
from weakref import WeakKeyDictionary

from likewise.base.values import JsonText
from likewise.compare.comparison import compare_replies
from likewise.compare.rules import scope_of, show_path
from likewise.verifier.kinds.http.case_requests import method_of, referred_to, requests_of
from likewise.verifier.kinds.http.request_variations import Request, in_form, in_value, route_of
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.serving import CannotRun, exact_json
from likewise.verifier.search.documents import Path, load
from likewise.verifier.search.oddities import Oddity

_COMPARED_NUMBER = re.compile(r"(?:[<>]=?|===?|\b(?:min|max)\([^()\n]*?)\s*(\d{1,7})\b(?![.<])")
_METHOD = re.compile(r'"method": ?"(\w+)"')
_MOST_CONSTANTS = 8
# PHP prints these into a page whose status is 200.
_PHP_COMPLAINT = re.compile(r"(?:Warning|Notice|Fatal error|Deprecated)(?:</b>)?: .* on line (?:<b>)?\d")
_FRAMEWORKS_PAGE = "the status is the same, and the old code leaves the page to its framework"


class FirstTimes:
    """Lets each seed leave out what another has tried. Held-out seeds have their own generator, and so a record."""

    def __init__(self) -> None:
        self._tried: WeakKeyDictionary[Random, set[Hashable]] = WeakKeyDictionary()

    def is_first(self, random: Random, what: Hashable) -> bool:
        tried = self._tried.setdefault(random, set())
        is_first = what not in tried
        tried.add(what)
        return is_first


class HttpKnowledge(InputKnowledge):
    share = 0.7

    def __init__(self, context: InputContext) -> None:
        code = "\n".join([*map(context.read, context.source), *context.new_code])
        self._constants = list(dict.fromkeys(map(int, _COMPARED_NUMBER.findall(code))))
        self._first_times = FirstTimes()
        self._methods = {*HTTPMethod, *(name.upper() for name in _METHOD.findall(exact_json(context.cases)))}

    def outline(self) -> dict[str, Any]:
        request = {
            "method": {"type": "string", "examples": ["GET", "POST", "PUT", "PATCH", "DELETE"]},
            "path": {"type": "string"},
            "headers": {"type": "object", "additionalProperties": {"title": "Header", "type": "string"}},
            "json": {"title": "JSON body"},
            "body": {"type": "string", "contentMediaType": "text/plain"},
        }
        return {
            "properties": {"requests": {"items": {"title": "Request", "properties": request, "required": ["path"]}}}
        }

    def variations(self, document: Any, answer: JsonText, random: Random) -> Iterator[Any]:
        requests = document.get("requests", [{}]) if self.repaired(document) is not None else []
        statuses = [response.get("status") or 500 for response in _responses(answer)]
        # A request that is refused anyway shows little of how its parameters are read.
        places = [(at, status < 400) for at, status in enumerate(statuses[: len(requests)])]
        later = []
        for at, is_served in sorted(places, key=lambda place: not place[1]):
            for change, request in in_form(requests[at]):
                varied = _with_request(document, requests, at, request)
                if is_served and self._first_times.is_first(random, (route_of(requests[at]), change)):
                    yield varied
                else:
                    later.append(varied)
        constants = random.sample(self._constants, min(len(self._constants), _MOST_CONSTANTS))
        sooner = [
            _with_request(document, requests, at, request)
            for at, _ in places
            for request in in_value(requests[at], constants)
        ]
        sooner += [document | {"requests": [*requests, each]} for each in requests if method_of(each) != "GET"]
        for some in (sooner, later):
            random.shuffle(some)
            yield from some

    def varies(self, path: Path) -> bool:
        return path[:1] == ("tables",) or (path[2:3] == ("json",) and len(path) > 3)

    def repaired(self, document: Any) -> Any | None:
        """Shrinking cuts any text short, and "users" for "/users" or "OST" for "POST" is no simpler to read."""
        try:
            requests = requests_of(document)
        except CannotRun:
            return None
        if any(method_of(request) not in self._methods for request in requests):
            return None
        if "requests" not in document:
            return document
        return document | {"requests": [_with_whole_path(request) for request in requests]}

    def oddities(self, document: Any, found: list[Oddity]) -> list[Oddity]:
        """Any client can send any method, path and parameter."""
        return [each for each in found if ".json." in each.label or each.label.startswith("tables")]

    def simpler(self, document: Any) -> Iterator[Any]:
        requests = document.get("requests", [])
        yield from (document | {"requests": [request]} for request in requests)
        yield from (document | {"requests": requests[:end]} for end in range(2, len(requests)))

    def crash(self, answer: JsonText) -> str | None:
        for response in _responses(answer):
            status = response.get("status", 200)
            if status is None:
                return "it gives no answer"
            if status == 500 or (status > 500 and not _has_body(response)):
                return f"status {status}"
            if _PHP_COMPLAINT.search(str(response.get("body"))):
                return "PHP prints a warning"
        if "error" in load(answer):
            return ""
        return None

    def doubt(self, document: Any, old: JsonText, new: JsonText, paths: Sequence[str]) -> str | None:
        before, after = _responses(old), _responses(new)
        if [each.get("status") for each in before] != [each.get("status") for each in after]:
            return None
        for difference in compare_replies(old, new, scope_of([]))[1]:
            if show_path(difference.path, general=True) not in paths:
                continue
            path = difference.path
            if "tables" in path[:1]:
                return None
            concerned = before
            if "responses" in path[:-1]:
                concerned = [before[int(path[path.index("responses") + 1])]]
            if not all((each.get("status") or 0) >= 300 and not _has_body(each) for each in concerned):
                return None
            if "responses" in path and not {"json", "body", "content-type"} & set(path):
                return None
        return _FRAMEWORKS_PAGE


def _with_whole_path(request: Request) -> Request:
    if request.get("path", "/").startswith(("/", "{{", "http://", "https://")):
        return request
    return request | {"path": f"/{request['path']}"}


def _with_request(document: Any, requests: list[Request], at: int, request: Request) -> Any:
    """After a change that could store something, the reads that followed stay, to show what it stored."""
    after = []
    if method_of(request) != "GET":
        reads = [each for each in requests[at:] if method_of(each) == "GET"]
        after = [each for each in reads if all(earlier < at for earlier in referred_to(each))]
    return document | {"requests": [*requests[:at], request, *after]}


def _responses(answer: JsonText) -> list[dict[str, Any]]:
    """Also from an answer that a database has wrapped, and from an error, whose kind lists the statuses."""
    reply = load(answer)
    output = reply.get("output")
    if not isinstance(output, dict):
        output = {"error": (reply.get("error") or {}).get("kind")}
    if "error" in output:
        statuses = re.findall(r"status (\d+|none)", str(output["error"]))
        return [{"status": None if status == "none" else int(status)} for status in statuses]
    result = output.get("result", output)
    return list(result.get("responses", [])) if isinstance(result, dict) else []


def _has_body(response: dict[str, Any]) -> bool:
    return "json" in response or "body" in response
