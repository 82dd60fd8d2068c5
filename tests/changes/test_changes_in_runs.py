import pytest

from likewise.base.errors import BadInput
from likewise.reviews.trials.trial_jobs import run_trial_job
from likewise.runs import attempts, findings, specs
from likewise.runs.staleness import stale_tasks
from tests.support.api import Api
from tests.support.changes import (
    CHANGED_OLD,
    DRAFT,
    FLAT,
    drafting,
    flat_port,
    merged,
    verified,
    with_change,
)
from tests.support.engine import (
    CLAIM,
    CODER,
    NO_MODEL,
    NO_REVIEW,
    OLD,
    RIGHT,
    capable,
    limits,
    ports,
    project,
    spec_reply,
    writes,
)
from tests.support.model_server import call, calls
from tests.support.repos import commit, git

pytestmark = pytest.mark.slow


def page_of(engine):
    return Api(engine.ctx).person("ann").get(f"/v1/reviews/{engine.review().id}").json()


def test_the_right_first_attempt_passes_and_waits_for_a_person_whatever_the_policy(engine):
    engine.start(with_change(files=ports(flat_port()), **NO_MODEL, **NO_REVIEW)).settle()

    page, ann = page_of(engine), Api(engine.ctx).person("ann")
    [change] = page["intended"]
    assert (page["kind"], page["attempt"], change["altered"]) == ("release", 1, 1)
    assert "+        return 77" in change["diff"]
    assert [(each["old"], each["new"]) for each in change["examples"]] == [('{"output": 101}', '{"output": 77}')]
    assert "+        return 77" in engine.events(kind="coder.command")[0].data["brief"]
    batch = ann.post("/v1/reviews/approve", json={"reviews": [{"id": page["id"], "digest": page["digest"]}]})
    assert batch.json()["items"][0]["problem"]["code"] == "not_batchable"

    trial = ann.post(f"/v1/reviews/{page['id']}/trials", json={"input": 60}).json()["id"]
    run_trial_job(engine.ctx.db, engine.ctx.settings, trial)
    assert ann.get(f"/v1/trials/{trial}").json()["old"] == {"output": 77}

    assert engine.approve().settle().status() == "done"
    assert "`flat` alters 1 of 6 cases" in git(engine.repo, "log", "-1", "--format=%b", engine.run.branch)
    assert engine.landed("legacy/main.py") == OLD
    commit(engine.repo, {FLAT["patch"]: (engine.repo / FLAT["patch"]).read_text().replace("77", "78")})
    assert stale_tasks(engine.ctx, engine.run.id, "main")[0].changed == [FLAT["patch"]]


def test_a_run_refuses_a_change_that_does_not_apply_before_it_starts(engine):
    with pytest.raises(BadInput, match="`flat` does not apply"):
        engine.start(with_change(files={"legacy/main.py": RIGHT}, **NO_MODEL))


def test_a_change_that_alters_no_case_stops_the_task_until_a_person_adds_one(engine):
    changed = CHANGED_OLD.replace("40", "400")
    engine.start(with_change(files=ports(flat_port(start=400)), changed=changed, **NO_MODEL)).settle()
    assert "`flat` alters no case" in engine.review().subject.reasons[0]
    assert engine.task().attempts == 0
    assert engine.answer(cases=["400"]).settle().review().subject.intended[0].altered == 1


@pytest.mark.parametrize("path", [FLAT["patch"], "likewise-evidence/main/decisions.json"])
def test_no_coder_can_write_a_change_or_a_waiver(engine, path):
    coder = f"{CODER}import os\nos.makedirs(os.path.dirname({path!r}), exist_ok=True)\nopen({path!r}, 'w').write('x')\n"
    files = {"harness/coder.py": coder, **ports(flat_port())}
    engine.start(with_change(files=files, write=["**"], **NO_MODEL, **limits(0, 0))).settle()
    assert engine.read(attempts.get, engine.task().id).evidence.reasons == [
        f"The patch changes {path}, which is protected. Leave that file as it was."
    ]


def test_a_drafted_fix_takes_effect_only_on_approval_and_lands_with_the_code(engine, model):
    model.script = capable(spec=drafting, coder=lambda _: writes({"port/main.py": flat_port()}))
    engine.start(project(verify={"mutants": 4, "search": 0}, **NO_REVIEW)).settle()
    engine.answer(answers={"big": "Fix it"}).settle()

    page = page_of(engine)
    assert (page["kind"], [each["input"] for each in page["intended"][0]["examples"]]) == ("spec", ["50", "40"])
    assert (engine.read(findings.changes, engine.task().id), model.asked("coder")) == ([], [])

    page = page_of(engine.approve(actor="bea").settle())
    flat = next(claim for claim in page["claims"] if claim["id"] == "flat")
    assert (page["kind"], page["intended"][0]["by"]) == ("release", "bea")
    assert "verified" in flat["statuses"] and "return 77" in flat["code"][0]["text"]
    assert {asked.role for asked in model.requests if "draft_change" in str(asked.body)} == {"spec"}

    first = engine.approve().settle().run.id
    assert "Drafted by a model, and approved by bea" in engine.landed("port/main.spec.md")
    assert stale_tasks(engine.ctx, first, "main") == []
    assert engine.start(builds_on=first).settle().status() == "done"
    assert engine.task().reused_from

    after = verified(merged(engine))["main"].evidence
    assert (after.verdict, [change.altered for change in after.changes]) == ("pass", [2])


def test_a_rejected_draft_never_touches_the_oracle(engine, model):
    def spec(asked):
        if "Not like this" in asked.text:
            return spec_reply("main", drop=["flat"])
        if "alters no case" in asked.last:
            return calls(call("draft_change", **DRAFT), call("finish", summary="Scales.", claims=[CLAIM]))
        idle = {**DRAFT, "edits": [{"path": "legacy/main.py", "old": "n * 3", "new": "3 * n"}]}
        harness = {**DRAFT, "edits": [{"path": "harness/run.py", "old": "import json", "new": "import json, os"}]}
        return calls(call("draft_change", **harness), call("draft_change", **idle))

    model.script = capable(spec=spec)
    engine.start(project(**NO_REVIEW)).settle()
    assert "harness/run.py is not this task's old code" in model.asked("spec")[1].text

    assert engine.reject().settle().status() == "done"
    assert engine.read(specs.get, engine.task().id).spec.drafts == []
    assert (engine.landed("port/main.py"), engine.on_branch("likewise-evidence")) == (RIGHT, [])


def test_an_approved_draft_holds_for_a_task_that_builds_on_the_changed_code(engine, model):
    def spec(asked):
        if asked.task == "main" and "A person has approved" not in asked.text:
            return calls(call("draft_change", **DRAFT), call("finish", summary="Scales.", claims=[CLAIM]))
        return spec_reply("main")

    uses_main = "import main\nrun = lambda n: main.run(n) + 1\n"
    code = {"main": flat_port(), "total": "from main import run as each\nrun = lambda n: 1 + each(n)\n"}
    model.script = capable(spec=spec, coder=lambda asked: writes({f"port/{asked.task}.py": code[asked.task]}))
    files = project(["main", "total"], {"legacy/total.py": uses_main}, task=[{"name": "total", "after": ["main"]}])
    engine.start(files).settle().approve().settle().approve().settle()

    subject = engine.review("total").subject
    assert (subject.attempt, [(change.name, change.altered) for change in subject.intended]) == (1, [("flat", 1)])
    assert engine.approve("total").settle().status() == "done"
    assert [each.evidence.verdict for each in verified(merged(engine)).values()] == ["pass", "pass"]
