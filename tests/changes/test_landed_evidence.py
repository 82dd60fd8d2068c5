import pytest

from likewise.base.errors import BadInput
from likewise.compare.evidence import Waiver
from likewise.runs import added_cases, attempts
from likewise.runs.staleness import stale_tasks
from tests.support.api import Api, decide
from tests.support.changes import flat_port, merged, verified
from tests.support.engine import CODER, NO_MODEL, NO_REVIEW, RIGHT, limits, ports, project
from tests.support.repos import git, make_repo

pytestmark = pytest.mark.slow

LOOKS_AROUND = CODER + "print('I see', sorted(os.listdir()))\n"


def test_tasks_land_their_evidence_apart_where_no_coder_sees_it_and_a_later_run_takes_it_up(engine):
    files = {"harness/coder.py": LOOKS_AROUND, **ports(flat_port())}
    engine.start(project(["main", "other"], files, **NO_MODEL, **limits(0, 0))).settle()
    engine.answer(waivers=[Waiver(cases=["c50"], paths=[""], reason="Flat")], cases=["7"])
    engine.answer("other", cases=["8"]).settle()
    first = engine.approve().approve("other").settle().run.id
    assert engine.status() == "done"
    assert engine.on_branch("likewise-evidence") == [
        f"likewise-evidence/{name}" for name in ("main/cases.jsonl", "main/decisions.json", "other/cases.jsonl")
    ]

    counts = {name: each.evidence.counts for name, each in verified(merged(engine)).items()}
    assert [(each.total, each.waived, each.mismatch) for each in counts.values()] == [(7, 1, 0), (7, 0, 0)]
    assert stale_tasks(engine.ctx, first, "main") == []

    engine.start().settle()
    attempt = engine.read(attempts.get, engine.task().id)
    assert (attempt.evidence.verdict, attempt.evidence.counts) == ("pass", counts["main"])
    assert "'legacy'" in attempt.summary and "likewise-evidence" not in attempt.summary


def test_a_ruling_on_made_up_input_holds_after_the_merge(engine):
    unsigned = RIGHT.replace("3 * count", "3 * abs(count)")
    config = {**NO_MODEL, **NO_REVIEW, **limits(0, 0), "verify": {"search": 60, "holdout": 0.0}}
    engine.start(project(files=ports(unsigned), **config)).settle()
    [found] = engine.read(added_cases.found, engine.task().id)
    assert engine.answer(cannot_occur=[found.id]).settle().status() == "done"

    assert verified(merged(engine))["main"].evidence.verdict == "pass"
    git(engine.repo, "rm", "-rq", "likewise-evidence")
    assert verified(engine.repo)["main"].evidence.verdict == "fail"


@pytest.mark.parametrize("consent", [False, True])
def test_live_inputs_and_what_was_made_from_them_land_only_with_consent(engine, consent):
    spec = '[[claim]]\nid = "triple"\ntext = "Tripled."\ncitations = [{ quote = "return n * 3" }]'
    files = {"spec.toml": spec, **ports(flat_port(start=7000))}
    engine.start(project(files=files, **{**NO_MODEL, "spec": "spec.toml"}, **limits(0, 0))).settle()
    live, varied = added_cases.case_for("-70707", "live"), added_cases.case_for("-70706", "search")
    waived = added_cases.case_for("707070", "live")
    with engine.ctx.db.transaction() as tx:
        added_cases.add(tx, engine.task().id, [live, varied, waived])
    engine.answer(cases=["8"]).settle().answer(waivers=[Waiver(cases=[waived.id], paths=[""], reason="Flat")]).settle()

    assert engine.review().subject.live_inputs == 2
    assert decide(Api(engine.ctx).person("ann"), engine.review(), land_live_inputs=consent).is_success
    assert engine.settle().status() == "done"
    landed = git(engine.repo, "log", "-p", f"main..{engine.run.branch}")
    assert [text in landed for text in ("-70707", "-70706", "1414141", '"input": 8')] == [consent] * 3 + [True]
    assert verified(merged(engine))["main"].evidence.verdict == "pass"


def test_a_damaged_evidence_file_is_refused_by_name(tmp_path):
    files = project(files={"likewise-evidence/main/decisions.json": '{"waivers": [{"cases": ["c1"]}]}'})
    with pytest.raises(BadInput, match=r"main/decisions\.json, waivers, 0, paths"):
        verified(make_repo(tmp_path / "repo", files))
