import re

import pytest

from likewise.base.errors import Fault
from likewise.spec.claims import Answer
from likewise.verifier.verify import verify
from tests.support.benches import FEE, fee_files, make_bench
from tests.support.model_server import ModelServer, call, calls, failure, finish, in_turn

DONE = finish(summary="Done")
PASSWORD = "s3cr3t-Hunter2"


def use(ctx, files, *listed, **changes):
    with ModelServer(in_turn(calls(*listed), DONE)) as server:
        bench = make_bench(ctx, files, **server.settings, **changes)
        return bench, bench.write(), server


def test_cases_cannot_be_listed_searched_or_read(ctx):
    paths = ["cases/all.jsonl", "./cases//all.jsonl", "new/../cases/all.jsonl"]
    reads = [call("read", path=path, old=old) for path in paths for old in (False, True)]
    searches = [call("search", pattern="case-", path=path) for path in ("", "cases", "cases/all.jsonl")]
    bench, _, server = use(ctx, fee_files(top='read = ["cases/*"]'), call("list"), *searches, *reads)
    listed, *rest = bench.results()[:-1]
    assert "old/fee.py" in listed
    assert "all.jsonl" not in listed
    assert rest[:3] == ["Matching lines: 0"] * 3
    assert all("may not read" in result for result in rest[3:])
    assert bench.oracle.held_out
    assert not [case for case in bench.oracle.held_out if re.search(rf"{case}\b", server.requests[-1].text)]


def test_only_writable_paths_change(ctx):
    files = fee_files({"new/kept/rule.txt": "x"}, top='protect = ["new/kept/rule.txt"]')
    paths = ["harness/run.py", "likewise.toml", "new/../old/fee.py", "/new/a", "../new/a", "new/.git/config"]
    paths += ["new/kept", "new/kept/rule.txt", "new/kept/rule.txt/a", "new/a\nb"]
    tries = [call("write", path=path, content="x") for path in paths]
    tries += [call("delete", path="old/fee.py"), call("edit", path="old/fee.py", old="50", new="5")]
    bench, written, server = use(ctx, files, *tries, call("finish", summary="Too soon"))
    assert written.tree == bench.ctx.base
    assert all(result.startswith("Refused") for result in bench.results()[: len(tries)])
    assert "Not finished" in server.requests[1].last


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").replace("税率", "é").encode("latin-1"),
        lambda text: text.encode("gbk"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r\n", 1).encode("utf-8-sig"),
    ],
)
def test_an_edit_keeps_every_byte_that_it_does_not_touch(ctx, encode):
    text = "# 税率\na = 1\nb = 2\nc = 3"
    edit = call("edit", path="new/a.py", old="a = 1\nb = 2", new="a = 1\nb = 20")
    _, written, _ = use(ctx, fee_files({"new/a.py": encode(text)}), edit)
    assert written.tree.read("new/a.py") == encode(text.replace("2", "20"))


def test_the_stated_encoding_is_read_and_kept_and_new_files_are_utf8(ctx):
    files = fee_files({"new/a.py": "a = 1  # opłata\n".encode("cp1250")}, top='encoding = "cp1250"')
    edit = call("edit", path="new/a.py", old="opłata", new="zniżka")
    _, written, _ = use(ctx, files, edit, call("write", path="new/b.py", content="# zniżka\n"))
    assert written.tree.read("new/a.py") == "a = 1  # zniżka\n".encode("cp1250")
    assert written.tree.read("new/b.py") == "# zniżka\n".encode()


def test_an_edit_that_is_ambiguous_absent_or_unencodable_changes_nothing(ctx):
    edits = [call("edit", path="new/a.py", old=old, new="税") for old in ("a", "z", "caf")]
    bench, written, _ = use(ctx, fee_files({"new/a.py": b"a caf\xe9 a"}), *edits)
    assert written.tree == bench.ctx.base
    reasons = ("more than once", "is not in", "is in cp1252")
    assert all(reason in result for reason, result in zip(reasons, bench.results(), strict=False))


def test_secrets_stay_on_the_machine_and_are_written_back_whole_even_after_a_crash(ctx):
    line = f'db_password = "{PASSWORD}"\n'

    def script(asked):
        if asked.step == 1:
            return calls(call("read", path="lib/db.py"), call("search", pattern="s3cr3t-H"))
        if len(server.requests) == 2:
            return failure(500, "Down")
        [masked] = set(re.findall(r"MASKED_SECRET_[0-9a-f]{8}", asked.text))
        write = call("write", path="new/db.py", content=f"KEY = '{masked}'\n")
        return calls(write, call("read", path="new/db.py")) if asked.step == 2 else DONE

    with ModelServer(script) as server:
        bench = make_bench(ctx, fee_files({"lib/db.py": line}), **server.settings)
        with pytest.raises(Fault):
            bench.write()
        written = bench.write()
    assert written.tree.read("new/db.py").decode() == f"KEY = '{PASSWORD}'\n"
    assert bench.results()[1] == "Matching lines: 0"
    assert PASSWORD not in str([asked.body for asked in server.requests]) + str(bench.events())


def test_a_question_ends_the_round_unless_the_run_has_answered_it(ctx):
    script = in_turn(calls(call("ask_person", question="round UP?")), calls(call("ask_person", question="Which tax?")))
    with ModelServer(script) as server:
        answers = [Answer(question="Round up?", answer="Always", by="ann", task="other")]
        assert make_bench(ctx, **server.settings).briefed(answers=answers).write().question == "Which tax?"
    assert "Always" in server.requests[1].last


def test_a_project_tool_gets_its_input_as_text_and_only_the_allowed_variables(ctx, monkeypatch):
    monkeypatch.setenv("STAGING", "staging-key-1")
    monkeypatch.setenv("OTHER", "other-value")
    files = fee_files(
        {"tool.sh": 'echo "$1|$STAGING|$OTHER"; cat new/a.txt; ls; echo x > new/left.txt'},
        sections='[[coder.tools]]\nname = "sql"\nabout = "Query"\nrun = "sh tool.sh {input}"\nenv = ["STAGING"]',
    )
    listed = call("write", path="new/a.txt", content="so far\n"), call("sql", input="select '$(id)'; 1")
    bench, written, _ = use(ctx, files, *listed, pass_env=["STAGING", "OTHER"])
    assert bench.results()[1].startswith("Exit code 0\nselect '$(id)'; 1|$STAGING|\nso far\n")
    assert "cases" not in bench.results()[1]
    assert list(bench.ctx.base.changes(written.tree)) == ["new/a.txt"]


def external(ctx, script, top="", coder=""):
    sections = f'[coder]\ncommand = "sh agent.sh {{task}}"\n{coder}'
    return make_bench(ctx, fee_files({"agent.sh": script}, top=top, sections=sections))


def test_an_external_coder_gets_the_brief_and_what_it_changes_is_the_patch(ctx):
    script = (
        'mkdir new; cat > new/brief.md; cp old/fee.py new; test -e cases || echo "$1 $LIKEWISE_TASK $LIKEWISE_ATTEMPT"'
    )
    bench = external(ctx, script, top='setup = [{ run = "touch made-by-setup" }]').briefed(attempt=2)
    written = bench.write()
    assert sorted(bench.ctx.base.changes(written.tree)) == ["new/brief.md", "new/fee.py"]
    assert (written.summary, written.problem) == ("main main 3", None)
    assert written.tree.read("new/fee.py").decode() == FEE
    assert b"Move the fee" in written.tree.read("new/brief.md")


@pytest.mark.parametrize("path", ["harness/run.py", "cases/all.jsonl"])
def test_an_external_coder_that_writes_a_protected_path_fails_verification(ctx, path):
    bench = external(ctx, f"mkdir -p new cases; cp old/fee.py new; echo >> {path}")
    tree = bench.write().tree
    evidence = verify(bench.oracle, tree, changed=list(bench.ctx.base.changes(tree)))
    assert evidence.verdict == "fail"
    assert path in " ".join(evidence.reasons)


@pytest.mark.parametrize(
    ("script", "coder", "problem"),
    [
        ("echo broken; exit 3", "", "code 3.\nbroken"),
        ("sleep 60", "timeout_s = 0.3", "coder.timeout_s"),
    ],
)
def test_an_external_coder_that_fails_or_hangs_fails_its_attempt(ctx, script, coder, problem):
    assert problem in external(ctx, script, coder=coder).write().problem


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("command", ["no-such-agent", "./old/fee.py"])
def test_a_coder_that_cannot_start_is_a_fault(ctx, sandbox, command):
    bench = make_bench(ctx, fee_files(sections=f'[coder]\ncommand = "{command}"'), sandbox=sandbox)
    with pytest.raises(Fault, match="could not start"):
        bench.write()
