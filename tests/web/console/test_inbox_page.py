"""The inbox, and approving several releases at once."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from likewise.base.errors import LikewiseError
from likewise.cli.commands.console_command import sign_in_link
from likewise.reviews import deciding, inbox
from likewise.reviews.deciding import BatchItem
from likewise.spec.claims import Question
from likewise.threads import audit
from tests.support.api import SUBTLY_WRONG, Api, Scene
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.console_client import send, signed_in, text_of
from tests.support.stored_runs import open_review, store_run


@pytest.fixture
def api(ctx):
    return Api(ctx)


def releases(ctx, count, tier="medium", prefix="task"):
    """The ids of so many open releases, in a run of their own."""
    with ctx.db.transaction() as tx:
        _, tasks = store_run(tx, *(f"{prefix}-{number:03}" for number in range(count)))
        return [open_review(tx, task, tier=tier, title=f"Release {name}") for name, task in tasks.items()]


def boxes(page):
    return re.findall(r'type="checkbox" form="batch" name="_review" value="([^"]+)"', page.text)


def tick(review):
    return f"{review.id}:{review.digest}"


def approvals(ctx):
    with ctx.db.read() as tx:
        return [entry for entry in audit.page(tx) if entry.action == "review.approved"]


def test_a_row_has_a_box_only_if_a_batch_takes_it_and_otherwise_says_why(api, ctx, tmp_path):
    scene = Scene(ctx, tmp_path / "a", ("plain", "high", "own", "half", "differs", "again", "spec"))
    manual = Scene(ctx, tmp_path / "b", review={"manual": ["Look at it"]})
    plain, half = scene.release(name="plain"), scene.release(name="half", needs=2)
    deciding.approve(ctx, half.id, "ADA", half.digest)
    differs = scene.release(name="differs", port=SUBTLY_WRONG)
    scene.tried(api.person("bob"), differs, 100)
    rejected = scene.release(name="again")
    deciding.reject(ctx, rejected.id, "bob", rejected.digest, "No.")
    asking = scene.review("spec", name="spec", questions=[Question(id="q", text="Why?")])
    refused = [
        (scene.release("high", name="high"), "High risk"),
        (scene.release(name="own", author="ada"), "Your own work"),
        (differs, "Old and new differ"),
        (manual.release(), "manual steps"),
        (asking, "It lands."),
    ]
    again = scene.release(name="again")
    ada = signed_in(api, "ada")

    page = ada.get("/?show=open")

    assert boxes(page) == [tick(plain)]
    for review, why in [*refused, (half, "You approved"), (again, "rejected this same code")]:
        assert why in text_of(page, review.id)
    items = [BatchItem(id=review.id, digest=review.digest) for review, _ in refused]
    assert all(isinstance(result, LikewiseError) for result in deciding.approve_batch(ctx, items, "ada"))
    forced = send(ada, page, action="approve", _review=tick(again))
    assert ("bob rejected this same code" in text_of(forced, "refused"), scene.status(again)) == (True, "open")
    assert boxes(signed_in(api, "otto", "oncall").get("/")) == []


def test_a_batch_is_confirmed_first_and_its_results_come_by_name_however_often_it_is_sent(api, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ("tax", "fees", "ship", "late"))
    ticked = [scene.release(name=name, needs=1 + (name == "fees")) for name in scene.tasks]
    by_name = dict(zip(scene.tasks, ticked, strict=True))
    ada = signed_in(api, "ada")
    page = ada.get("/")
    deciding.reject(ctx, by_name["ship"].id, "bob", by_name["ship"].digest, "No.")

    asked = send(ada, page, action="confirm", _review=[*map(tick, ticked), "review_none:0"], reason="Read <all>.")

    assert (set(boxes(asked)), approvals(ctx)) == ({tick(by_name[name]) for name in ("tax", "fees", "late")}, [])
    assert "1 of the 3 will still need someone else" in text_of(asked) and "It lands." in text_of(asked)
    assert f"Release ship {scene.run.id} Already rejected" in text_of(asked, "left-out")

    deciding.reject(ctx, by_name["late"].id, "bob", by_name["late"].digest, "No.")
    for _ in range(2):
        done = send(ada, asked, action="approve")
        assert text_of(done, "outcome") == "1 approved, 1 waiting for someone else, 1 refused."
        assert text_of(done, "approved").endswith(f"Release tax {scene.run.id}")
        assert text_of(done, "short-of-quorum").endswith(f"Release fees {scene.run.id} needs 1 more")
        assert f"Release late {scene.run.id} Already rejected" in text_of(done, "refused")
    assert [entry.reason for entry in approvals(ctx)] == ["Read <all>."] * 2

    deciding.reject(ctx, by_name["fees"].id, "bob", by_name["fees"].digest, "No.")
    assert (
        text_of(send(ada, asked, action="approve"), "outcome") == "1 approved, 0 waiting for someone else, 2 refused."
    )


def test_without_a_script_ticks_outlast_paging_and_select_all_keeps_to_the_filter(api, ctx):
    medium, low = releases(ctx, 55), releases(ctx, 3, "low")
    ada = signed_in(api, "ada")
    first = ada.get("/")

    def turn(page, label, **typed):
        return send(ada, page, unescape(re.search(f'formaction="([^"]+)">{label}', page.text)[1]), **typed)

    back = turn(turn(first, "Next page", _review=f"{medium[0]}:d", reason="Mine"), "Previous page")
    asked = send(ada, back, action="confirm")
    assert (boxes(asked), 'value="Mine"' in asked.text) == ([f"{medium[0]}:d"], True)

    everything = send(ada, ada.get("/?tier=medium"), action="select_all")
    assert {box[:-2] for box in boxes(send(ada, everything, action="confirm"))} == set(medium)
    nothing = send(ada, send(ada, everything, action="clear"), action="confirm")
    assert (nothing.status_code, "Tick the releases" in text_of(nothing, "error")) == (422, True)
    assert text_of(first, "totals") == f"58 reviews 55 medium {len(low)} low"


def test_a_total_that_was_not_counted_to_its_end_says_so(api, ctx, monkeypatch):
    releases(ctx, 4)
    releases(ctx, 1, "high")
    monkeypatch.setattr(inbox, "COUNT_LIMIT", 3)

    assert text_of(signed_in(api, "ada").get("/"), "totals") == "4+ reviews 1 high 3+ medium"


def test_a_tasks_reviews_are_listed_alone_and_bad_addresses_are_explained(api, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ("tax", "fees"))
    spec, other = scene.review("spec", name="tax"), scene.release(name="fees")
    deciding.approve(ctx, spec.id, "bob", spec.digest)
    ada = signed_in(api, "ada")

    page = ada.get(f"/?show=all&task={spec.task_id}")

    assert ("Reviews of tax" in page.text, "approved" in text_of(page, spec.id), other.id in page.text) == (
        True,
        True,
        False,
    )
    odd = {"task=gone": 404, "run=gone": 404, "after=x": 422, "since=-1": 422, "shown=gone": 200, "after=low.99": 200}
    assert {query: ada.get(f"/?{query}").status_code for query in odd} == odd


@needs_chromium
@pytest.mark.slow
def test_over_several_pages_no_row_moves_and_no_tick_is_lost(ctx):
    with serving(ctx) as url, open_page(url) as page:
        page.goto(sign_in_link(ctx, url, "ada"))
        expect(page.get_by_role("heading", name="Nothing waits here")).to_be_visible()
        ids = releases(ctx, 110)
        expect(page.locator("#totals")).to_contain_text("110 reviews")

        def places():
            return page.locator("tbody tr").evaluate_all(
                "rows => rows.map(row => [row.id, row.getBoundingClientRect().y + scrollY])"
            )

        for name in ("task-000", "task-001"):
            page.get_by_label(f"Select Release {name}").check()
        before = places()
        releases(ctx, 3, "high", "risky")
        deciding.reject(ctx, ids[0], "bob", "d", "No.")
        expect(page.locator("#new")).to_contain_text("3 new")
        expect(page.locator(f"#{ids[0]}")).to_contain_text("rejected")
        expect(page.locator("#selected")).to_have_text("1 selected")
        assert places() == before

        press(page, "Next page")
        page.get_by_label("Select all on this page").check()
        page.get_by_role("link", name="Release task-060").click()
        page.go_back()
        expect(page.locator("#selected")).to_have_text("51 selected, 1 not on this page")
        press(page, "Previous page")
        expect(page.get_by_label("Select Release task-001")).to_be_checked()
        look(page, "inbox")

        press(page, "Select all that match")
        expect(page.locator("#selected")).to_contain_text("109 selected")
        deciding.reject(ctx, ids[-1], "bob", "d", "No.")
        press(page, "Approve selected")
        page.get_by_label("Select Release task-002").uncheck()
        page.get_by_label("Reason").fill("All read.")
        page.get_by_label("Reason").press("Enter")
        look(page, "inbox-confirmation")

        page.context.clear_cookies()
        press(page, "Yes, approve")
        page.goto(sign_in_link(ctx, url, "ada"))
        expect(page.locator("#selected")).to_contain_text("107 selected")
        press(page, "Approve selected")
        assert approvals(ctx) == []
        deciding.reject(ctx, ids[-2], "bob", "d", "No.")
        press(page, "Yes, approve")
        expect(page.locator("#outcome")).to_have_text("106 approved, 0 waiting for someone else, 1 refused.")
        look(page, "inbox-outcome")

        page.get_by_role("link", name="Back to the inbox").click()
        expect(page.locator("#selected")).to_have_text("0 selected")
        expect(page.locator("#totals")).to_contain_text("4 reviews")
        assert {entry.reason for entry in approvals(ctx)} == {"All read."}
