import base64

import pytest
from playwright.sync_api import expect

from likewise.cli.commands.console_command import sign_in_link
from likewise.compare.evidence import Mutant, Search
from likewise.runs import findings
from likewise.threads import audit
from tests.support.api import NULL_INPUT, Scene
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.engine import (
    CLAIM,
    HARNESS,
    NO_MODEL,
    RIGHT,
    capable,
    limits,
    project,
    spec_reply,
    writes,
    wrong,
)

pytestmark = [needs_chromium, pytest.mark.slow]

MARKUP = '<img src=x onerror="throw 1"><b id="injected">加粗</b>'
WRONG_AT_100 = "run = lambda n: 0 if n == 100 else 3 * n if n < 10 else 2 * n + 1\n"
PIXEL = base64.b64decode("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=")
ATTACHING = HARNESS.replace('{"id"', '{"files": [f"{sys.argv[1]}/page.gif"], "id"')


@pytest.fixture
def page(engine):
    with serving(engine.ctx) as url, open_page(url) as page:
        page.goto(sign_in_link(engine.ctx, url, "approver"))
        yield page


def open_from_inbox(page, title):
    page.goto("/")
    page.get_by_role("link", name=title).click()


def try_input(page, engine, text):
    page.get_by_role("button", name="Edit as JSON").click()
    page.get_by_label("Input, as JSON").fill(text)
    press(page, "Run the trial")
    engine.settle()


def test_approver_answers_checks_the_spec_runs_the_result_and_accepts_the_risk(engine, model, page):
    question = {"id": "negative", "text": "Refuse negative numbers?", "options": ["Keep them", "Refuse them"]}
    claims = [CLAIM, {"id": "whole", "text": "Callers pass whole numbers."}]
    model.script = capable(spec=lambda asked: spec_reply("main", claims=claims, questions=[question]))
    engine.start(project(review={"high": ["port/**"], "manual": ["The layout is the same"]})).settle()

    open_from_inbox(page, "Questions about main")
    page.get_by_label("Keep them").check()
    page.get_by_label("Details, or another answer").fill("退款是负数")
    look(page, "questions")
    press(page, "Send answers")
    engine.settle()
    assert [given.answer for given in engine.read(findings.answers, engine.run.id)] == ["Keep them: 退款是负数"]

    open_from_inbox(page, "Check the spec of main")
    expect(page.locator("#claim-double")).to_contain_text("return n * 2 + 1")
    look(page, "spec")
    page.get_by_label("Reason", exact=True).fill("It reads right.")
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("each inferred claim: whole")
    page.get_by_role("radiogroup", name="Ruling on whole").get_by_label("Confirm").check()
    press(page, "Approve")
    engine.settle()

    open_from_inbox(page, "Release main")
    page.get_by_label("Reason", exact=True).fill("I tried it.")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_disabled()
    expect(page.locator("#missing")).to_contain_text("trial of your own")
    try_input(page, engine, "12")
    expect(page.locator("#trial-results .value-number")).to_have_text(["12", "25", "25"])
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("The layout is the same")
    page.get_by_label("The layout is the same").check()
    press(page, "Approve")

    assert engine.settle().status() == "done"
    expect(page.get_by_role("status")).to_contain_text("That took effect")
    reasons = [entry.reason for entry in engine.read(audit.page) if entry.action == "review.approved"]
    assert reasons == ["It reads right.", "I tried it."]


def test_rejection_after_a_differing_trial_comes_back_fixed(engine, page):
    engine.start(project(**NO_MODEL, files={"ports/main.1.py": WRONG_AT_100})).settle()
    open_from_inbox(page, "Release main")
    try_input(page, engine, "100")
    expect(page.locator("#trial-results .value-number")).to_have_text(["100", "201", "0"])
    expect(page.locator("#trial-results mark")).to_have_text(["201", "0"])
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_disabled()
    expect(page.locator("#missing")).to_contain_text("Old and new differ in a trial")

    page.get_by_label("Reason, needed to reject").fill("A hundred gives zero.")
    press(page, "Reject code")
    engine.settle()
    open_from_inbox(page, "Release main")
    expect(page.locator("#changes .removed")).to_contain_text("n == 100")
    expect(page.get_by_role("heading", name="on 7 cases")).to_be_visible()
    press(page, "Approve")
    assert (engine.settle().status(), engine.landed("port/main.py")) == ("done", RIGHT)


def test_waived_trial_is_approved_in_a_batch(engine, page):
    engine.start(project(["main", "other"], {"ports/main.1.py": WRONG_AT_100}, **NO_MODEL)).settle()
    open_from_inbox(page, "Release main")
    try_input(page, engine, "100")
    page.get_by_label("Waive the whole answer").check()
    page.get_by_label("Why the ticked differences are acceptable").fill("A hundred is free now.")
    press(page, "Send")
    engine.settle()

    page.goto("/")
    for name in ("main", "other"):
        page.get_by_label(f"Select Release {name}").check()
    press(page, "Approve selected")
    press(page, "Yes, approve")
    assert (engine.settle().status(), engine.landed("port/main.py")) == ("done", WRONG_AT_100)


def test_approver_raises_a_budget_and_a_correction_taken_back_is_not_sent(engine, model, page):
    engine.start(project(limits={"tokens": 1000})).settle()
    open_from_inbox(page, "main has reached its budget")
    page.get_by_label("Task tokens").fill("1000000")
    look(page, "budget")
    press(page, "Raise the budget")
    engine.settle()

    open_from_inbox(page, "Release main")
    page.get_by_role("heading", name="What the old code does").click()
    claim = page.locator("#claim-double")
    claim.get_by_text("Confirm, correct or drop").click()
    claim.get_by_label("Correct", exact=True).check()
    claim.get_by_label("What it should say").fill("On second thought, it was right.")
    claim.get_by_label("Leave").check()
    press(page, "Approve")
    assert (engine.settle().status(), engine.read(findings.rulings, engine.task().id)) == ("done", [])


def test_keyboard_alone_approves_after_seeing_old_beside_new(engine, page):
    files = {"harness/run.py": ATTACHING, "legacy/page.gif": PIXEL, "port/page.gif": PIXEL}
    engine.start(project(files=files, review={"manual": ["Both pages look alike"]}, **NO_MODEL)).settle()
    page.goto(f"/reviews/{engine.review().id}")
    for side in ("old", "new"):
        picture = page.get_by_alt_text(f"by the {side} code").first
        picture.scroll_into_view_if_needed()
        expect(picture).to_have_js_property("naturalWidth", 1)

    page.get_by_role("link", name="Skip to the decision").focus()
    for key in ("Enter", "Tab", "Space", "Tab", *"Same", "Tab"):
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("#decision")).to_contain_text("approver approved: Same")
    assert engine.settle().status() == "done"


def test_markup_in_code_claims_logs_and_reasons_shows_as_text_and_fits_a_phone(engine, model, page):
    def marked(place):
        return f"{place} {MARKUP}"

    code = f"import sys  # {marked('code')}\nprint('lo' + {marked('g')!r}, file=sys.stderr)\n"
    model.script = capable(
        spec=lambda asked: spec_reply("main", summary=marked("summary"), claims=[{**CLAIM, "text": marked("claim")}]),
        coder=lambda asked: writes({"port/main.py": code + (RIGHT if asked.round > 1 else wrong(1))}),
    )
    first = engine.start(project(goal=marked("goal"), **limits(retries=0, replans=0))).settle().review()
    engine.approve(reason=marked("reason")).settle()
    page.set_viewport_size({"width": 375, "height": 700})

    for path, places in {
        f"/reviews/{first.id}": ["code", "claim", "summary", "log", "reason"],
        f"/tasks/{engine.task().id}": ["goal", "reason"],
        f"/runs/{engine.run.id}": ["goal"],
        "/runs": ["goal"],
        "/audit": ["reason"],
    }.items():
        page.goto(path)
        shown = page.locator("main").text_content()
        assert [place for place in places if marked(place) not in shown] == [], path
        assert page.locator("#injected, main img").count() == 0, path
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 375, path


def test_approver_rules_on_an_unusual_input(engine, page, tmp_path):
    scene = Scene(engine.ctx, tmp_path)
    odd = NULL_INPUT.model_copy(update={"why": MARKUP})
    unexercised = Mutant(path="port/main.py", line=1, column=42, before="10", after="11", code=RIGHT)
    scene.attempt(search=Search(tried=1200, left_out="Time ran out."), unusual=[odd], unexercised=[unexercised])
    review = scene.review()

    open_from_inbox(page, "Release main")
    for shown in ("Search tried 1,200 made-up inputs", "Time ran out.", "port/main.py:1:42"):
        expect(page.locator("#search")).to_contain_text(shown)
    for shown in (MARKUP, "TypeError"):
        expect(page.locator("#unusual")).to_contain_text(shown)
    look(page, "unusual")
    page.get_by_role("radiogroup", name=f"Ruling on {odd.id}").get_by_label("It cannot occur").check()
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("ruling")
    press(page, "Send rulings")

    [ruling] = scene.read(findings.input_rulings, scene.tasks["main"])
    assert (scene.status(review), ruling.kind, ruling.can_occur, ruling.by) == ("answered", "null", False, "approver")
