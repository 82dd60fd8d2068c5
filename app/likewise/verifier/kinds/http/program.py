"""The harness of an `http` side. Each case has a server of its own, since nothing less empties its memory."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from likewise.verifier.kinds.http.case_requests import Filler, NoSuchValue, method_of, requests_of
from likewise.verifier.kinds.http.cookies import REMOVED, Cookie, Jar
from likewise.verifier.kinds.http.random_values import RandomValues, hidden, tokens_in
from likewise.verifier.kinds.http.responses import Response
from likewise.verifier.kinds.http.server import Server, free_port
from likewise.verifier.kinds.serving import Answer, CannotRun, serve

_MAX_BODY_BYTES = 8 * 2**20


class HttpHarness:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._is_old = options["side"] == "old"
        # The database is reset between cases only, so with one a case cannot run twice.
        self._can_repeat = not options["has_database"]
        self._server = Server(options)
        self._random_values = RandomValues()

    def answer(self, case: Any) -> Answer:
        requests = requests_of(case)
        responses = self._run(requests, seed=1)
        statuses = [each["status"] for each in responses if "status" in each]
        if any(status is None or status >= 500 for status in statuses):
            print(self._server.output(), file=sys.stderr)
        # Two servers that are both broken, or both lack the route, must not count as two that work alike.
        if all(map(_shows_nothing, responses)):
            kind = ", ".join(f"status {status or 'none'}" for status in statuses)
            return {"error": {"kind": kind, "message": self._last_words(statuses)}}
        return {"output": {"responses": self._without_chance(responses, case)}}

    def _without_chance(self, responses: list[dict[str, Any]], case: Any) -> Any:
        cookies = [each for response in responses for each in response.get("cookies", {}).values() if each != REMOVED]
        drawn: set[str] = set()
        if self._can_repeat:
            drawn = self._random_values.drawn(responses, case, lambda: self._run(requests_of(case), seed=2))
        for cookie in cookies:
            tokens = tokens_in(cookie["value"])
            # No client looks inside such a cookie, so its form is not compared either.
            if tokens and (not self._can_repeat or not drawn.isdisjoint(tokens)):
                cookie["value"] = "<token>"
        return hidden(responses, drawn)

    def _last_words(self, statuses: list[int | None]) -> str:
        if set(statuses) == {404}:
            return "The server has no such page."
        return f"The server failed. Its output:\n{self._server.output() or '(none)'}"

    def _run(self, requests: list[dict[str, Any]], seed: int) -> list[dict[str, Any]]:
        jar = Jar()
        shown: list[dict[str, Any]] = []
        values: list[Callable[[], Any]] = []
        self._server.start(free_port(), seed)
        try:
            for request in requests:
                try:
                    response = self._send(request, Filler(values), jar)
                except NoSuchValue as lack:
                    if self._is_old and (shown[lack.position].get("status") or 500) < 400:
                        raise CannotRun(f"`requests.{len(shown)}` cannot be sent: {lack}.") from None
                    shown.append({"not_sent": str(lack)})
                    values.append(dict)
                except (OSError, HTTPException):
                    shown.append({"status": None})
                    values.append(dict)
                else:
                    shown.append(response.meaning())
                    values.append(response.values)
        finally:
            self._server.stop()
        return shown

    def _send(self, request: Mapping[str, Any], filler: Filler, jar: Jar) -> Response:
        server = self._server
        target, content = filler.path(request), filler.content(request)
        path = target.partition("?")[0]
        headers = {"host": f"127.0.0.1:{server.port}", "accept": "*/*", **filler.headers(request)}
        if cookies := jar.header(path, headers.pop("cookie", "")):
            headers["cookie"] = cookies
        if not server.is_running:
            raise ConnectionError
        with closing(HTTPConnection(server.host, server.port)) as connection:
            encoded = {name.title(): value.encode(errors="surrogateescape") for name, value in headers.items()}
            connection.request(method_of(request), target, content, encoded)
            received = connection.getresponse()
            body = received.read(_MAX_BODY_BYTES + 1)
            if len(body) > _MAX_BODY_BYTES:
                raise CannotRun(f"The answer to {path} is larger than {_MAX_BODY_BYTES // 2**20} MB.")
            if received.length:  # it promised more than it sent
                raise ConnectionError
        set_cookies = [Cookie.parse(header, path) for header in received.headers.get_all("set-cookie", [])]
        for cookie in set_cookies:
            jar.keep(cookie)
        return Response(received.status, received.headers, body, set_cookies, server.port)


def _shows_nothing(response: Mapping[str, Any]) -> bool:
    status = response.get("status") or 500
    return (status == 404 or status >= 500) and not response.keys() & {"json", "body", "cookies"}


if __name__ == "__main__":
    serve(HttpHarness(json.loads(sys.argv[1])).answer)
