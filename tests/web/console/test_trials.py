"""An approver's trials in the console."""

import json
import re

import pytest
from playwright.sync_api import expect

from likewise.cli.commands.console_command import sign_in_link
from likewise.reviews.trials.trial_jobs import run_trial_job
from likewise.runs import added_cases
from tests.support.api import SUBTLY_WRONG, Api, Scene
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.engine import HARNESS

INVOICE = """\
def run(order):
    lines = [{"item": line["sku"], "cents": line["quantity"] * line["unit_cents"]} for line in order["lines"]]
    total = sum(line["cents"] for line in lines)
    if order["segment"] == "trade":
        total -= total // 10
    return {"lines": lines, "total_cents": total, "note": order.get("note")}
"""
# Wrong from 1,000 pieces up, and crashes on a part of a cent.
PORT = INVOICE.replace('line["quantity"] *', 'line["quantity"] % 1000 *').replace(
    '["unit_cents"]', '["unit_cents"] | 0'
)
ORDERS = [
    {"segment": segment, "lines": [{"sku": f"BOLT-{number}", "quantity": number + 1, "unit_cents": 145}]}
    for number, segment in enumerate(["retail", "trade"] * 5)
]
FILES = {
    "legacy/main.py": INVOICE,
    "cases/main.jsonl": "\n".join(json.dumps({"id": f"order-{at}", "input": each}) for at, each in enumerate(ORDERS)),
}
NOTE = '007 <b id="injected">🧾</b>'


def work(scene):
    for row in scene.rows("SELECT id FROM trials WHERE status <> 'done'"):
        run_trial_job(scene.ctx.db, scene.ctx.settings, row["id"])


def inputs(scene):
    return [row["input"] for row in scene.rows("SELECT input FROM trials ORDER BY seq")]


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def row(page, number):
    return page.get_by_role("group", name=f"Row {number}", exact=True)


def fill(row, **typed):
    for label, text in typed.items():
        row.get_by_label(label.replace("_", " ").capitalize(), exact=True).fill(text)


@needs_chromium
@pytest.mark.slow
def test_an_approver_fills_in_an_order_corrects_a_slip_withdraws_a_mistake_and_finds_a_difference(ctx, tmp_path):
    scene = Scene(ctx, tmp_path, files=FILES)
    review = scene.release("high", PORT)
    with serving(ctx) as url, open_page(url) as page:
        page.goto(sign_in_link(ctx, url, "ada"))
        page.goto(f"/reviews/{review.id}")
        page.locator("textarea[name=reason]").fill("Typed before the trial.")
        press(page, "Run the trial")
        expect(page.get_by_role("alert")).to_contain_text("This input is one of the cases")
        expect(page.get_by_role("alert")).to_be_in_viewport()

        page.get_by_label("Segment").select_option("trade")
        page.get_by_label("Note", exact=True).fill(NOTE)
        click(page, "Add row to Lines")
        expect(row(page, 2).get_by_label("Sku")).to_be_focused()
        fill(row(page, 2), sku="NUT-4", quantity="3", unit_cents="$1.45")
        page.reload()
        expect(row(page, 2).get_by_label("Unit cents")).to_have_value("$1.45")
        press(page, "Run the trial")
        expect(row(page, 2).get_by_role("alert")).to_contain_text("no currency sign")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        look(page, "trial-slip")

        fill(row(page, 2), unit_cents="1.10")
        press(page, "Run the trial")
        expect(row(page, 2).get_by_role("alert")).to_contain_text("Real cases have a whole number here")
        press(page, "Run it as it is")
        work(scene)
        expect(page.locator("#trial-results")).to_contain_text("Gave no answer")
        [sent] = inputs(scene)
        assert '"unit_cents":1.10' in sent and json.loads(sent)["note"] == NOTE
        page.get_by_text("Was this trial a mistake?").click()
        page.get_by_label("Why you withdraw it").fill("I typed dollars.")
        press(page, "Withdraw the trial")
        expect(page.locator("#trial-results")).to_contain_text("I typed dollars.")
        assert scene.read(added_cases.of_task, review.task_id) == []

        click(page, "Edit as JSON")
        box = page.get_by_label("Input, as JSON")
        box.fill(box.input_value().replace("1.10", "110").replace('"quantity": 3', '"quantity": 1003'))
        click(page, "Edit as a form")
        expect(row(page, 2).get_by_label("Quantity")).to_have_value("1003")
        press(page, "Run the trial")
        work(scene)
        newest = page.locator("#trial-results article").first
        expect(newest.locator(".value-rows mark")).to_have_text(["110330", "330"])
        expect(newest).to_contain_text("the trial cannot be withdrawn")
        expect(page.locator("textarea[name=reason]")).to_have_value("Typed before the trial.")
        expect(page.locator("#injected")).to_have_count(0)
        look(page, "trial-differs")


@needs_chromium
@pytest.mark.slow
def test_without_javascript_rows_come_and_go_and_no_typed_value_changes(ctx, tmp_path):
    given = {"text": "\nfirst\nsecond\n", "code": "007", "gone": "x", "rows": [{"n": 1}, {"n": 2}], "crlf": "a\r\n"}
    scene = Scene(ctx, tmp_path, files={"cases/main.jsonl": json.dumps({"id": "only", "input": given})})
    review = scene.release()
    with serving(ctx) as url, open_page(url, java_script_enabled=False) as page:
        page.goto(sign_in_link(ctx, url, "ada"))
        page.goto(f"/reviews/{review.id}")
        fill(row(page, 2), n="twelve")
        press(page, "Add row to Rows")
        fill(row(page, 3), n="123456789012345678901234567890")
        press(page, "Remove row 1")
        expect(row(page, 1).get_by_label("N", exact=True)).to_have_value("twelve")
        expect(row(page, 1)).to_be_in_viewport()
        fill(row(page, 1), n="12")
        fill(page, gone="")
        page.get_by_role("combobox", name="A blank here stands for").select_option("No value (null)")
        press(page, "Run the trial")

    rows = [{"n": 12}, {"n": 123456789012345678901234567890}]
    assert [json.loads(each) for each in inputs(scene)] == [given | {"gone": None, "rows": rows}]


class Console:
    def __init__(self, ctx, review, name="ada"):
        api, self._path, self._digest = Api(ctx), f"/reviews/{review.id}", review.digest
        self._client = api.client()
        self._client.post("/sign-in", data={"token": api.token(name)})
        self._csrf = re.search(r'name="csrf" value="(\w+)"', self.read())[1]

    def read(self):
        return self._client.get(self._path).text

    def send(self, action, **fields):
        return self._client.post(
            self._path, data={"csrf": self._csrf, "digest": self._digest, "action": action, **fields}
        )

    def run(self, text):
        return self.send("trial_run", trial_json=text)


def test_only_an_input_of_ones_own_that_shows_something_unlocks_high_risk_in_the_console(ctx, tmp_path):
    harness = HARNESS.replace('case["input"])', 'case["input"]) or None')
    scene = Scene(ctx, tmp_path, files={"harness/run.py": harness}, verify={"holdout": 0.5})
    review = scene.release("high")
    ada = Console(ctx, review)

    for case in ("1", "2", "9", "10", "11", " 50 "):
        assert "is one of the cases" in ada.run(case).text
    scene.tried(Api(ctx).person("ada"), review, 10)
    ada.run("0")
    work(scene)
    refused = ada.send("approve", reason="Fine.")
    assert refused.status_code == 422 and "This trial showed nothing: both answers are empty." in refused.text

    for _ in range(2):
        ada.run("12")
    work(scene)
    assert inputs(scene) == ["10", "0", "12"]
    ada.send("approve", reason="Fine.")
    assert scene.status(review) == "approved"


def test_what_ones_own_trial_found_can_be_tried_again_on_the_fixed_code(ctx, tmp_path):
    scene = Scene(ctx, tmp_path)
    first = Console(ctx, scene.release("high", SUBTLY_WRONG))
    first.run("100")
    work(scene)
    first.send("reject_code", reason="A hundred gives zero.")
    fixed = scene.release("high")

    assert "is one of the cases" in Console(ctx, fixed, "bob").run("100").text
    ada = Console(ctx, fixed)
    ada.run("100")
    work(scene)
    ada.send("approve", reason="Fixed.")
    assert scene.status(fixed) == "approved"


def test_what_is_no_input_is_given_back_with_a_message_beside_the_box_and_starts_nothing(ctx, tmp_path):
    scene = Scene(ctx, tmp_path)
    ada = Console(ctx, scene.release())

    for text, words in (("two bolts", "not plain words"), ("$1.45", "not plain words"), ("[1,", "brackets")):
        reply = ada.run(text)
        assert reply.status_code == 422
        assert re.search(rf'{re.escape(text)}</textarea>\s*<div id="error"[^>]*><p[^>]*>[^\n]*{words}', reply.text)
    for layout in ("{", '{"kind":"list","children":[{"kind":"list","pick":"absent"}]}'):
        assert ada.send("trial_run", _trial_layout=layout).status_code == 422
    assert inputs(scene) == []


def test_an_escalation_lists_the_mistake_of_an_earlier_attempt_for_its_author_to_withdraw(ctx, tmp_path):
    scene = Scene(ctx, tmp_path)
    release = scene.release(port="run = lambda n: n | 0\n")
    trial = scene.tried(Api(ctx).person("ada"), release, 1.45)["id"]
    Console(ctx, release).send("reject_code", reason="It crashes.")
    scene.attempt()
    ada = Console(ctx, scene.review("escalation", trouble="caps"))

    assert f"trial_withdraw {trial}" in ada.read()
    assert "Say why this trial was a mistake" in ada.send(f"trial_withdraw {trial}").text
    assert "A typo." in ada.send(f"trial_withdraw {trial}", **{f"trial_reason:{trial}": "A typo."}).text
    assert scene.read(added_cases.of_task, release.task_id) == []
