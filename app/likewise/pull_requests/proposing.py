"""Open a run's pull request, or bring it up to date. The host is asked first, so any call may be repeated."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path

import httpx
from pydantic import Field, ValidationError

from likewise.base.errors import Conflict
from likewise.base.fault_points import fault_point
from likewise.base.settings import Settings, host_env
from likewise.base.values import Value
from likewise.infra.git.command import GitFailed
from likewise.infra.postgres.database import Database, Tx
from likewise.pull_requests import hosts, markdown, pull_requests
from likewise.pull_requests.description import RunRecord, describe
from likewise.pull_requests.destination import Destination
from likewise.pull_requests.host_api import HostRefused
from likewise.pull_requests.hosts import Host, HostedPullRequest, State
from likewise.pull_requests.records import run_record
from likewise.runs import runs
from likewise.runs.runs import Run
from likewise.threads import audit, events

_TIMEOUT_S = 60
_BRANCH_FOLDER = re.compile(r"^refs/(?:heads|remotes/[^/]+)/")


class PullRequestText(Value):
    title: str
    body: str = Field(description="Markdown.")
    url: str | None = Field(description="Null until the pull request has been opened.")


class PullRequest(Value):
    number: int
    url: str
    state: State = Field(description="One that is closed or merged was left as it is.")
    created: bool = Field(description="Whether this request opened it.")


class NothingLanded(Conflict):
    code = "nothing_landed"


def pull_request_text(db: Database, run_id: str) -> PullRequestText:
    """From the database alone."""
    with db.read() as tx:
        run = runs.get(tx, run_id)
        record = run_record(tx, run, run.head)
        return PullRequestText(title=_title(record), body=describe(record), url=pull_requests.url_of(tx, run.id))


def propose(db: Database, settings: Settings, run_id: str, actor: str) -> PullRequest:
    with db.read() as tx:
        run = runs.get(tx, run_id)
    if run.landed_head == run.base_commit:
        raise NothingLanded(f"No work of {run.id} has landed yet. `likewise status {run.id}` says what it waits for.")
    destination = Destination.of(run.mirror(settings))
    with pull_requests.turn(db, run.id) as tx, _client(destination) as http:
        try:
            host = hosts.connect(http, destination, run.project.config.pull_request.host)
            sent, created = _Proposal(tx, settings, runs.get(tx, run.id), destination, host).send()
        except (KeyError, TypeError, ValidationError) as error:
            kind = type(error).__name__
            message = f"{destination.site} does not answer as its API is documented ({kind}). Set `pull_request.host`."
            raise HostRefused(message, 200) from None
        except GitFailed as error:
            if error.passing:
                raise
            raise HostRefused(str(error), 403) from None
        with tx.transaction():
            if pull_requests.note(tx, run.id, sent.url):
                facts = {"url": sent.url, "number": sent.number}
                events.record(tx, run.id, "pull_request", f"The run's pull request is {sent.url}", facts)
                audit.record(tx, actor, "pull_request.opened", run_id=run.id, detail=facts)
    return PullRequest(number=sent.number, url=sent.url, state=sent.state, created=created)


def _client(destination: Destination) -> httpx.Client:
    certificates = host_env().get("GIT_SSL_CAINFO") or destination.trusted_certificates()
    if certificates:
        return httpx.Client(
            timeout=_TIMEOUT_S, verify=ssl.create_default_context(cafile=Path(certificates).expanduser())
        )
    # The system's authorities, as for git.
    return httpx.Client(timeout=_TIMEOUT_S, verify=ssl.create_default_context())


def _title(record: RunRecord) -> str:
    return markdown.title(record.goal.strip().split("\n")[0].rstrip(".") or record.id)


@dataclass(frozen=True)
class _Proposal:
    tx: Tx
    settings: Settings
    run: Run
    destination: Destination
    host: Host

    def send(self) -> tuple[HostedPullRequest, bool]:
        """The pull request, and whether it is new."""
        found = self._find()
        if found and found.state != "open":
            return found, False
        record = run_record(self.tx, self.run, self._publish_branch())
        if found is None:
            if not any(task.evidence for task in record.tasks):
                raise NothingLanded(f"All the work of {self.run.id} was reverted, so there is nothing to merge.")
            try:
                with fault_point("pull_request"):
                    return self.host.create(self.run.branch, self._base(), _title(record), describe(record)), True
            except HostRefused:
                # An earlier request whose answer was lost may have arrived since the look-up.
                found = self._find()
                if found is None:
                    raise
        body = describe(record, found.body)
        if body != found.body:
            found = self.host.update(found.number, body)
        return found, False

    def _find(self) -> HostedPullRequest | None:
        return self.host.find(self.run.branch, self.run.created_at)

    def _publish_branch(self) -> str:
        """Get the run's branch from a clone to its host, and give the head that it has there."""
        run, mirror = self.run, self.run.mirror(self.settings)
        head = mirror.branch_head(run.branch)
        if head is None:
            raise Conflict(f"{run.repo} has no branch {run.branch} any more. Put it back at {run.head[:10]}.")
        if not mirror.remote.clone:
            return head
        hosted = self.destination.head_of(run.branch)
        if hosted == head or (hosted and self.destination.continues(hosted, head)):
            return hosted
        try:
            self.destination.push(head, run.branch)
        except GitFailed as error:
            if "[rejected]" not in str(error):
                raise
            raise Conflict(
                f"{run.branch} has commits at {self.destination.site} that {run.repo} lacks, and the other way round. "
                "Pull them into that branch, and try again."
            ) from None
        return head

    def _base(self) -> str:
        if stated := self.run.project.config.pull_request.base:
            return stated
        started_from = _BRANCH_FOLDER.sub("", self.run.base_branch or self.run.ref)
        if self.destination.head_of(started_from):
            return started_from
        return self.host.default_branch
