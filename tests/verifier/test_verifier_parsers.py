"""Cases files, harness output and JUnit reports, as people write them and as nobody should."""

import codecs
import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_LINE_BYTES, NotJson, dump_json, parse_json
from likewise.base.text import clean
from likewise.compare.answers import presentable, read_reply
from likewise.compare.comparison import compare_answers
from likewise.compare.evidence import Case
from likewise.compare.holdout import held_out
from likewise.verifier.harness.cases import CaseSet, _parse_line, _read_line, append_cases, parse_cases
from likewise.verifier.harness.disk import UnreadableFile
from likewise.verifier.harness.protocol import Flooded, Listener, request_lines
from likewise.verifier.junit import Report, parse_report, regressions

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
CLEAN = '{"id": "订单", "input": {"name": "a\u2028b"}}\n{"input": 1.10, "id": "c2", "note": "x"}\n'
PIECES = [b"\n", b"\r", b"{", b"}", b"[", b",", b'"', b"\\ud800", b"\\u0000", b"\x00", b"\xff", b"NaN", b"1e999", b"1"]
PIECES += [b'"id":"a"', b'"input":', b'"output":', b'"error":', b'"files":', b'"fault":']


def mangled(*lines):
    """Valid lines with a few pieces put in and cut out."""

    def apply(data, edits):
        for at, cut, piece in edits:
            data = data[:at] + piece + data[at + cut :]
        return data

    edit = st.tuples(st.integers(0, 120), st.integers(0, 3), st.sampled_from(PIECES) | st.binary(max_size=2))
    return st.builds(apply, st.lists(st.sampled_from(lines), max_size=3).map(b"\n".join), st.lists(edit, max_size=3))


def listen(*chunks):
    answers = {}
    listener = Listener(["a", "b"], 1, answers.__setitem__, lambda *_: None)
    for chunk in chunks:
        listener.take(chunk)
    listener.finish()
    return answers, listener.repeated, listener.strays


SAVED = [
    codecs.BOM_UTF8 + CLEAN.encode(),
    CLEAN.replace("\n", "\r\n").encode(),
    CLEAN.replace("\n", "\r\n").encode("utf-16"),
    CLEAN.encode("utf-16-be"),
    ("\n" + CLEAN.replace("\n", "  \n\n\t")).encode(),
    CLEAN.replace("\n", "\n\ufeff").encode(),
    CLEAN.rstrip().encode(),
]


@pytest.mark.parametrize("data", SAVED, ids=range(len(SAVED)))
def test_cases_read_the_same_however_they_were_saved_and_can_be_added_to(data, tmp_path):
    expected = {"订单": '{"name":"a\\u2028b"}', "c2": "1.10"}
    assert parse_cases(data, "c.jsonl").inputs == expected
    file = tmp_path / "c.jsonl"
    file.write_bytes(data)
    added = [Case(id="g", input='"é"', origin="generated")]
    assert (append_cases(file, added), append_cases(file, added)) == (1, 0)
    assert file.read_bytes().startswith(data)
    assert list(parse_cases(file.read_bytes(), "c.jsonl"))[2:] == added


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "c2", "input": 2}', "used twice"),
        ('{"id": "x", "input": }', "not JSON"),
        ('{"id": "x", "input": NaN}', "NaN"),
        ('{"id": "x"}', "no `input`"),
        ('{"input": 1}', "no `id`"),
        ('{"id": "\\u0000", "input": 1}', "NUL"),
        ("[1]", "not an object"),
        ('{"id": "x", "input": 1, "id": "y"}', "same key twice"),
        pytest.param('{"id": "x", "input": ' + "[" * 500 + "]" * 500 + "}", "nested", id="deep"),
        pytest.param('{"id": "x", "input": "' + "a" * MAX_LINE_BYTES + '"}', "16 MB", id="long"),
    ],
)
def test_a_bad_case_is_refused_with_its_file_and_line(line, cause):
    with pytest.raises(BadInput, match=f"cases/a.jsonl, line 4: .*{cause}"):
        parse_cases(f"{CLEAN}\n{line}\n".encode(), "cases/a.jsonl")


def test_an_extra_case_never_replaces_one_of_the_file():
    extra = [Case(id="a", input="2", origin="trial"), Case(id="a", input="1", origin="trial")]
    assert CaseSet({"a": "1"}).plus(extra).inputs == {"a": "1", "a+": "2"}


@seeded
@given(mangled(*CLEAN.encode().split(b"\n"), b'{"id":"a","input":[{"k":"v"},2]}'))
def test_any_cases_file_is_refused_clearly_or_reaches_the_harness_intact(data):
    try:
        inputs = parse_cases(data, "c.jsonl").inputs
    except BadInput as error:
        assert str(error).startswith("c.jsonl, line ")
        return
    sent = b"".join(request_lines("任务", list(inputs), inputs)).decode("ascii").splitlines()
    expected = [{"id": case_id, "task": "任务", "input": json.loads(text)} for case_id, text in inputs.items()]
    assert list(map(json.loads, sent)) == expected


@seeded
@given(
    mangled(b'{"id":"a","output":[1,"\xc3\xa9"]}', b'{"error":{"kind":"k"},"id":"b"}', b'{"id":"b","fault":"f"}'),
    st.integers(0, 99),
)
def test_any_harness_output_gives_storable_answers_wherever_the_pipe_cuts_it(data, cut):
    heard = listen(data)
    assert listen(data[:cut], data[cut:]) == heard
    for text in heard[0].values():
        assert clean(text) == text
        assert isinstance(parse_json(presentable(text)), dict)
        compare_answers("a", '{"output":[1]}', text, [])


def lines_near(*keys):
    """Lines of the usual layout, and lines that only look like it."""
    ids = st.sampled_from(['"a"', '"a"', '"b"', r'"\u0061"', r'"a\","', r'"a\\"', '"a" ', '""', "7"])
    values = ["1e2", "[1.10, true]", '{"id": "b", "files": 1}', r'"\","', '"é"', "NaN", '{"k":1,"k":2}', '1} {"a":2']
    members = st.builds(
        '"{}":{}'.format, st.sampled_from([*keys, "id", "files", r"\u0066iles"]), st.sampled_from(values)
    )
    space = st.sampled_from(["", " "])
    more = st.just("") | members.map(",".__add__)
    layout = '{{"id":{}{},{}"{}":{}{}{}}}'.format
    return st.builds(layout, space, ids, space, st.sampled_from(keys), space, st.sampled_from(values), more)


@settings(seeded, max_examples=500)
@given(lines_near("input", "input", "origin"))
def test_an_input_kept_as_typed_is_the_one_that_the_parser_reads(line):
    def outcome(read):
        try:
            case_id, text, origin = read(line)
        except NotJson as error:
            return str(error)
        return case_id, dump_json(parse_json(text)), origin

    assert outcome(_read_line) == outcome(_parse_line)


@settings(seeded, max_examples=500)
@given(lines_near("output", "error"))
def test_an_answer_kept_as_printed_is_the_one_that_the_parser_reads(line):
    answers, _, strays = listen(line.encode())
    assert len(answers) + strays == 1
    try:
        fields = parse_json(line)
    except NotJson:
        assert all(read_reply(text).kind == "fault" for text in answers.values())
        return
    case_id = fields.pop("id")
    fields.pop("files", None)
    expected = {case_id: dump_json(fields)} if case_id in ("a", "b") else {}
    assert {each: dump_json(parse_json(text)) for each, text in answers.items()} == expected


def test_the_usual_lines_keep_their_spelling():
    assert parse_cases(b'{"id": "a", "input": {"n": 1e2}}', "c.jsonl").inputs == {"a": '{"n": 1e2}'}
    assert listen(b'{"id": "a", "output": {"n": 1e2}}')[0] == {"a": '{"output": {"n": 1e2}}'}


def test_a_line_without_end_is_cut_off():
    with pytest.raises(Flooded, match="16 MB"):
        listen(*[b"x" * 2**20] * 17)


def test_a_broken_answer_is_not_blamed_on_an_id_inside_its_output():
    assert listen(b'{"output":{"id":"a","x":NaN},"id":"b"}')[0].keys() == {"b"}


@seeded
@given(mangled(b'<testsuite><testcase classname="a" name="b"><failure/></testcase><testcase name="c"/></testsuite>'))
def test_any_report_is_read_or_refused(data):
    with contextlib.suppress(UnreadableFile):
        assert all(clean(line) == line for line in regressions(Report(), parse_report(data)))


def test_a_report_may_not_define_entities():
    with pytest.raises(UnreadableFile, match="document type"):
        parse_report(b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>')


@pytest.mark.parametrize(
    ("base", "now", "complaint"),
    [
        ({"passed": ["t::a"], "skipped": ["t::s"]}, {"passed": ["t::a", "t::new"], "skipped": ["t::s"]}, ""),
        ({"failed": ["::tests.t"]}, {"passed": ["tests.t::a"]}, ""),
        ({"failed": ["a.test.js::a.test.js"]}, {"passed": ["a.test.js::adds"]}, ""),
        ({"failed": ["::tests.t"]}, {"passed": ["tests.other::a"]}, "vanished: tests.t"),
        ({"failed": ["::tests.t"]}, {"passed": ["u::a"], "skipped": ["tests.t::a"]}, "newly skipped"),
        ({"passed": ["t::a", "t::a"]}, {"passed": ["t::a"]}, "vanished"),
        ({"passed": ["t::a"], "failed": ["t::b"]}, {"passed": ["t::a"]}, "vanished: t::b"),
        ({}, {}, "No test ran"),
    ],
)
def test_no_test_of_the_base_may_go_quiet(base, now, complaint):
    found = " ".join(regressions(Report(**base), Report(**now)))
    assert complaint in found
    assert bool(found) == bool(complaint)


@seeded
@given(st.lists(st.integers(0, 50)), st.lists(st.integers(0, 99)), st.floats(0, 0.999))
def test_a_coder_always_sees_a_case_and_added_cases_move_none(numbers, more, share):
    filed = {f"f{at}": str(number) for at, number in enumerate(numbers)}
    added = {f"a{at}": str(number) for at, number in enumerate(more)}
    origins = {case_id: ("generated", "trial", "live", "person")[at % 4] for at, case_id in enumerate(added)}
    held = held_out(filed, added, origins, share)
    assert len(held) < max(1, len(filed) + len(added))
    assert held & filed.keys() == held_out(dict(reversed(filed.items())), {}, {}, share)
    assert all(origins[case_id] == "generated" for case_id in held & added.keys())
    assert not {filed[each] for each in held & filed.keys()} & {filed[each] for each in filed.keys() - held}


def test_the_share_held_out_is_the_share_asked_for():
    filed = {f"c{number}": str(number) for number in range(10)}
    assert [len(held_out(filed, {}, {}, share)) for share in (0, 0.01, 0.3, 0.99)] == [0, 1, 3, 9]
