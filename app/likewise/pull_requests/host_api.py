"""Requests to one repository's API. No redirect or link is followed, so the token goes to no other address."""

import base64
import itertools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from likewise.base.errors import Conflict, Fault
from likewise.base.text import clean, shorten
from likewise.pull_requests.destination import Credential

_MAX_PAGES = 200
_CURES = {
    401: "Renew the token that git has for this host.",
    403: "Give the token the right to write pull requests in this repository.",
    404: "Check the repository's address, and that the token may see it.",
}


class HostRefused(Conflict):
    """Asking again would not change the answer."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, code="host_refused")
        self.status = status


@dataclass(frozen=True)
class HostApi:
    http: httpx.Client
    url: str  # of the repository in the API
    credential: Credential
    basic: bool  # or else the secret goes as a bearer token

    def send(self, method: str, path: str, body: Mapping[str, str] | None = None) -> Any:
        return self._json(self._request(method, path, body=body))

    def items(self, path: str, query: Mapping[str, str | int]) -> Iterator[Any]:
        for page in itertools.count(1):
            response = self._request("GET", path, query={**query, "page": page})
            yield from self._json(response)
            if "next" not in response.links and not response.headers.get("X-Next-Page"):
                return
            if page == _MAX_PAGES:
                raise HostRefused(f"{self.url}{path} lists more than {_MAX_PAGES} pages. Ask the host's operator.", 200)

    def _request(
        self, method: str, path: str, *, query: Mapping[str, str | int] | None = None, body: object = None
    ) -> httpx.Response:
        authorization = f"Bearer {self.credential.secret}".encode()
        if self.basic:
            authorization = b"Basic " + base64.b64encode(":".join(self.credential).encode())
        headers = {b"Authorization": authorization, b"Accept": b"application/json", b"User-Agent": b"likewise"}
        try:
            response = self.http.request(method, self.url + path, params=query, json=body, headers=headers)
        except httpx.LocalProtocolError:  # its text would repeat the header
            raise HostRefused("The token that git has for this host is not one line of text. Renew it.", 401) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Fault("git_fault", f"{self.url} does not answer ({error!r}). Try again.", passing=True) from None
        if not response.is_success:
            raise self._failure(response)
        return response

    def _failure(self, response: httpx.Response) -> Exception:
        status, headers = response.status_code, response.headers
        words = " ".join(response.text.split())
        if self.credential.secret:
            words = words.replace(self.credential.secret, "***")
        said = (
            f"{response.request.method} {response.url.copy_with(query=None)} got {status}: {shorten(clean(words), 600)}"
        )
        exhausted = headers.get("X-RateLimit-Remaining") == "0"
        limited = status == 403 and (exhausted or "Retry-After" in headers or "rate limit" in words.lower())
        if status in (408, 429) or status >= 500 or limited:
            wait_s = None
            if headers.get("Retry-After", "").isdecimal():
                wait_s = float(headers["Retry-After"])
            elif exhausted and headers.get("X-RateLimit-Reset", "").isdecimal():
                wait_s = max(float(headers["X-RateLimit-Reset"]) - time.time(), 1)
            elif limited:
                wait_s = 60
            return Fault("git_fault", f"{said} Try again later.", passing=True, retry_after_s=wait_s)
        cure = _CURES.get(status, "")
        if response.is_redirect:
            cure = "The repository may have moved. Use its new address."
        return HostRefused(f"{said} {cure}".strip(), status)

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise HostRefused(f"{self.url} answered, but not in JSON. Check the repository's address.", 404) from None
