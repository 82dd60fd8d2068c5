"""An approver's day in a browser, on the real graphs."""

import json

import pytest
from playwright.sync_api import expect

from likewise.cli.commands.console_command import sign_in_link
from likewise.reviews import deciding
from likewise.reviews.trials.starting_trials import start_trial
from likewise.runs import attempts, findings, specs
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.engine import CLAIM, NO_MODEL, capable, limits, ports, project, spec_reply

pytestmark = [needs_chromium, pytest.mark.slow]

PHONE = {"width": 375, "height": 740}


@pytest.fixture
def visit(engine):
    """Opens the task's open review, as someone."""
    with serving(engine.ctx) as url, open_page(url) as page:

        def as_person(name):
            page.goto(sign_in_link(engine.ctx, url, name))
            page.goto(f"/reviews/{engine.review().id}")
            return page

        yield as_person


def correct(page, claim, text):
    if not page.locator(f"#claim-{claim}").is_visible():
        page.get_by_role("heading", name="What the old code does").click()
    page.locator(f"#claim-{claim}").get_by_text("Confirm, correct or drop").click()
    page.get_by_role("radiogroup", name=f"Ruling on {claim}").get_by_label("Correct").check()
    page.get_by_label(f"What it should say ({claim})").fill(text)


def test_all_that_comes_with_a_rejection_reaches_the_model_and_the_next_reader(engine, model, visit):
    small = {**CLAIM, "id": "small", "text": "Below ten the result is three times the number."}
    model.script = capable(spec=lambda asked: spec_reply("main", claims=[CLAIM, small]))
    engine.start(project()).settle()
    page = visit("ada")
    expect(page.locator("#overview h2")).to_have_text(
        ["What changes", "What was checked", "What was not checked", "What is asked of you"]
    )
    look(page, "release")

    correct(page, "double", "Ten itself counts as large, 含十.")
    page.get_by_label("Guidance for the model").fill("Name the threshold.")
    page.get_by_label("Reason").fill("The edge is unclear.")
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("guidance for the model and 1 corrected or dropped claim")
    model.requests.clear()
    press(page, "Reject spec")
    engine.settle()
    for role in ("spec", "coder"):
        for typed in ("Ten itself counts as large, 含十.", "Name the threshold.", "The edge is unclear."):
            assert typed in model.asked(role)[0].text, role

    page.get_by_role("link", name="Open the next review", exact=True).click()
    correct(page, "small", "Zero gives zero.")
    page.get_by_label("Guidance for the model").fill("Use no lambda.")
    model.requests.clear()
    press(page, "Reject code")
    engine.settle()
    for typed in ("Zero gives zero.", "Use no lambda."):
        assert typed in model.asked("coder")[0].text
    claims = engine.read(specs.find, engine.task().id).spec.claims
    assert [claim.text for claim in claims] == ["Ten itself counts as large, 含十.", "Zero gives zero."]

    page = visit("bob")
    expect(page.locator("#rejected-before")).to_contain_text("ada rejected this same code before: Use no lambda.")
    for said in ("ada rejected the spec: The edge is unclear.", "Name the threshold.", "The code has not changed."):
        expect(page.locator("#history")).to_contain_text(said)
    look(page, "rejected-before")
    page.set_viewport_size(PHONE)
    page.get_by_role("link", name="Go to your decision").click()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_in_viewport()


def test_one_tick_and_the_main_button_waive_seventy_cases_and_an_open_page_follows_what_others_do(engine, visit):
    cases = "".join(json.dumps({"id": f"c{n}", "input": n}) + "\n" for n in range(1, 80))
    differs_from_ten = "run = lambda n: 0 if n == 100 else 3 * n if n < 10 else 2 * n\n"
    files = {"cases/main.jsonl": cases, **ports(differs_from_ten)}
    policy = {"approvals": {"medium": 2, "high": 2}}
    engine.start(project(files=files, review=policy, **NO_MODEL, **limits(retries=0, replans=0))).settle()

    page = visit("starter")
    page.get_by_label("Waive the whole answer in all 70 cases").check()
    page.get_by_label("Waive the whole answer for").first.check()
    press(page, "Try again")
    expect(page.get_by_role("alert")).to_contain_text("Fill in “Why the ticked differences are acceptable”")
    look(page, "escalation")
    page.get_by_label("Why the ticked differences are acceptable").fill("The extra one was a mistake.")
    press(page, "Try again")
    engine.settle()
    [waiver] = engine.read(findings.waivers, engine.task().id)
    assert (len(waiver.cases), len(engine.read(attempts.of_task, engine.task().id))) == (70, 1)

    review, page = engine.review(), visit("ada")
    expect(page.locator("#overview")).to_contain_text("Old and new agree in 9 of 79 cases.")
    expect(page.locator("#examples .tag.waived").first).to_have_text("differs, waived")
    press(page, "Approve")
    expect(page.locator("#standing")).to_contain_text("Your approval counts.")
    page.get_by_label("Guidance for the model").fill("A thought <b>half</b> written")

    start_trial(engine.ctx, review.id, "bob", "100")
    engine.settle()
    expect(page.locator("#standing")).to_contain_text("Your approval no longer counts. A trial")
    expect(page.locator("#cases > summary .tag")).to_have_text("a trial differs")
    expect(page.locator("#overview .good")).to_have_count(0)
    expect(page.get_by_label("Guidance for the model")).to_have_value("A thought <b>half</b> written")
    look(page, "trial-differs")

    deciding.reject(engine.ctx, review.id, "bob", review.digest, "A hundred gives zero.")
    engine.settle()
    expect(page.locator("#standing")).to_contain_text("bob rejected it. Your approval no longer counts.")
    expect(page.locator("#unplaced")).to_contain_text("A thought <b>half</b> written")
    following = page.get_by_role("link", name="Open the next review of this task")
    expect(following).to_have_attribute("href", f"/reviews/{engine.review().id}")
    expect(page.locator("#decision button")).to_have_count(0)
    look(page, "closed")
