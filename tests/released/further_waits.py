"""A second database, with a run at each kind of wait that release 0.1.0 did not have."""

import json

from likewise.access.people import ROLES
from likewise.access.tokens import create_token
from likewise.operations import steering
from tests.released.stored import api_client, observe, patient_rollout, portable_project
from tests.support.canaries import compared
from tests.support.changes import FLAT, drafting, flat_port, with_change
from tests.support.engine import NO_REVIEW, OLD, capable, ports, writes
from tests.support.repos import commit, make_repo

FOLDER = "further-waits"
NO_MODEL = {"spec": "none", "coder": {"command": "python3 -S harness/coder.py"}}


def model_script():
    return capable(spec=drafting, coder=lambda _: writes({"port/main.py": flat_port()}))


def _plain(**config):
    return portable_project("main", **NO_MODEL, **config)


def _changed(**config):
    return _plain(files={FLAT["patch"]: with_change()[FLAT["patch"]], **ports(flat_port())}, change=[FLAT], **config)


def _projects():
    minds_null = {
        "legacy/main.py": "def run(who):\n    return ['hello', 'nobody' if who['name'] is None else who['name']]\n",
        "ports/right.py": "run = lambda person: ['hello', person['name']]\n",
        "cases/main.jsonl": "".join(json.dumps({"id": name, "input": {"name": name}}) + "\n" for name in ("ana", "bo")),
    }
    return {
        "drafted-change": portable_project("main", **NO_REVIEW),
        "intended-change": _changed(**NO_REVIEW),
        "unusual-input": _plain(files=minds_null, verify={"search": 100, "holdout": 0.0}),
        "drift": _plain(review={"acknowledge_drift": True}),
        "pushed-changes": _plain(rollout=patient_rollout(flag="pushed", deploy="true")),
        "deploy-refused": _plain(rollout=patient_rollout(flag="refused", deploy="true")),
        "unsettled-difference": _changed(rollout=patient_rollout(flag="unsettled")),
        "earlier-canary": _plain(rollout=patient_rollout(flag="shared"), **NO_REVIEW),
        "queued-orders": _plain(),
        "queued-revert": _plain(rollout=patient_rollout(flag="cancelled"), **NO_REVIEW),
        "pull-request": _plain(pull_request={"auto": True}, **NO_REVIEW),
    }


def pause_runs(engine):
    projects = _projects()
    make_repo(engine.repo, {f"{name}/{path}": text for name in projects for path, text in projects[name].items()})
    runs = {name: engine.start(config=f"{name}/likewise.toml").run for name in projects}

    def of(name):
        engine.run = runs[name]
        return engine

    engine.settle(seconds=600)
    runs["flag-in-use"] = engine.start(config="earlier-canary/likewise.toml").run
    of("drafted-change").answer(answers={"big": "Fix it"})
    for name in ("pushed-changes", "deploy-refused"):
        of(name).push({f"{name}/notes.txt": "By hand.\n"})
    for name in ("pushed-changes", "deploy-refused", "unsettled-difference"):
        of(name).approve()
    commit(engine.repo, {"drift/legacy/main.py": f"# Mended.\n{OLD}"})
    engine.settle(seconds=600)
    of("deploy-refused").reject().settle(seconds=600)

    # No worker has seen what follows.
    token = create_token(engine.ctx, "reviewer", ROLES, "operator", None)[1]
    with api_client(engine.ctx, token) as client:
        assert observe(client, "unsettled", 5)["counted"]
        client.post("/v1/observations", json={"id": "one", "flag": "unsettled", "items": [compared(60, 121, 77)]})
        for reason in ("First reason.", "Second reason."):
            task = of("queued-orders").task().id
            client.post(f"/v1/tasks/{task}/restart", json={"from": "generate", "reason": reason})
    steering.cancel_run(engine.ctx, runs["queued-revert"].id, "oncall", "Not wanted.")
    return {"token": token, "runs": {name: run.id for name, run in runs.items()}}
