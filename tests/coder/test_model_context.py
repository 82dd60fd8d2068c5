import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.errors import BadInput
from likewise.base.rewriting import plain_text, rewritten
from likewise.coder.secrets import Vault
from likewise.coder.window import cut, shares
from likewise.compare.evidence import Counts, Waiver
from likewise.llm import wire
from likewise.llm.budget import Price
from likewise.llm.chat import ModelReply, ModelRequest, Step, count_tokens
from likewise.llm.estimate import estimate_run
from likewise.llm.replay import Replay, render_replay
from likewise.project.config import Config
from likewise.project.plan import TaskPlan
from likewise.spec.brief import Brief, Setback
from likewise.spec.brief_text import render_brief
from likewise.spec.claims import Claim, ClaimStatuses, Spec

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.mark.parametrize(
    "template",
    [
        "my $db_password = '{}';",
        '  password => "{}",',
        '{{"apiKey": "{}"}}',
        "$conf{{secret}} = '{}';",
        "DECLARE @pwd varchar(20) = N'{}'",
        "DBI->connect($dsn, 'billing', '{}', {{ RaiseError => 1 }})",
        "+DB_PASSWORD={}",
        'secret_key = "/{}/abc"',
        "postgres://app:{}@db/orders",
        '"Server=db;Password={};Pooling=true"',
        "export API_TOKEN={}\r\nNEXT=1",
        "CREATE USER app IDENTIFIED BY '{}';",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "connect('ghp_{0}{0}')",
    ],
)
def test_a_secret_is_masked_line_for_line_and_comes_back(template):
    vault, text = Vault("salt"), template.format("Zq81xK27mNb4Vc5Tr9")
    masked = vault.mask(text)
    assert "Zq81x" not in masked
    assert masked.count("\n") == text.count("\n")
    assert vault.mask(masked) == masked
    assert vault.unmask(masked) == text


@pytest.mark.parametrize(
    "code",
    [
        'token = "NUMBER"',
        "password = read_password()",
        'password = "${DB_PASSWORD}"',
        "passwd = sha256(x)",
        "bypass = 'all1'",
        'const passwd = "/etc/passwd"',
        "DB_PASSWORD=/run/secrets/db1",
    ],
)
def test_ordinary_code_is_not_masked(code):
    assert Vault("salt").mask(code) == code


@seeded
@given(st.binary() | st.text("ab\r\n\ufeffé税").map(str.encode))
def test_writing_back_what_was_read_changes_no_byte(data):
    assert rewritten(data, plain_text(data)) == data


@seeded
@given(st.text("a 1\n税{", min_size=1), st.integers(1, 400), st.integers(100, 2000))
def test_cut_text_fits_and_its_pointer_names_where_it_stops(piece, times, tokens):
    text = piece * times
    shown = cut(text, tokens, "1.1")
    assert count_tokens(shown) <= tokens
    if shown != text:
        offset = int(shown.partition("offset=")[2].partition(")")[0])
        assert shown.startswith(text[:offset] + "\n[")


@seeded
@given(st.lists(st.integers(0, 1000)), st.integers(0, 5000))
def test_shares_use_the_room_and_never_more(wanted, total):
    given = shares(wanted, total)
    assert sum(given) == min(total, sum(wanted))
    assert all(share <= want for share, want in zip(given, wanted, strict=True))


@pytest.mark.parametrize(
    ("text", "tools"),
    [
        (
            'Sure {"a": 1}\n```json\n{"calls": [{"tool": "list"}, {"tool": "check", "arguments": {}}]}\n```',
            ["list", "check"],
        ),
        ('<think>{"tool": "delete"}</think>{"tool": "write", "content": "a\nb"}', ["write"]),
        ('{"calls": [{"tool": "write", "arguments": {"x": }}, {"tool": "finish"}]}', []),
        ('{"a":' * 100_000, []),
    ],
    ids=["fenced", "after-thinking", "broken-list", "deep"],
)
def test_calls_are_found_in_plain_text_whole_or_not_at_all(text, tools):
    assert [call.tool for call in wire.calls_in_text(text, "c")[1]] == tools


@seeded
@given(
    st.dictionaries(
        st.text(max_size=4), st.recursive(st.text("a'\"\\\r\n\x00\x7f税") | st.none(), st.lists), max_size=3
    )
)
def test_any_arguments_survive_a_replay_file(tmp_path_factory, arguments):
    step = Step("a b", "coder", 2, 1)
    path = tmp_path_factory.getbasetemp() / "replay.toml"
    path.write_bytes(
        render_replay([(step, ModelReply(calls=[wire.tool_call("1", "x", arguments)]))], "recorded", "").encode()
    )
    [call] = Replay.load(path).complete(ModelRequest(step, "", [], "", [], 1)).calls
    assert wire.parse_arguments(call.arguments) == arguments


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('version = 2\nlabel = "scripted"', "version"),
        ("version = 1", "label"),
        ('version = 1\nlabel = "scripted"\n[[reply]]\ntask = "a"\nrole = "spec"\nrond = 1', "round"),
        ('version = 1\nlabel = "scripted"\n' + '[[reply]]\ntask = "a"\nrole = "spec"\nstep = 1\n' * 2, "two replies"),
    ],
)
def test_a_wrong_replay_file_is_refused_by_name(tmp_path, text, named):
    (tmp_path / "replay.toml").write_text(text)
    with pytest.raises(BadInput, match=f"replay.toml.*{named}"):
        Replay.load(tmp_path / "replay.toml")


def test_the_estimate_grows_with_the_source_and_budgets_cap_it():
    def estimate(size, **keys):
        verify = {"old": "a", "new": "b", "cases": "c"}
        config = Config.model_validate({"goal": "g", "source": "s", "write": "w", "verify": verify, **keys})
        return estimate_run(config, [size] * 3, window=128_000, price=Price(2, 8, 2))

    small, large = estimate(2000), estimate(40_000)
    assert 0 < small.low_tokens < large.low_tokens < large.high_tokens <= 3 * 2_000_000
    assert 0 < small.low_usd < small.high_usd
    assert estimate(2000, limits={"run_tokens": 100_000}).high_tokens == 100_000
    assert estimate(2000, spec="none", coder={"command": "sed"}).high_tokens == 0


def test_the_brief_keeps_verified_apart_from_the_rest_and_names_no_waived_case():
    brief = Brief(
        goal="Move billing",
        task=TaskPlan(name="tax", goal="Move tax", source=["old.pm"], write=["new/**"], cases="cases.jsonl"),
        spec=Spec(claims=[Claim(id="a", text="Proven rule"), Claim(id="b", text="Open rule")]),
        standings=[ClaimStatuses(claim="a", statuses=["verified"]), ClaimStatuses(claim="b", statuses=["migrated"])],
        waivers=[Waiver(cases=["held-out-7"], paths=["total"], reason="Old bug", by="ann")],
        setbacks=[
            Setback(kind="veto", text="No floats", approach="Used floats"),
            Setback(kind="mismatch", text="1 cent"),
        ],
        attempt=2,
        verdict="fail",
        counts=Counts(total=5, mismatch=1),
        risks=["It handles money"],
    )
    text = render_brief(brief)
    sections = dict(part.split("\n", 1) for part in text.split("\n## ")[1:])
    expected = {
        "Goal": "Move tax",
        "Verified": "Proven rule",
        "In progress": "Open rule",
        "Decisions": "Old bug",
        "Rejected approaches": "Used floats",
        "Risks": "money",
        "Evidence": "1 cent",
        "Next step": "new/**",
    }
    assert {title: [name for name in sections if fact in sections[name]][-1] for title, fact in expected.items()} == {
        title: title for title in expected
    }
    assert "held-out-7" not in text
