import json

import pytest
import tomlkit

from likewise.coder.proposer import PORT_ROUNDS
from likewise.operations import steering
from likewise.runs import added_cases, attempts
from likewise_graphs.nodes import verifying
from tests.support.engine import NO_MODEL, NO_REVIEW, PYTHON, RIGHT, capable, limits, ports, project, spec_reply, writes
from tests.support.model_server import call, calls, finish
from tests.support.repos import commit

pytestmark = pytest.mark.slow

SEARCH = {"search": 200, "holdout": 0.0}
WRONG_BELOW_ZERO = "run = lambda count: 3 * abs(count) if count < 10 else 1 + count + count\n"
# No case or constant leads to the number whose digits these are.
HIDES_A_BRANCH = RIGHT.replace("count:", "count: 0 if hex(count * 7919).endswith('a5c3e') else")
IN_THE_BRANCH = str(0xA5C3E * pow(7919, -1, 2**20) % 2**20)

NAMES_HARNESS = """\
import json, sys
sys.path.insert(0, sys.argv[1])
for line in sys.stdin:
    case = json.loads(line)
    try:
        answer = {"output": __import__("main").run(case["input"])}
    except Exception as error:
        answer = {"error": {"kind": type(error).__name__}}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
"""
MINDS_NULL = "def run(given):\n    return ['hello', 'nobody' if given['name'] is None else given['name']]\n"
PASSES_NULL_ON = "run = lambda person: ['hello', person['name']]\n"


def greeting(**config):
    """A port that differs from the old code only where the name is null, as it is in no case."""
    cases = "".join(json.dumps({"id": name, "input": {"name": name}}) + "\n" for name in ("ana", "bo", "cy"))
    files = {"harness/run.py": NAMES_HARNESS, "legacy/main.py": MINDS_NULL, "cases/main.jsonl": cases}
    files |= {"ports/right.py": PASSES_NULL_ON, "ports/main.2.py": MINDS_NULL}
    return project(files=files, **{"verify": SEARCH, **NO_MODEL, **config})


def evidence(engine, number=None):
    return engine.read(attempts.get, engine.task().id, number).evidence


def made_up(engine):
    return [case for case in engine.read(added_cases.of_task, engine.task().id) if case.origin == "search"]


def test_plausible_difference_becomes_a_case_and_goes_to_the_coder_with_a_way_out(engine, model):
    model.script = capable(coder=lambda asked: asked.round == 1 and writes({"port/main.py": WRONG_BELOW_ZERO}))
    engine.start(project(**NO_REVIEW, verify=SEARCH)).settle()

    case = made_up(engine)[0]
    told = model.asked("coder")[-1].text
    assert int(case.input) < 0 and f"input: {case.input}" in told
    assert "verify.inputs" in told and "--cannot-occur search-" in told
    assert (engine.status(), engine.landed("port/main.py")) == ("done", RIGHT)
    assert evidence(engine, 2).counts.total == 6 + len(made_up(engine))
    assert "Search tried" in engine.events(kind="verdict")[-1].message
    assert engine.events(kind="progress")


@pytest.mark.parametrize("crashes", [0, 1])
def test_crash_after_a_find_changes_neither_the_cases_nor_the_route(engine, monkeypatch, crashes):
    go_back, left = verifying.go_back, [crashes]

    def crash_first(*arguments):
        if left[0]:
            left[0] -= 1
            raise RuntimeError("The evidence is stored, and the node is not finished.")
        return go_back(*arguments)

    monkeypatch.setattr(verifying, "go_back", crash_first)
    twice = ports(WRONG_BELOW_ZERO, WRONG_BELOW_ZERO + "# again\n")
    engine.start(project(**NO_MODEL, **NO_REVIEW, verify=SEARCH, files=twice)).settle()
    if engine.status() != "done":
        steering.retry_task(engine.ctx, engine.task().id, "oncall", "Try again.")
        engine.settle()

    assert (left, engine.status(), engine.task().attempts, engine.task().replans) == ([0], "done", 3, 1)
    assert [event.data["case"] for event in engine.events(kind="case_added")] == [case.id for case in made_up(engine)]


def test_plausible_input_that_is_ruled_out_fails_no_attempt_but_is_still_shown(engine):
    files = project(**NO_MODEL, **limits(0, 0), verify=SEARCH, files={"ports/right.py": WRONG_BELOW_ZERO})
    engine.start(files).settle()
    assert engine.review().kind == "escalation"

    engine.answer(cannot_occur=[case.id for case in made_up(engine)]).settle()
    assert (engine.review().kind, made_up(engine), evidence(engine).verdict) == ("release", [], "pass")
    assert any("approver ruled out" in each.why for each in evidence(engine).unusual)
    assert engine.approve().settle().status() == "done"


def test_schema_declared_for_a_later_run_frees_it_of_the_made_up_case(engine):
    keys = {**NO_MODEL, **NO_REVIEW, **limits(0, 0)}
    files = {"ports/right.py": WRONG_BELOW_ZERO}
    first = engine.start(project(**keys, verify=SEARCH, files=files)).settle().run
    assert made_up(engine)

    files["cases/main.schema.json"] = '{"type": "integer", "minimum": 0}'
    commit(engine.repo, project(**keys, verify={**SEARCH, "inputs": "cases/{task}.schema.json"}, files=files))
    engine.start(builds_on=first.id).settle()
    assert (engine.status(), made_up(engine)) == ("done", [])


def test_unusual_difference_reaches_the_coder_only_once_a_person_says_it_can_occur(engine):
    engine.start(greeting()).settle()
    [null] = evidence(engine).unusual
    assert (json.loads(null.input), engine.task().attempts, made_up(engine)) == ({"name": None}, 1, [])
    assert any("unusual" in reason for reason in engine.review().subject.reasons)

    engine.answer(can_occur=[null.id]).settle()
    assert (evidence(engine, 1).verdict, evidence(engine, 2).unusual) == ("fail", [])
    engine.approve().settle().start().settle()
    assert [each.input for each in evidence(engine, 1).mismatches] == [null.input]


def test_input_that_cannot_occur_is_not_asked_about_again_even_in_a_later_run(engine):
    engine.start(greeting()).settle()
    engine.answer(cannot_occur=[each.id for each in evidence(engine).unusual]).settle()
    assert (engine.task().attempts, evidence(engine).unusual) == (1, [])

    engine.approve().settle().start().settle()
    assert (engine.task().attempts, evidence(engine).search.complete, evidence(engine).unusual) == (1, True, [])


@pytest.mark.parametrize(("was_shown", "status"), [(True, "done"), (False, "paused")])
def test_reused_approval_holds_only_if_it_saw_the_unusual_difference(engine, was_shown, status):
    first = engine.start(greeting()).settle().approve().settle().run
    if not was_shown:
        with engine.ctx.db.transaction() as tx:
            tx.execute("UPDATE attempts SET evidence = evidence - 'unusual' - 'search'")
    engine.start(builds_on=first.id).settle()
    assert (bool(engine.task().reused_from), engine.status()) == (True, status)


def test_cases_that_are_all_empty_are_varied_before_anyone_is_asked(engine):
    files = {
        "legacy/main.py": "def run(xs):\n    return [x * 2 for x in xs if x > 3]\n",
        "cases/main.jsonl": '{"id": "small", "input": [1, 2]}\n',
        "ports/main.1.py": "run = lambda numbers: []\n",
        "ports/right.py": "run = lambda numbers: [2 * number for number in numbers if 3 < number]\n",
    }
    engine.start(project(**NO_MODEL, **NO_REVIEW, verify={**SEARCH, "mutants": 4}, files=files)).settle()
    assert (engine.status(), evidence(engine, 1).verdict, engine.task().attempts) == ("done", "fail", 2)


def checks_then_finishes(port):
    def coder(asked):
        if asked.step == 1:
            return calls(call("write", path="port/main.py", content=port), call("check"))
        return finish(summary="Ported.")

    return coder


def check_result(engine):
    return next(event.data["text"] for event in engine.events(kind="tool.result") if event.data["tool"] == "check")


def test_coders_check_searches_and_says_what_ran(engine, model):
    model.script = capable(coder=checks_then_finishes(WRONG_BELOW_ZERO))
    engine.start(project(**limits(0, 0), verify=SEARCH, checks=[{"run": f"{PYTHON} -c pass"}])).settle()
    said = check_result(engine)
    assert "input: -" in said and "-c pass` passed" in said and "Search tried" in said


def test_coders_check_says_nothing_of_an_unusual_difference(engine, model):
    model.script = capable(coder=checks_then_finishes(PASSES_NULL_ON))
    engine.start(greeting(coder={})).settle()
    said = check_result(engine)
    assert "has no checks" in said and "no plausible difference" in said
    assert "null" not in said and "unusual" not in said
    assert evidence(engine).unusual


def about_the_port(model):
    return [asked for asked in model.asked("proposer") if "New code: port/main.py" in asked.text]


def test_model_proposes_an_input_for_logic_that_only_the_port_has(engine, model):
    model.script = capable(
        coder=lambda asked: asked.round == 1 and writes({"port/main.py": HIDES_A_BRANCH}),
        proposer=lambda asked: "a5c3e" in asked.text and finish(inputs=[IN_THE_BRANCH]),
    )
    engine.start(project(**NO_REVIEW, verify={**SEARCH, "mutants": 10})).settle()
    assert (engine.status(), engine.landed("port/main.py")) == ("done", RIGHT)
    assert evidence(engine, 1).found and "remainder of negatives" in about_the_port(model)[0].text


def test_proposal_is_bought_once_however_often_the_patch_is_verified_or_reused(engine, model):
    model.script = capable(coder=lambda asked: writes({"port/main.py": HIDES_A_BRANCH}))
    first = engine.start(project(verify={**SEARCH, "mutants": 10}, review={"medium": ["port/**"]})).settle().run
    assert evidence(engine).unexercised
    engine.answer(cases=["77"]).settle().approve().settle().start(builds_on=first.id).settle()
    assert (engine.status(), len(about_the_port(model))) == ("done", 1)


def test_replay_file_with_no_proposal_for_the_port_still_works(engine, tmp_path):
    def reply(role, answer):
        made = [{"tool": tool, "arguments": arguments} for tool, arguments in answer.calls]
        return {"task": "main", "role": role, "call": made}

    replies = [
        reply("spec", spec_reply("main")),
        reply("proposer", finish(inputs=[])),
        reply("coder", writes({"port/main.py": HIDES_A_BRANCH})),
        reply("judge", finish(finding="no_objection", reason="It matches.")),
    ]
    (tmp_path / "replies.toml").write_text(tomlkit.dumps({"version": 1, "label": "scripted", "reply": replies}))
    engine.configure(replay=tmp_path / "replies.toml")
    engine.start(project(**NO_REVIEW, verify={**SEARCH, "mutants": 10})).settle()
    assert engine.status() == "done"
    assert PORT_ROUNDS + 1 in [event.data["round"] for event in engine.events(kind="model.prompt")]
