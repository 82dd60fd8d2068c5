import re
from itertools import pairwise

import pytest

from likewise.base.errors import Fault, ModelStuck, Superseded, Suspend
from likewise.coder.model_calls import replay_of_run
from likewise.coder.specifier import build_spec
from likewise.spec.brief import Setback
from likewise.spec.claims import Answer as PersonsAnswer
from likewise.threads import leases
from tests.support.benches import CLAIM, FEE, fee_files, make_bench, make_benches
from tests.support.model_server import Answer, ModelServer, call, calls, failure, finish, in_turn

WRITE = call("write", path="new/fee.py", content=FEE)
DONE = finish(summary="Done")


@pytest.mark.parametrize("output", ["tools", "json"])
def test_the_coder_writes_checks_mends_and_finishes(ctx, output):
    script = in_turn(
        calls(call("write", path="new/fee.py", content=FEE.replace("// 5", "// 10")), call("check")),
        calls(call("ask_old", inputs=['{"days": 10}', {"days": 31}])),
        calls(call("edit", path="new/fee.py", old="// 10", new="// 5"), call("check")),
        DONE,
    )
    with ModelServer(script) as server:
        bench = make_bench(ctx, **server.settings, model_output=output)
        written = bench.write()
    assert (written.tree.read("new/fee.py").decode(), written.summary, written.problem) == (FEE, "Done", None)
    assert "return days // 5 + 1" in server.requests[0].last, "a small source is shown at once"
    assert "All agree" not in server.requests[1].last
    assert re.findall(r'-> {"output": ?(\d+)}', server.requests[2].last) == ["3", "50"]
    assert "All agree" in server.requests[3].last
    assert bench.spend().tokens == server.billed


def test_a_loop_only_appends_and_resumes_without_paying_or_running_anything_twice(ctx):
    script = in_turn(calls(WRITE, call("check")), failure(503, "Down"), calls(call("list")), DONE)
    with ModelServer(script) as server:
        bench = make_bench(ctx, **server.settings)
        with pytest.raises(Fault):
            bench.write()
        answered = bench.briefed(answers=[PersonsAnswer(question="Round?", answer="Up", by="ann", task="other")])
        first, again = answered.write(), answered.write()
    assert first == again
    assert first.tree.read("new/fee.py").decode() == FEE
    assert [asked.step for asked in server.requests] == [1, 2, 2, 3]
    sent = [asked.body["messages"] for asked in server.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(sent))
    assert [event.kind for event in bench.events()] == [
        *("model.prompt", "model.reply", "tool.result", "tool.result"),
        *("model.reply", "tool.result", "model.reply", "tool.result"),
    ]


def test_instructions_and_tools_are_the_same_bytes_for_every_task_and_the_failure_comes_last(ctx):
    files = fee_files(
        {"n.md": ""},
        top='notes = ["n.md", "{task}.md"]',
        sections='[[task]]\nname = "a"\n[[task]]\nname = "b"\ngoal = "Other"',
    )
    with ModelServer(in_turn(DONE)) as server:
        one, other = (bench.briefed(notes={"n.md": "Cents."}) for bench in make_benches(ctx, files, **server.settings))
        one.write()
        other.briefed(
            notes={"n.md": "Cents.", "b.md": "Only b."},
            setbacks=[Setback(kind="mismatch", text="3 is not 4", attempt=1)],
        ).write()
    first, second = (asked.body for asked in server.requests)
    assert (first["messages"][0], first["tools"]) == (second["messages"][0], second["tools"])
    assert "Cents." in first["messages"][0]["content"]
    assert "Only b." in server.requests[1].last
    assert server.requests[1].last.endswith("3 is not 4")


def test_a_draining_worker_keeps_the_reply_under_way_and_asks_for_no_other(ctx):
    with ModelServer(lambda asked: bench.ctx.draining.set() or calls(WRITE)) as server:
        bench = make_bench(ctx, **server.settings)
        with pytest.raises(Suspend):
            bench.write()
    assert (len(server.requests), bench.spend().calls) == (1, 1)


def test_a_worker_without_its_lease_stores_nothing(ctx):
    def revoke(asked):
        with ctx.db.transaction() as tx:
            leases.revoke(tx, bench.ctx.thread_id)
        return DONE

    with ModelServer(revoke) as server:
        bench = make_bench(ctx, **server.settings)
        with pytest.raises(Superseded):
            bench.write()
    assert bench.spend().calls == 0


def test_flawed_replies_are_repaired_and_a_truncated_one_is_never_acted_on(ctx):
    cut_short = calls(call("write", path="new/half.py", content="x"), finish_reason="length")
    script = in_turn(cut_short, Answer(message={"refusal": "No"}), calls(("write", '{"path": ')), calls(WRITE), DONE)
    with ModelServer(script) as server:
        bench = make_bench(ctx, **server.settings)
        written = bench.write()
    assert list(bench.ctx.base.changes(written.tree)) == ["new/fee.py"]
    heard = [asked.last for asked in server.requests[1:4]]
    assert ["length limit" in heard[0], "refusal" in heard[1], "not valid JSON" in heard[2]] == [True] * 3


@pytest.mark.parametrize(
    ("script", "asked", "why"),
    [
        (lambda asked: Answer(text=f"Chat {asked.step}"), 4, "4 unusable replies"),
        (lambda asked: calls(call("no such tool")), 4, "4 unusable replies"),
        (lambda asked: calls(call("list")), 3, "same calls three times"),
        (lambda asked: calls(call("list", pattern=str(asked.step % 2))), 6, "same calls three times"),
        (lambda asked: calls(call("list", pattern=str(asked.step))), 9, "did not finish in 9 steps"),
    ],
)
def test_a_stuck_loop_ends_and_stays_ended(ctx, script, asked, why):
    with ModelServer(script) as server:
        bench = make_bench(ctx, fee_files(sections="[limits]\nsteps = 9"), **server.settings)
        for _ in range(2):
            with pytest.raises(ModelStuck, match=why):
                build_spec(bench.ctx, bench.brief, 1)
    assert len(server.requests) == asked


def test_a_stuck_loop_gets_a_fresh_start_once_a_person_has_stepped_in(ctx):
    def script(asked):
        return finish(summary="Fees", claims=[CLAIM]) if "Look at line 3" in asked.text else Answer(text="Hm")

    with ModelServer(script) as server:
        bench = make_bench(ctx, **server.settings)
        with pytest.raises(ModelStuck):
            build_spec(bench.ctx, bench.brief, 1)
        with ctx.db.transaction() as tx:
            tx.execute("UPDATE threads SET steered = steered + 1")
        guided = bench.briefed(setbacks=[Setback(kind="guidance", text="Look at line 3")])
        assert [claim.id for claim in build_spec(guided.ctx, guided.brief, 1).claims] == ["cap"]


def test_a_stuck_coder_fails_its_attempt(ctx):
    with ModelServer(in_turn(Answer(text="Hm"))) as server:
        assert "unusable replies" in make_bench(ctx, **server.settings).write().problem


def test_an_overflow_shrinks_the_context_until_it_fits(ctx):
    source = FEE + "".join(f"RATE_{number} = {number}\n" for number in range(1500))
    too_long = failure(400, "Too much", code="context_length_exceeded")
    with ModelServer(lambda asked: too_long if asked.tokens > 5000 else DONE) as server:
        bench = make_bench(ctx, fee_files({"old/fee.py": source}), **server.settings)
        assert bench.write().summary == "Done"
    assert server.requests[0].tokens > 5000
    assert bench.spend().calls == 1


def test_a_window_that_nothing_fits_is_a_fault_that_names_the_setting(ctx):
    with ModelServer(in_turn(failure(400, "Too much", code="context_length_exceeded"))) as server:
        with pytest.raises(Fault, match="LIKEWISE_CONTEXT_TOKENS"):
            make_bench(ctx, **server.settings).write()
        assert len(server.requests) < 6


def test_long_output_is_cut_with_a_pointer_to_the_stored_whole(ctx):
    def script(asked):
        if asked.step == 1:
            return calls(call("search", pattern="RATE"))
        name, offset = re.search(r'recall\(result="(.+?)", offset=(\d+)\)', asked.text).groups()
        return calls(call("recall", result=name, offset=int(offset))) if asked.step == 2 else DONE

    rates = "".join(f"RATE_{number} = '{'long ' * 30}'\n" for number in range(150))
    with ModelServer(script) as server:
        bench = make_bench(ctx, fee_files({"lib/rates.py": rates}), **server.settings, context_tokens=32000)
        bench.write()
    shown, recalled = (set(re.findall(r"RATE_\d+ ", asked.last)) for asked in server.requests[1:])
    assert 0 < len(shown) < 150
    assert recalled - shown
    assert bench.results()[0].count("RATE_") == 150


def test_nul_and_lone_surrogates_from_a_model_wedge_nothing(ctx):
    claim = CLAIM | {"text": "a\x00b\ud800"}
    script = in_turn(
        calls(call("search", pattern="\x00\udfff"), call("read", path="a\x00"), text="\x00\ud800"),
        calls(call("ask_old", inputs=["NaN"]), ("list", '{"pattern": NaN}')),
        finish(summary="\x00", claims=[claim]),
    )
    with ModelServer(script) as server:
        bench = make_bench(ctx, **server.settings)
        assert build_spec(bench.ctx, bench.brief, 1).claims[0].text == "a\ufffdb\ufffd"


def test_a_live_run_saved_as_a_replay_gives_the_same_patch_and_says_that_it_is_replayed(ctx, tmp_path):
    awkward = "\n'''\"\"\"\\n\t\x7f é 税'"
    script = in_turn(
        Answer(text="Half\n", finish_reason="length"),
        calls(("read", '{"path": '), call("read", path="old/fee.py", last=None)),
        calls(WRITE, call("write", path="new/odd.txt", content=awkward), call("finish", summary="Done")),
    )
    with ModelServer(script) as server:
        live = make_bench(ctx, **server.settings)
        written = live.write()
    with ctx.db.read() as tx:
        text = replay_of_run(tx, live.ctx.run_id)
    assert 'label = "recorded"' in text
    assert FEE in text
    (tmp_path / "replay.toml").write_text(text)
    replayed = make_bench(ctx, replay=tmp_path / "replay.toml")
    assert replayed.write().tree.id == written.tree.id
    assert replayed.results() == live.results()
    assert all("replayed from a recorded file" in event.message for event in replayed.events("model.reply"))
    with pytest.raises(Fault, match="task `main`, role coder, round 2, step 1") as raised:
        replayed.write(round=2)
    assert raised.value.cause == "replay_missing"


def test_a_scripted_replay_stays_scripted_when_saved(ctx, tmp_path):
    path = tmp_path / "replay.toml"
    path.write_text(
        'version = 1\nlabel = "scripted"\n[[reply]]\ntask = "*"\nrole = "coder"\nround = "*"\n'
        '[[reply.call]]\ntool = "check"\n[[reply.call]]\ntool = "finish"\nsummary = "Done"\n'
    )
    bench = make_bench(ctx, replay=path)
    assert bench.write(round=3).summary == "Done"
    with ctx.db.read() as tx:
        assert 'label = "scripted"' in replay_of_run(tx, bench.ctx.run_id)


def test_the_coder_can_compare_its_unfinished_code_with_the_old_on_its_own_inputs(ctx):
    uncapped = call("write", path="new/fee.py", content=FEE.replace("> 30", "> 99"))
    with ModelServer(in_turn(calls(uncapped, call("compare", inputs=[{"days": 10}, {"days": 31}])), DONE)) as server:
        make_bench(ctx, **server.settings).write()
    differing, agreeing = server.requests[1].last.splitlines()
    assert agreeing == "Inputs that agree: 1"
    assert re.fullmatch(r'DIFFER on input 2: old {"output": ?50}, new {"output": ?7}', differing)


def test_made_up_inputs_never_reach_a_harness_on_the_network(ctx):
    tries = calls(WRITE, call("ask_old", inputs=[{"days": 31}]), call("compare", inputs=[{"days": 31}]))
    with ModelServer(in_turn(tries, DONE)) as server:
        bench = make_bench(ctx, fee_files(sections="network = true"), **server.settings)
        bench.write()
    assert [result.partition(":")[0] for result in bench.results()[1:3]] == ["Not run"] * 2


def test_a_restarted_loop_sends_stored_reasoning_back_and_the_trace_leaves_it_out(ctx):
    item = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed\u0000"}
    with ModelServer(in_turn(calls(WRITE, items=(item,)), failure(503, "Down"), DONE)) as server:
        bench = make_bench(ctx, **server.settings, model_api="responses")
        with pytest.raises(Fault):
            bench.write()
        assert bench.using().write().summary == "Done"
    assert item in server.requests[2].body["input"]
    assert "sealed" not in str(bench.events())
