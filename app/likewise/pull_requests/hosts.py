"""GitHub, GitLab and Gitea: where each has its API, and what it calls things."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, ClassVar, Literal
from urllib.parse import quote

import httpx

from likewise.base.values import Value
from likewise.pull_requests.destination import Destination
from likewise.pull_requests.host_api import HostApi, HostRefused

State = Literal["open", "closed", "merged"]

_CLOCK_SKEW = timedelta(days=1)


class HostedPullRequest(Value):
    number: int
    url: str
    state: State
    body: str


class Host(ABC):
    basic: ClassVar[bool] = False

    def __init__(self, api: HostApi, repository: dict[str, Any]) -> None:
        self._api = api
        self._repository = repository
        self.default_branch: str = repository["default_branch"]

    @staticmethod
    @abstractmethod
    def api_url(site: str, path: str) -> str: ...

    @abstractmethod
    def _from_branch(self, branch: str, since: datetime) -> Iterator[HostedPullRequest]:
        """Newest first, and none from a fork's branch of that name."""

    @abstractmethod
    def create(self, branch: str, base: str, title: str, body: str) -> HostedPullRequest: ...

    @abstractmethod
    def update(self, number: int, body: str) -> HostedPullRequest: ...

    def find(self, branch: str, since: datetime) -> HostedPullRequest | None:
        """The open one, or else the newest. The branch did not exist before `since`."""
        found = list(self._from_branch(branch, since))
        return min(found, key=lambda each: each.state != "open", default=None)


class GitHub(Host):
    @staticmethod
    def api_url(site: str, path: str) -> str:
        host = site.partition("://")[2].lower().removeprefix("www.")
        if host == "github.com" or host.endswith(".ghe.com"):
            return f"https://api.{host}/repos/{quote(path)}"
        return f"{site}/api/v3/repos/{quote(path)}"

    def _from_branch(self, branch: str, since: datetime) -> Iterator[HostedPullRequest]:
        head = f"{self._repository['owner']['login']}:{branch}"
        for found in self._api.items("/pulls", {"head": head, "state": "all", "per_page": 100}):
            if found["head"]["ref"] == branch and self._is_own(found):
                yield self._parsed(found)

    def create(self, branch: str, base: str, title: str, body: str) -> HostedPullRequest:
        return self._parsed(
            self._api.send("POST", "/pulls", {"head": branch, "base": base, "title": title, "body": body})
        )

    def update(self, number: int, body: str) -> HostedPullRequest:
        return self._parsed(self._api.send("PATCH", f"/pulls/{number}", {"body": body}))

    def _is_own(self, found: dict[str, Any]) -> bool:
        return bool((found["head"]["repo"] or {}).get("id") == self._repository["id"])

    def _parsed(self, found: dict[str, Any]) -> HostedPullRequest:
        state = found["state"]
        if found.get("merged_at"):
            state = "merged"
        return HostedPullRequest(number=found["number"], url=found["html_url"], state=state, body=found["body"] or "")


class Gitea(GitHub):
    """Its API follows GitHub's, but cannot list by branch."""

    basic = True  # which takes a password as well as a token

    @staticmethod
    def api_url(site: str, path: str) -> str:
        steps = quote(path).split("/")
        return "/".join([site, *steps[:-2], "api/v1/repos", *steps[-2:]])

    def _from_branch(self, branch: str, since: datetime) -> Iterator[HostedPullRequest]:
        for found in self._api.items("/pulls", {"state": "all", "limit": 50}):
            if found is None:  # one that Gitea itself could not load
                continue
            if datetime.fromisoformat(found["created_at"]) < since - _CLOCK_SKEW:
                return
            # `ref` changes once the branch is deleted.
            if found["head"]["label"] == branch and self._is_own(found):
                yield self._parsed(found)


class GitLab(Host):
    _STATES: ClassVar[dict[str, State]] = {"opened": "open", "locked": "open", "closed": "closed", "merged": "merged"}

    @staticmethod
    def api_url(site: str, path: str) -> str:
        return f"{site}/api/v4/projects/{quote(path, safe='')}"

    def _from_branch(self, branch: str, since: datetime) -> Iterator[HostedPullRequest]:
        for found in self._api.items("/merge_requests", {"source_branch": branch, "state": "all", "per_page": 100}):
            if (found["source_branch"], found["source_project_id"]) == (branch, self._repository["id"]):
                yield self._parsed(found)

    def create(self, branch: str, base: str, title: str, body: str) -> HostedPullRequest:
        fields = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        return self._parsed(self._api.send("POST", "/merge_requests", fields))

    def update(self, number: int, body: str) -> HostedPullRequest:
        return self._parsed(self._api.send("PUT", f"/merge_requests/{number}", {"description": body}))

    def _parsed(self, found: dict[str, Any]) -> HostedPullRequest:
        state, body = self._STATES[found["state"]], found["description"] or ""
        return HostedPullRequest(number=found["iid"], url=found["web_url"], state=state, body=body)


_HOSTS: dict[str, type[Host]] = {"gitea": Gitea, "gitlab": GitLab, "github": GitHub}
_KNOWN_SITES = {"https://github.com": "github", "https://gitlab.com": "gitlab"}


def connect(http: httpx.Client, destination: Destination, kind: str | None) -> Host:
    """Unless `kind` says which host it is, the site is asked for the repository in the words of each."""
    credential = destination.credential()
    kind = kind or _KNOWN_SITES.get(destination.site.lower())
    refusals = []
    for host in [host for name, host in _HOSTS.items() if kind in (None, name)]:
        api = HostApi(http, host.api_url(destination.site, destination.path), credential, host.basic)
        try:
            repository = api.send("GET", "")
        except HostRefused as refusal:
            refusals.append(refusal)
            continue
        if isinstance(repository, dict) and "default_branch" in repository:
            return host(api, repository)
    for each in refusals:
        if kind or each.status in (301, 401, 403):
            raise each
    raise HostRefused(
        f"{destination.site} has no {destination.path} in the API of GitHub, GitLab or Gitea. Check the address, and "
        "that the token may see it. For another host, get the text with `likewise pr RUN --print`.",
        404,
    )
