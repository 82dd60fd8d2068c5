"""Approvers who all answer at once, repeat themselves and disagree, and who note what they were told."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx

from likewise.access.tokens import create_token
from tests.rollouts.line.history import changed_lines
from tests.support.production import Entry

_APPROVERS = ("first", "second", "third")


@dataclass(frozen=True)
class Acknowledged:
    review: str
    actor: str
    action: str


class People:
    def __init__(self, ctx, url, seed):
        self.acknowledged = set()
        self.sent = 0
        self.server_errors = []
        self._seed = seed
        self._tokens = {name: create_token(ctx, name, ["approver"], "test")[1] for name in (*_APPROVERS, "critic")}
        self._client = httpx.Client(base_url=url, timeout=30, trust_env=False)
        self._tried = set()
        self._read = {}
        self._first_review = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._stop.set()
        self._thread.join()
        self._client.close()

    def _work(self):
        with ThreadPoolExecutor(5) as pool:
            while not self._stop.wait(0.5):
                inbox = self._send("first", "GET", "/v1/reviews?status=open&kind=release")
                for review in inbox["items"] if inbox else []:
                    if self._has_read(review):
                        list(pool.map(lambda said, review=review: self._decide(review, *said), self._voices(review)))

    def approvals(self):
        """For the release line's checker: the lines of each review that nobody rejected, and when it was read."""
        rejected = {said.review for said in self.acknowledged if said.action == "reject"}
        return [entry for review, entry in self._read.items() if review not in rejected]

    def _has_read(self, review):
        if review["id"] not in self._read and (page := self._send("first", "GET", f"/v1/reviews/{review['id']}")):
            lines = frozenset(changed_lines(page["diff"] or ""))
            self._read[review["id"]] = Entry(time.time(), "approved", review["task_name"], lines, "-")
        return review["id"] in self._read

    def _voices(self, review):
        luck = random.Random(f"{self._seed} {review['task_name']}")
        voices = [(name, "approve") for name in (*_APPROVERS, "first")]
        if luck.random() < 0.25 and self._first_review.setdefault(review["task"], review["id"]) == review["id"]:
            voices.append(("critic", "reject"))
        luck.shuffle(voices)
        return voices

    def _decide(self, review, actor, action):
        path = f"/v1/reviews/{review['id']}"
        if review["tier"] == "high" and action == "approve" and (review["id"], actor) not in self._tried:
            if self._send(actor, "POST", f"{path}/trials", json={"input": 7}):
                self._tried.add((review["id"], actor))
            return
        self.sent += 1
        if self._send(actor, "POST", f"{path}/{action}", json={"digest": review["digest"], "reason": "Looked."}):
            self.acknowledged.add(Acknowledged(review["id"], actor, action))

    def _send(self, actor, method, path, **options):
        """None unless it was acknowledged."""
        try:
            headers = {"Authorization": f"Bearer {self._tokens[actor]}"}
            reply = self._client.request(method, path, headers=headers, **options)
        except httpx.TransportError:
            return None
        if reply.status_code >= 500 and reply.status_code != 503:
            self.server_errors.append(f"{method} {path} answered {reply.status_code}")
        return reply.json() if reply.is_success else None
