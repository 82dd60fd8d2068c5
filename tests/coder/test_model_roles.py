import pytest

from likewise.coder.judge import judge
from likewise.coder.planner import split_source
from likewise.coder.proposer import propose_inputs
from likewise.coder.specifier import build_spec
from likewise.compare.evidence import Evidence, Example, Mutant
from likewise.project.plan import Span
from likewise.runs import specs
from likewise.spec.amending import with_bugs_kept
from likewise.spec.claims import Answer as PersonsAnswer
from likewise.spec.claims import Citation, Claim, Question, Ruling, Spec
from tests.support.benches import CLAIM, FEE, fee_files, make_bench
from tests.support.engine import NO_REVIEW, RIGHT, capable, project, spec_reply
from tests.support.model_server import Answer, ModelServer, call, calls, finish, in_turn


def quoting(quote, path="old/fee.py"):
    return {"path": path, "quote": quote}


def spec_from(ctx, *answers, files=None, **briefed):
    with ModelServer(in_turn(*answers)) as server:
        bench = make_bench(ctx, files, **server.settings).briefed(**briefed)
        return build_spec(bench.ctx, bench.brief, bench.brief.spec_version + 1), server


def test_a_made_up_quote_is_sent_back_once(ctx):
    wrong = finish(summary="Fees", claims=[CLAIM | {"citations": [quoting("if days >= 31:")]}])
    spec, server = spec_from(ctx, wrong)
    assert len(server.requests) == 2
    assert "is not in old/fee.py" in server.requests[1].last
    assert spec.claims[0].citations[0].first is None


def test_a_replan_amends_only_what_it_names_and_cannot_undo_a_ruling(ctx):
    before = Spec(
        claims=[Claim(id=name, text=f"Old {name}") for name in ("same", "changed", "gone", "ok", "fixed", "no")]
    )
    rulings = [
        Ruling(claim="ok", action="confirm", text="Old ok"),
        Ruling(claim="fixed", action="correct", text="As corrected"),
        Ruling(claim="no", action="drop", text="Old no"),
    ]
    claims = [{"id": name, "text": "New"} for name in ("changed", "fixed", "no", "added")]
    amendment = finish(summary="Fees", claims=[*claims, {"id": "again", "text": "Old no."}], drop=["gone", "ok"])
    spec, _ = spec_from(ctx, amendment, spec=before, spec_version=1, rulings=rulings)
    texts = {claim.id: claim.text for claim in spec.claims}
    assert texts == {"same": "Old same", "changed": "New", "ok": "Old ok", "fixed": "As corrected", "added": "New"}


def test_a_question_that_the_run_has_answered_is_not_asked_again(ctx):
    questions = [{"id": "a", "text": "keep the cap of 50"}, {"id": "b", "text": "Keep the cap of 500?"}]
    answers = [PersonsAnswer(question="Keep the cap of 50?", answer="Keep it", by="ann", task="first")]
    spec, server = spec_from(ctx, finish(summary="Fees", claims=[CLAIM], questions=questions), answers=answers)
    assert [question.id for question in spec.questions] == ["b"]
    assert "Keep it" in server.requests[0].last


def test_a_quoted_secret_reaches_no_spec(ctx):
    def script(asked):
        line = next(line for line in asked.last.splitlines() if "signing_key" in line).partition("|")[2]
        return finish(summary="Fees", claims=[CLAIM | {"citations": [quoting(line)]}])

    files = fee_files({"old/fee.py": FEE + 'config = dict(rounds=12, digest=1, signing_key="k3y-of-ours")\n'})
    with ModelServer(script) as server:
        bench = make_bench(ctx, files, **server.settings)
        spec = bench.ctx.ground(build_spec(bench.ctx, bench.brief, 1), bench.ctx.base)
    assert spec.claims[0].citations[0].first == 6
    assert "k3y" not in spec.model_dump_json() + server.requests[0].text


@pytest.mark.parametrize(
    ("answer", "finding", "tier"),
    [
        (finish(finding="veto", citation=quoting("if days >= 30:", "new/fee.py")), "veto", "low"),
        (finish(finding="spec_wrong", citation=quoting("days // 5 + 1")), "spec_wrong", "low"),
        (finish(finding="spec_wrong", citation=quoting("if days >= 30:", "new/fee.py")), "no_objection", "medium"),
        (finish(finding="spec_wrong", citation=quoting("# charged every ten days")), "no_objection", "medium"),
        (finish(finding="veto", citation=quoting("never written"), tier="high"), "no_objection", "high"),
        (finish(finding="veto"), "no_objection", "medium"),
        (finish(finding="no_objection"), "no_objection", "low"),
        (finish(finding="pass"), "no_objection", "medium"),
    ],
)
def test_a_judge_holds_work_back_only_with_a_quote_that_is_found(ctx, answer, finding, tier):
    example = Example(id="held-out-case", input="77777", old="1", new="1")
    with ModelServer(in_turn(answer)) as server:
        bench = make_bench(ctx, **server.settings)
        patch = bench.ctx.base.diff(bench.ctx.base.with_files({"new/fee.py": FEE.replace(">", ">=").encode()}))
        judged = judge(bench.ctx, bench.brief, patch, Evidence(verdict="pass", examples=[example]), 1)
    assert (judged.finding, judged.tier) == (finding, tier)
    assert (judged.citation is not None and judged.citation.first > 0) == (finding != "no_objection")
    assert "+    if days >= 30:" in server.requests[0].last
    assert "77777" not in server.requests[0].text


NO_OBJECTION = call("finish", finding="no_objection", reason="Fine.")
AGREEING, DIFFERING = (call("compare", inputs=[{"days": days}]) for days in (10, 30))


def judged(bench):
    patch = bench.ctx.base.diff(bench.ctx.base.with_files({"new/fee.py": FEE.replace(">", ">=").encode()}))
    return judge(bench.ctx, bench.brief, patch, Evidence(verdict="pass"), 1)


@pytest.mark.parametrize(
    ("answers", "requests", "tier"),
    [
        ([calls(NO_OBJECTION)], 3, "medium"),
        ([calls(call("compare", inputs=["{broken"])), calls(NO_OBJECTION)], 4, "medium"),
        ([calls(NO_OBJECTION), calls(AGREEING), calls(NO_OBJECTION)], 3, "low"),
        ([calls(AGREEING, NO_OBJECTION)], 1, "low"),
        ([calls(DIFFERING, NO_OBJECTION), calls(NO_OBJECTION)], 2, "low"),
    ],
)
def test_a_judge_has_no_objection_only_after_trying_inputs_and_seeing_any_difference(ctx, answers, requests, tier):
    with ModelServer(in_turn(*answers), verbatim=True) as server:
        bench = make_bench(ctx, **server.settings)
        first, resumed = judged(bench), judged(bench)
    assert (len(server.requests), first.tier, resumed) == (requests, tier, first)


def test_a_replayed_or_stored_judge_that_compared_nothing_still_finishes(ctx, tmp_path):
    path = tmp_path / "replay.toml"
    path.write_text(
        'version = 1\nlabel = "scripted"\n[[reply]]\ntask = "*"\nrole = "judge"\n'
        '[[reply.call]]\ntool = "finish"\nfinding = "no_objection"\nreason = "Fine."\n'
    )
    bench = make_bench(ctx, replay=path)
    assert judged(bench).reason == "Fine."
    with ModelServer(in_turn(Answer())) as server:
        assert judged(bench.using(replay=None, **server.settings)).reason == "Fine."
    assert not server.requests


@pytest.mark.slow
def test_the_judge_is_shown_the_harness_and_the_coder_s_declared_limits(engine, model):
    port = call("write", path="port/main.py", content=RIGHT)
    model.script = capable(coder=lambda asked: calls(port, call("finish", summary="Floats may differ.")))
    assert engine.start(project(**NO_REVIEW)).settle().status() == "done"
    [asked] = model.asked("judge")
    assert "Floats may differ." in asked.last
    assert "for line in sys.stdin:" in asked.last
    assert asked.text.count("Port it") == 1
    assert asked.text.count("return n * 2 + 1") == 1


@pytest.mark.slow
def test_keeping_a_bug_costs_no_spec_round_and_the_approver_sees_it(engine, model):
    question = {"id": "ten", "text": "Is ten meant to count double?", "suspected_bug": True}
    question["citations"] = [quoting("if n >= 10:", "legacy/main.py")]
    model.script = capable(spec=lambda asked: spec_reply("main", questions=[question]))
    [asked] = engine.start(project(**NO_REVIEW)).settle().review().subject.questions
    assert engine.answer(answers={"ten": asked.options[0]}).settle().status() == "done"
    spec = engine.read(specs.get, engine.task().id).spec
    assert (len(model.asked("spec")), spec.questions, spec.claims[0].kept_bug) == (1, [], True)


@pytest.mark.parametrize(
    ("answer", "line", "kept"),
    [
        ("Keep it.", 3, [True, False]),
        ("A contract: keep it", 3, [True, False]),
        ("Keep it", 7, None),
        ("Fix it", 3, None),
        ("Don't keep it", 3, None),
        ("Keep it, but only for old customers", 3, None),
        ("Only before 2020: keep it", 3, None),
    ],
)
def test_code_settles_only_a_plain_keep_of_what_a_claim_states(answer, line, kept):
    def at(first):
        return [Citation(path="old/fee.py", quote="x", first=first)]

    claims = [Claim(id=str(first), text="A rule", citations=at(first)) for first in (3, 5)]
    question = Question(id="q", text="Why?", options=["A contract: keep it"], suspected_bug=True, citations=at(line))
    answers = [PersonsAnswer(question="Why?", answer=answer, by="ann", task="main")]
    spec = with_bugs_kept(Spec(claims=claims, questions=[question]), answers)
    assert (spec and [claim.kept_bug for claim in spec.claims]) == kept


@pytest.mark.parametrize(
    ("answers", "inputs"),
    [
        ([finish(inputs=["{broken"]), finish(inputs=['{"days": 30}', {"days": 30}])], ['{"days":30}']),
        ([Answer(text="Hm")], []),
    ],
)
def test_the_proposer_gives_valid_inputs_or_none(ctx, answers, inputs):
    survivor = Mutant(path="old/fee.py", line=3, before=">", after=">=", code="if days > 30:")
    with ModelServer(in_turn(*answers)) as server:
        bench = make_bench(ctx, **server.settings)
        assert [one.replace(" ", "") for one in propose_inputs(bench.ctx, bench.brief, [survivor], 1)] == inputs
    assert "old/fee.py:3: `>` becomes `>=`" in server.requests[0].last


def test_the_planner_fills_in_tasks_and_sees_its_last_plan_with_its_problems(ctx):
    task = {
        "name": "cap",
        "goal": "Cap the fee",
        "lines": [{"path": "old/fee.py", "first": 3, "last": 4}],
        "case_ids": ["late-*", "unknown"],
        "write": ["new/cap.py"],
        "after": ["base"],
        "reads_state": ["days"],
    }
    with ModelServer(in_turn(finish(tasks=[task]))) as server:
        bench = make_bench(ctx, **server.settings)
        split_source(bench.ctx, bench.brief, ["late-1", "early-1"], [], 1)
        [plan] = split_source(bench.ctx, bench.brief, ["late-1", "early-1"], ["early-1 is in no task"], 2)
    assert (plan.source, plan.cases) == (["old/fee.py"], "cases/all.jsonl")
    assert (plan.lines, plan.case_ids) == ([Span(path="old/fee.py", first=3, last=4)], ["late-1", "unknown"])
    assert (plan.write, plan.after, plan.reads_state) == (["new/cap.py"], ["base"], ["days"])
    assert "Cap the fee" in server.requests[1].last
    assert server.requests[1].last.endswith("early-1 is in no task")
