"""Text that Postgres refuses, and old code in old encodings, on the real graphs."""

import json
import subprocess

import pytest

from likewise.compare.evidence import Waiver
from likewise.runs import attempts, specs
from tests.support.api import Api
from tests.support.engine import (
    CLAIM,
    HARNESS,
    NO_MODEL,
    NO_REVIEW,
    OLD,
    PYTHON,
    RIGHT,
    capable,
    limits,
    project,
    spec_reply,
    writes,
)
from tests.support.model_server import call, calls, finish

ODD = "a\x00b\ud800c"
CLEANED = "a\ufffdb\ufffdc"


# The model client only warns of the NaN among the token counts, and the suite makes every warning an error.
@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings:UserWarning")
def test_odd_text_from_every_role_of_the_model_and_from_a_reviewer_wedges_nothing(engine, model):
    odd_fields = {"text": ODD, "message": {"reasoning_content": ODD}, "usage": {"prompt_tokens": float("nan")}}
    cited = {"path": "port/main.py", "quote": RIGHT}

    def spec(asked):
        claims = [CLAIM, {"id": ODD, "text": ODD, "citations": [{"path": ODD, "quote": ODD}]}]
        questions = [{"id": ODD, "text": ODD, "options": [ODD, float("nan")]}] if asked.round == 1 else []
        return spec_reply("main", summary=ODD, claims=claims, questions=questions)

    def coder(asked):
        if asked.step == 1:
            odd_calls = [call(ODD), call("plan", text=ODD), call("ask_old", inputs=[float("nan"), json.dumps(ODD)])]
            return calls(*odd_calls, call("write", path=ODD, content=ODD), **odd_fields)
        return calls(call("write", path="port/main.py", content=f"{RIGHT}# {ODD}\n"), call("finish", summary=ODD))

    model.script = capable(
        spec=spec,
        coder=coder,
        judge=lambda asked: finish(finding="veto" if asked.round == 1 else "no_objection", reason=ODD, citation=cited),
    )
    engine.start(project()).settle()
    client = Api(engine.ctx).person("ann")

    def send(action, **body):
        review = engine.review()
        assert client.get(f"/v1/reviews/{review.id}").is_success
        sent = json.dumps({"digest": review.digest, **body})
        return client.post(f"/v1/reviews/{review.id}/{action}", content=sent).status_code

    assert send("answer", cases=[float("nan")]) == 400
    rulings = [{"claim": ODD, "action": "correct", "text": ODD}]
    assert send("answer", answers={ODD: ODD}, rulings=rulings, guidance=ODD, cases=[{ODD: ODD}]) == 200
    engine.settle()
    assert send("approve", reason=ODD) == 200

    assert (engine.settle().status(), engine.task().attempts) == ("done", 2)
    assert engine.landed("port/main.py") == f"{RIGHT}# {CLEANED}\n"
    assert client.get(f"/v1/runs/{engine.run.id}/report").is_success


# Each case goes wrong in a way of its own, on the new side only.
ODD_HARNESS = r"""
import json, sys
odd = "a\0b\ud800c"
answers = {
    1: {"output": float("nan")},
    2: {"output": {odd: [odd]}},
    9: {"error": {"kind": odd, "message": odd}},
    10: {"fault": odd},
    11: {"output": 23, "files": [odd]},
}
for line in sys.stdin:
    case = json.loads(line)
    sys.stderr.buffer.write(b"\0\xed\xa0\x80\xff\n")
    answer = json.dumps({"id": case["id"], **answers.get(case["input"], {"output": "RAW"})}).encode()
    sys.stdout.buffer.write(answer.replace(b"RAW", b"\0\xff") + b"\n")
    sys.stdout.flush()
"""
ODD_OUTPUT = f"""{PYTHON} -c 'import os; os.write(1, bytes([0, 237, 160, 128, 255])); os._exit(1)'"""


def test_odd_answers_of_a_harness_and_output_of_a_check_end_in_a_review_that_can_be_read(engine):
    verify = {"new": f"{PYTHON} harness/odd.py", "holdout": 0.0}
    config = {**NO_MODEL, **limits(retries=1, replans=0), "checks": [{"run": ODD_OUTPUT}]}
    engine.start(project(files={"harness/odd.py": ODD_HARNESS}, verify=verify, **config)).settle()

    review, evidence = engine.review(), engine.read(attempts.get, engine.task().id).evidence
    assert (review.subject.trouble, evidence.counts.mismatch, engine.task().attempts) == ("caps", 5, 2)
    client = Api(engine.ctx).person("ann")
    for address in (f"reviews/{review.id}", *(f"tasks/{review.task_id}{end}" for end in ("", "/events", "/brief"))):
        assert client.get(f"/v1/{address}").is_success
    engine.answer(waivers=[Waiver(cases=["c2"], paths=["", ODD], reason=ODD)]).settle()
    assert engine.reject().settle().status() == "partial"


def test_nan_from_the_old_code_is_a_stall_that_names_it(engine):
    engine.start(project(files={"legacy/main.py": "run = lambda n: float('nan')\n"}, **NO_MODEL)).settle()
    thread = engine.thread()
    assert (thread.fault_cause, "NaN is not JSON" in thread.fault_message) == ("harness_fault", True)


def test_nul_and_lone_surrogates_that_both_sides_give_are_a_match(engine):
    harness = HARNESS.replace('"output": __import__', '"output": {"\\0\\ud800": __import__').replace("])}", "])}}")
    engine.start(project(files={"harness/run.py": harness}, **NO_MODEL, **NO_REVIEW)).settle()
    assert (engine.status(), engine.read(attempts.get, engine.task().id).evidence.counts.exact) == ("done", 6)


@pytest.mark.parametrize(
    ("encoding", "words", "endings"),
    [("gbk", "满十件打折", ["\r\n"]), ("latin-1", "dégressif à l'unité", ["\n"]), ("utf-8", "折扣", ["\r\n", "\n"])],
    ids=["gbk with crlf", "latin-1", "mixed line ends"],
)
def test_old_source_is_cited_and_edited_in_place_with_every_other_byte_kept(engine, model, encoding, words, endings):
    lines = [f"# coding: {encoding}", f"# {words}", f'LABEL = "{words}"  ', "\f", *OLD.splitlines(), "# end"]
    source = "".join(line + endings[at % len(endings)] for at, line in enumerate(lines)).rstrip().encode(encoding)
    path = "legacy/main.py"
    label = {"id": "label", "text": "It has a label.", "citations": [{"path": path, "quote": f'LABEL = "{words}"'}]}
    edit = call("edit", path=path, old="+ 1\n    return n * 3", new=f"+ 1\n    return 3 * n  # {words}")
    model.script = capable(
        spec=lambda asked: spec_reply("main", claims=[CLAIM, label]),
        coder=lambda asked: calls(edit, call("finish", summary="Tidied.")),
    )
    in_place = {"write": ["legacy/**"], "verify": {"new": f"{PYTHON} harness/run.py legacy"}}
    engine.start(project(files={path: source}, **in_place)).settle()

    claims = engine.read(specs.get, engine.task().id).spec.claims
    assert [list(claim.citations[0].lines) for claim in claims] == [[6, 7], [3]]
    assert words in model.asked("coder")[0].text
    page = Api(engine.ctx).person("ann").get(f"/v1/reviews/{engine.review().id}").json()
    assert f"3 * n  # {words}" in page["diff"]
    assert page["claims"][1]["code"][0]["text"] == lines[2]

    engine.approve().settle()
    landed = subprocess.check_output(["git", "cat-file", "blob", f"{engine.run.branch}:{path}"], cwd=engine.repo)
    assert landed == source.replace(b"return n * 3", f"return 3 * n  # {words}".encode(encoding))


def test_names_with_spaces_and_chinese_go_from_a_spreadsheet_to_a_landed_commit(engine, model):
    name, folder = "月报 (旧)", "财务 报表"
    files = project([name], plan={"table": "任务 表.csv"}, spec="规格/{task}.toml", **NO_REVIEW)
    files["任务 表.csv"] = f"Name\tOwner\n\n{name}\t张 三\n"
    files[f"规格/{name}.toml"] = '[[claim]]\nid = "三倍"\ntext = "小于十"\ncitations = [{ quote = "return n * 3" }]\n'
    saved = {path: text.replace("\n", "\r\n") for path, text in files.items()}
    model.script = capable(coder=lambda asked: writes({f"port/{name}.py": RIGHT}))
    engine.repo = engine.repo.with_name("我的 仓库")
    engine.start(
        {f"{folder}/{path}": text if path.endswith(".py") else text.encode("utf-16") for path, text in saved.items()},
        config=f"{folder}/likewise.toml",
    ).settle()

    assert (engine.status(), engine.task(name).plan.owner) == ("done", "张 三")
    assert engine.read(specs.get, engine.task(name).id).spec.claims[0].citations[0].first == 4
    assert engine.landed(f"{folder}/port/{name}.py") == RIGHT
