"""The form of a trial and the layout of two answers, with no browser."""

import json
from pathlib import Path

import pytest
import tomlkit

from likewise.base.json_text import canonical_json
from likewise.compare.comparison import compare_answers
from likewise.project.verify_config import Rule
from likewise.reviews.trials.input_guide import NO_GUIDE, input_guide
from likewise.web.console.trials import comparison
from likewise.web.console.trials.editor import Editor
from tests.support.api import Scene
from tests.support.doc_examples import example_files
from tests.support.engine import NO_MODEL

BILLING = Path(__file__).parents[3] / "examples/billing/cases"
ODD = (
    '{"big":123456789012345678901234567890,"price":1.10,"zero":-0,"code":"007","lines":"\\none\\ntwo\\n","emoji":"🧾",'
    '"crlf":"a\\r\\nb","nul":"\\u0000\\ud800","none":null,"blank":"","space":" ","yes":true,"empty":{},"no rows":[],'
    '"mixed":[1,"1",null,[{}]],"odd keys":{"":1,"a\\nb":2},"deep":[[[[[[[[[[1]]]]]]]]]]}'
)


def guide_for(ctx, folder, files, **config):
    scene = Scene(ctx, folder, files=files, **config)
    [task_id] = scene.tasks.values()
    return input_guide(ctx, task_id)


def cases(*inputs):
    lines = (json.dumps({"id": f"c{number}", "input": given}) for number, given in enumerate(inputs))
    return {"cases/main.jsonl": "\n".join(lines)}


def entry(editor, *labels):
    found = editor.root
    for label in labels:
        [found] = [child for child in found.children if child.label == label]
    return found


def add(editor, *labels, **typed):
    editor.press("add", entry(editor, *labels).id, "")
    for key, text in typed.items():
        [field] = [child for child in editor.focus.children if child.key == key]
        field.text, field.pick = text, ""
    return editor.focus


@pytest.mark.parametrize("text", [ODD, "null", "1.10", '"007"', '""', "[]", "[1,2]", "false"], ids=range(8))
def test_any_value_comes_back_exactly_from_fields_and_from_json(text):
    editor = Editor.starting_from(NO_GUIDE, text)
    for button in ("json", "form"):
        editor.press(button, "", "")
        assert (editor.root is None, editor.read().replace("\n", "").count("1.10")) == (
            button == "json",
            text.count("1.10"),
        )
        assert canonical_json(editor.read()) == canonical_json(text)


def test_the_schema_gives_choices_optional_fields_and_doubts_beside_their_fields(ctx, tmp_path):
    files = {"cases/main.jsonl": (BILLING / "pricing.jsonl").read_text()}
    files["inputs.json"] = (BILLING / "pricing.schema.json").read_text()
    guide = guide_for(ctx, tmp_path, files, verify={"inputs": "inputs.json"})
    for text in guide.examples.values():
        assert canonical_json(Editor.starting_from(guide, text).read()) == canonical_json(text)
    editor = Editor.starting_from(guide, '{"segment": "retail", "state": "NY", "lines": []}')

    assert [words for _, words in entry(editor, "Segment").options] == ["retail", "trade", "government"]
    assert not entry(editor, "Segment").has_box
    entry(editor, "Voucher").text = "007"
    add(editor, "Lines", sku="BOLT", quantity="0", unit_cents="$1.45")
    assert editor.read() is None
    assert [(each.key, "no currency sign" in each.problem) for each in editor.faulty] == [("unit_cents", True)]

    editor.faulty[0].text = "1.45"
    editor.doubt(editor.read())
    assert [each.key for each in editor.faulty] == ["quantity", "unit_cents"]
    assert editor.problems[0] == "This should be at least 1." and "whole number" in editor.problems[1]
    assert '"lines":[{"sku":"BOLT","quantity":0,"unit_cents":1.45}]' in editor.read()
    assert '"voucher":"007"' in editor.read()


def test_no_held_out_case_is_offered_or_lends_the_form_a_field(ctx, tmp_path):
    inputs = [{"tier": "ab"[number % 2], f"only_in_{number}": [number]} for number in range(20)]
    guide = guide_for(ctx, tmp_path, cases(*inputs), verify={"holdout": 0.5})

    editor = Editor.starting_from(guide, next(iter(guide.examples.values())))

    assert len(guide.examples) == 10
    assert {each.key for each in editor.root.children} == {"tier", *(f"only_in_{id[1:]}" for id in guide.examples)}
    assert (entry(editor, "Tier").by_choice, entry(editor, "Tier").has_box) == (True, True)


def test_choosing_another_sort_of_input_brings_its_fields_and_drops_no_value(ctx, tmp_path):
    files = cases({"op": "pay", "cents": 5}, {"op": "close", "why": "moved"})
    editor = Editor.starting_from(guide_for(ctx, tmp_path, files, verify={"holdout": 0}), '{"op":"pay","cents":5}')

    entry(editor, "Op").pick = '"close"'
    editor.press("show", "", "")
    entry(editor, "Why").text = "sold"

    assert editor.read() == '{"op":"close","why":"sold","cents":5}'


def test_a_schema_that_refers_to_itself_grows_one_row_at_a_time(ctx, tmp_path):
    schema = {"properties": {"name": {"type": "string"}, "parts": {"items": {"$ref": "#"}}}, "required": ["name"]}
    files = {**cases({"name": "a"}), "inputs.json": json.dumps(schema)}
    editor = Editor.starting_from(guide_for(ctx, tmp_path, files, verify={"inputs": "inputs.json"}), '{"name":"a"}')

    add(editor, "Parts", name="b")
    add(editor, "Parts", "Row 1", "Parts", name="c")

    assert editor.read() == '{"name":"a","parts":[{"name":"b","parts":[{"name":"c"}]}]}'


def kind_files(kind):
    files = example_files(f"kinds/{kind}.md")
    return files | {"likewise.toml": tomlkit.dumps(NO_MODEL | tomlkit.parse(files["likewise.toml"]).unwrap())}


def kind_editor(ctx, folder, kind):
    guide = guide_for(ctx, folder, kind_files(kind))
    for text in guide.examples.values():
        assert canonical_json(Editor.starting_from(guide, text).read()) == canonical_json(text)
    return Editor.starting_from(guide, next(iter(guide.examples.values())))


def test_a_query_whose_case_has_no_rows_offers_the_tables_of_its_schema(ctx, tmp_path):
    editor = kind_editor(ctx, tmp_path, "sql")
    add(editor, "Tables")
    add(editor, "Tables", "Orders", id="1", customer_id="7", placed="2025-03-02", cents="150")

    order = {"id": 1, "customer_id": 7, "placed": "2025-03-02", "cents": 150}
    assert json.loads(editor.read())["tables"] == {"orders": [order]}


def test_a_command_takes_more_arguments_and_files_that_no_case_has(ctx, tmp_path):
    editor = kind_editor(ctx, tmp_path, "command")
    add(editor, "Arguments").text = "007"
    file = add(editor, "Files")
    assert editor.read() is None
    file.key, file.text = "in.csv", "a,1\nb,2\n"

    given = json.loads(editor.read())
    assert (given["args"][1:], given["files"]) == (["007"], {"in.csv": "a,1\nb,2\n"})


def test_a_server_takes_another_request_and_a_page_another_step(ctx, tmp_path):
    server, page = (kind_editor(ctx, tmp_path / kind, kind) for kind in ("http", "page"))
    add(server, "Requests", path="/orders", json='{"qty": 1.10}')
    add(page, "Steps", click="Save")

    assert server.read().endswith('{"path":"/orders","json":{"qty":1.10}}]}')
    assert json.loads(page.read())["steps"][-1] == {"click": "Save"}


def test_a_calls_arguments_are_labelled_with_its_parameters(ctx, tmp_path):
    files = kind_files("call") | {"cases.jsonl": '{"id": "a", "input": {"args": [4, false]}}'}
    editor = Editor.starting_from(guide_for(ctx, tmp_path, files), '{"args": [4, false]}')

    assert [each.label for each in entry(editor, "Arguments").children] == ["Weight kg", "Express"]


def marked(shown):
    inner = [text for row in shown.rows for cell in row.cells for text in marked(cell)]
    return [piece.text for piece in shown.pieces if piece.marked] + inner


def marks(old, new, *rules):
    old, new = (json.dumps({"output": side}) for side in (old, new))
    lines = comparison.of_answers(old, new, compare_answers("c", old, new, rules).differences).lines
    return [text for line in lines for text in marked(line.old)], [text for line in lines for text in marked(line.new)]


def test_only_what_differs_is_marked_however_far_down_it_is():
    rows = [{"id": number, "cents": number * 10} for number in range(500)]
    changed = [*rows[:400], {"id": 400, "cents": 1}, *rows[401:]]
    report = "".join(f"line {number}\n" for number in range(900))

    assert marks(rows, changed) == (["4000"], ["1"])
    assert marks(rows, rows[:300] + rows[301:]) == (["300", "3000"], [])
    assert marks(rows, changed[::-1], Rule(path="", unordered=True)) == (["4000"], ["1"])
    assert comparison.place("lines.0.unit_cents") == "Lines / 1 / Unit cents"
    assert marks([1, 2], [2, 1]) == (["1", "2"], ["2", "1"])
    assert marks({"at": 1, "n": 1}, {"at": 2, "n": "1"}, Rule(path="at", ignore=True)) == (["1"], ["1"])
    assert marks({"a": None}, {}) == (["null"], ["not there"])
    assert marks("a b", "a\u00a0b") == (["a b"], ["a<U+00A0>b"])
    assert marks(report, report.replace("line 700", "line 7OO")) == (["line 700\n"], ["line 7OO\n"])


def test_answers_line_up_whatever_the_order_of_their_keys_and_keep_every_digit():
    lines = comparison.of_values('{"tax":0.1,"net":90}', '{"net":90,"tax":0.10000000000000000000001}').lines
    assert [(line.label, marked(line.new)) for line in lines] == [("Tax", ["0.10000000000000000000001"]), ("Net", [])]
