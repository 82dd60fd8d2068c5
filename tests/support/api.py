"""The real app with real tokens, and reviews stored as the graph would store them, on a real repository."""

import itertools

import httpx

from likewise.access.tokens import create_token
from likewise.base.values import digest
from likewise.cli.in_process import InProcess
from likewise.compare.evidence import Counterexample, Counts, Evidence, Strength
from likewise.infra.git.mirror import Mirror
from likewise.reviews import reviews
from likewise.reviews.review import Subject
from likewise.reviews.trials.trial_jobs import run_trial_job
from likewise.runs import attempts, specs, tasks
from likewise.runs.attempts import NewAttempt
from likewise.runs.specs import SpecVersion
from likewise.runs.starting import StartRequest, start_run
from likewise.spec.claims import Citation, Claim, Spec
from likewise.verifier.source.citations import ground
from tests.support.engine import NO_MODEL, RIGHT, project
from tests.support.repos import make_repo

CITED = Claim(
    id="double",
    text="From ten upwards the result is twice the number plus one.",
    citations=[Citation(path="legacy/main.py", quote="if n >= 10:\n        return n * 2 + 1")],
)
GUESSED = Claim(id="never-negative", text="Nobody passes a negative number.")
# Agrees with the old code on every case in the file, and differs at 100.
SUBTLY_WRONG = "run = lambda n: 0 if n == 100 else 3 * n if n < 10 else 2 * n + 1\n"
NULL_INPUT = Counterexample(
    id="search-null",
    input="null",
    old='{"output":0}',
    new='{"error":{"kind":"TypeError"}}',
    source="c1",
    change="the input is null, not 1",
    count=3,
    kind="null",
    why="the input is null",
)


class Api:
    def __init__(self, ctx):
        self.ctx = ctx
        self._transport = InProcess(ctx, None)

    def token(self, name, *roles, lifetime=None):
        return create_token(self.ctx, name, roles or ["approver"], "test", lifetime)[1]

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url="http://likewise", headers=headers, transport=self._transport)

    def person(self, name, *roles):
        return self.client(self.token(name, *roles))


class Scene:
    """One run, started by `starter`, that no worker touches. Other keywords are keys of likewise.toml."""

    def __init__(self, ctx, folder, names=("main",), on_behalf_of=None, files=None, **config):
        self.ctx = ctx
        self.repo = make_repo(folder / "repo", project(names, files, **{**NO_MODEL, **config}))
        self.run = start_run(ctx, StartRequest(repo=str(self.repo), on_behalf_of=on_behalf_of), "starter")
        self.base = Mirror(ctx.settings.cache, str(self.repo)).tree(self.run.base_commit)
        self.tasks = {task.name: task.id for task in self.read(tasks.of_run, self.run.id)}
        self._turns = itertools.count(1)

    def read(self, function, *arguments, **options):
        with self.ctx.db.transaction() as tx:
            return function(tx, *arguments, **options)

    def rows(self, query, *values):
        return self.read(lambda tx: tx.execute(query, values).fetchall())

    def spec(self, *claims, name="main", strength=None, uncited=()):
        last = self.read(specs.find, self.tasks[name])
        spec = ground(Spec(summary="Scales a number.", claims=claims), self.base)
        version = last.version + 1 if last else 1
        entry = SpecVersion(version=version, spec=spec, strength=strength or Strength(), uncited=uncited)
        self.read(specs.add, self.tasks[name], entry)
        return version

    def attempt(self, port=RIGHT, name="main", author=None, **evidence):
        task_id, path = self.tasks[name], f"port/{name}.py"
        entry, number = self.read(specs.find, task_id), self.read(tasks.get, task_id).attempts + 1
        patch = self.base.diff(self.base.with_files({path: port if isinstance(port, bytes) else port.encode()}))
        version = entry.version if entry else self.spec(CITED, name=name)
        place = {"number": number, "spec_version": version, "parent": self.run.base_commit}
        self.read(attempts.add, task_id, NewAttempt(**place, patch=patch, files=[path], author=author))
        found = Evidence(**{"verdict": "pass", "counts": Counts(total=6, exact=6), **evidence})
        self.read(attempts.set_evidence, task_id, number, found, [])
        return number

    def review(self, kind="release", tier="medium", needs=1, name="main", **subject):
        """On the task's latest spec and attempt. With `name=None`, a review of the run."""
        thread_id, turn = self.tasks.get(name, self.run.id), next(self._turns)
        entry, attempt = self.read(specs.find, thread_id), self.read(attempts.find, thread_id)
        named = {"spec_version": entry and entry.version, "attempt": attempt and attempt.number}
        about = Subject(**{"title": f"Release {name}", "effect": "It lands.", **named, **subject})
        self.read(tasks.set_status, thread_id, "paused")
        return self.read(
            reviews.create, thread_id, turn, kind=kind, tier=tier, digest=digest(turn), needs=needs, subject=about
        )

    def release(self, tier="medium", port=RIGHT, needs=1, name="main", author=None):
        self.attempt(port, name, author)
        return self.review(tier=tier, needs=needs, name=name)

    def status(self, review):
        return self.read(reviews.get, review.id).status

    def tried(self, client, review, given):
        """A trial from start to finish."""
        started = client.post(f"/v1/reviews/{review.id}/trials", json={"input": given})
        assert started.status_code == 202, started.text
        run_trial_job(self.ctx.db, self.ctx.settings, started.json()["id"])
        return client.get(started.headers["Location"]).json()


def decide(client, review, action="approve", **body):
    return client.post(f"/v1/reviews/{review.id}/{action}", json={"digest": review.digest, **body})


def refusal(response):
    """The status and code of a problem document."""
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem["status"] == response.status_code and problem["title"] and problem["detail"]
    return response.status_code, problem["code"]


def missing(response):
    assert refusal(response) == (422, "requirements_missing")
    return [lack["code"] for lack in response.json()["missing"]]
