"""The review page: what each kind offers, and that each button uses all that was typed or keeps it."""

import json
import re
from html.parser import HTMLParser

import pytest

from likewise.cli.commands.console_command import sign_in_link
from likewise.compare.evidence import (
    ChangeEffect,
    Counts,
    Example,
    Mismatch,
    MismatchGroup,
    Mutant,
    Search,
    Strength,
)
from likewise.compare.verdict import decide as verdict_of
from likewise.project.config import ReviewPolicy
from likewise.project.plan import Span, TaskPlan
from likewise.reviews import decisions, review_context
from likewise.runs import added_cases, attempts, findings, tasks
from likewise.spec.claims import Question
from likewise.threads.routing import route_failure
from likewise.verifier import risk
from tests.support.api import CITED, GUESSED, NULL_INPUT, SUBTLY_WRONG, Api, Scene, decide
from tests.support.browser import look, needs_chromium, open_page, serving
from tests.support.engine import NO_MODEL, project

WEAK = Strength(mutants=[Mutant(path="legacy/main.py", line=4, before="3", after="4")])
JARGON = re.compile(r"mutant|review\.high|limits\.|allow_self|min_killed|run_tokens|run_usd", re.IGNORECASE)


class Page(HTMLParser):
    """What a reader would find in `<main>`."""

    def __init__(self, response):
        super().__init__()
        self.status, self.ids, self.links = response.status_code, [], []
        self.buttons, self.disabled, self.boxes, self.typed, self.error = [], [], [], {}, ""
        self._open, self._text = [], []
        self.feed(response.text[response.text.index("<main") :])
        self.text = self._since(0)

    def _since(self, start):
        return " ".join("".join(self._text[start:]).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids += filter(None, [attributes.get("id")])
        self.links += filter(None, [attributes.get("href")])
        if tag == "textarea" or attributes.get("inputmode"):
            self.boxes += [self._since(start) for name, _, start in self._open if name == "label"]
        if tag == "input" and (attributes.get("type") not in ("radio", "checkbox") or "checked" in attributes):
            self.typed[attributes.get("name")] = attributes.get("value", "")
        if tag not in ("input", "br", "hr", "img"):
            self._open.append((tag, attributes, len(self._text)))

    def handle_endtag(self, tag):
        if not self._open or self._open[-1][0] != tag:
            return
        _, attributes, start = self._open.pop()
        if tag == "button" and attributes.get("name") == "action" and not attributes["value"].startswith("trial"):
            (self.disabled if "disabled" in attributes else self.buttons).append(self._since(start))
        if tag == "textarea":
            self.typed[attributes["name"]] = "".join(self._text[start:]).removeprefix("\n")
        if attributes.get("id") == "error":
            self.error = self._since(start)

    def handle_data(self, data):
        self._text.append(data)


class Reader:
    def __init__(self, ctx, name, *roles):
        api = Api(ctx)
        self._client = api.client()
        self._client.post("/sign-in", data={"token": api.token(name, *roles)})
        self._csrf = re.search(r'name="csrf" value="(\w+)"', self._client.get("/runs").text)[1]

    def read(self, review):
        return Page(self._client.get(f"/reviews/{review.id}"))

    def press(self, review, action, typed=None):
        form = {"csrf": self._csrf, "digest": review.digest, "action": action, **(typed or {})}
        return Page(self._client.post(f"/reviews/{review.id}", data=form, follow_redirects=True))


@pytest.fixture
def ada(ctx):
    return Reader(ctx, "ada")


def failing(scene, name="main", new="20"):
    mismatch = Mismatch(id="c10", path="", old="21", new=new, input="10")
    line = new if "fault" in new else f'{{"output": {new}}}'
    groups = [MismatchGroup(path="", count=1, examples=[mismatch])]
    counts = Counts(total=6, exact=5, mismatch=1)
    scene.attempt(name=name, verdict="fail", counts=counts, groups=groups, differing={"c10": ('{"output": 21}', line)})


def every_kind(scene):
    """One open review of each kind, by name."""
    plan = scene.read(tasks.get, scene.tasks["main"]).plan
    concerns = [*risk.configured(ReviewPolicy(high=["port/**"]), plan, ["port/main.py"]), *risk.from_strength(WEAK)]
    reasons = risk.weigh(concerns, "").reasons
    caps = route_failure("code", repeated=False, retries=9, replans=9, limits=scene.run.project.config.limits).why
    weak = verdict_of(Counts(total=6, exact=6), strength=WEAK, min_killed=0.7)[1]
    example = Example(id="c50", input="50", old='{"output":101}', new='{"output":77}')
    change = ChangeEffect(name="flat", why="Forty and more cost 77", diff="", altered=1, total=6, examples=[example])
    questions = [Question(id="zero", text="Is zero allowed?"), Question(id="half", text="How is a half rounded?")]
    lines = [Span(path="legacy/main.py", first=1, last=4)]
    planned = TaskPlan(
        name="all", goal="Port it", source=[], write=["port/**"], cases="c", lines=lines, case_ids=["c1"]
    )

    scene.spec(CITED, GUESSED, strength=WEAK)
    found = {
        "questions": scene.review("spec", title="Questions about main", questions=questions),
        "spec": scene.review("spec", "high", title="Check the spec of main", reasons=reasons),
        "change": scene.review("spec", title="Change the behaviour of main", intended=[change]),
        "budget": scene.review("escalation", trouble="budget", reasons=["The task's budget is reached."]),
        "model stuck": scene.review("escalation", trouble="model_stuck", reasons=["The model gave no spec."]),
        "plan": scene.review("plan", name=None, plan=[planned]),
        "pilot": scene.review("pilot", name=None, reasons=["Tasks: 1 done."]),
        "run": scene.review(name=None, commit=scene.run.base_commit, reasons=["The riskiest task is medium."]),
        "rolled back": scene.review("escalation", name=None, trouble="rolled_back", reasons=["Too many errors."]),
    }
    scene.attempt(search=Search(tried=1200), unusual=[NULL_INPUT], examples=[example], changes=[change])
    found["release"] = scene.review(reasons=reasons)
    found["high release"] = scene.review(tier="high", reasons=reasons)
    found["pushed"] = scene.review(commit=scene.run.base_commit, reasons=["No approval covers a.py:\n+x = 1"])
    found["canary"] = scene.review("escalation", trouble="canary_no_data", reasons=["It cannot be judged."])
    failing(scene)
    found["caps"] = scene.review("escalation", trouble="caps", reasons=[caps], tried=["Attempt 1: wrong\nat c10"])
    scene.attempt(verdict="inconclusive", reasons=weak)
    found["inconclusive"] = scene.review("escalation", trouble="inconclusive", reasons=weak)
    scene.spec(name="bare")
    found["no spec"] = scene.release(name="bare")
    return found


@needs_chromium
@pytest.mark.slow
def test_every_kind_fits_a_phone_and_is_accessible_with_all_of_it_unfolded(ctx, tmp_path):
    reviews = every_kind(Scene(ctx, tmp_path, ["main", "bare"]))
    with serving(ctx) as url, open_page(url) as page:
        page.goto(sign_in_link(ctx, url, "ada", page="/runs"))
        look(page, "runs")
        for name in ("change", "plan", "pilot", "run", "high release", "pushed", "canary", "inconclusive"):
            page.goto(f"/reviews/{reviews[name].id}")
            page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
            look(page, f"review-{name.replace(' ', '-')}")


def test_every_kind_says_the_same_four_things_in_plain_words_and_offers_no_button_that_can_only_fail(ctx, tmp_path):
    reviews = every_kind(Scene(ctx, tmp_path, ["main", "bare"]))
    ada, starter, pager = Reader(ctx, "ada"), Reader(ctx, "starter"), Reader(ctx, "pager", "oncall")
    release = ["Send rulings", "Approve", "Reject code", "Reject spec", "Send"]
    buttons = {
        "questions": ["Send answers", "Reject"],
        "spec": ["Approve", "Reject", "Send"],
        "change": ["Approve", "Reject", "Send"],
        "budget": ["Raise the budget", "Give up"],
        "model stuck": ["Try again", "Give up"],
        "plan": ["Approve", "Reject"],
        "pilot": ["Approve", "Cancel the rest", "Send"],
        "run": ["Approve", "Reject the run"],
        "rolled back": ["Try again", "Give up"],
        "release": release,
        "high release": [label for label in release if label != "Approve"],
        "pushed": ["Approve", "Refuse the changes"],
        "canary": ["Keep waiting", "Roll back"],
        "caps": ["Try again", "Give up"],
        "inconclusive": ["Try again", "Give up"],
        "no spec": ["Approve", "Reject code", "Send"],
    }
    for name, review in reviews.items():
        page = ada.read(review)
        assert page.buttons == buttons[name], name
        assert page.disabled == (["Approve"] if name == "high release" else []), name
        assert re.search("What (changes|happened) .+ What was checked .+ not checked .+ asked of you", page.text), name
        assert JARGON.findall(page.text) == [], name
        assert len(set(page.boxes)) == len(page.boxes) and len(set(page.ids)) == len(page.ids), name
        assert [link for link in page.links if link.startswith("#") and link[1:] not in page.ids] == [], name

        only_approves = {"Approve", "Keep waiting"} | ({"Try again"} if name == "rolled back" else set())
        own = starter.read(review)
        assert own.buttons + own.disabled == [label for label in buttons[name] if label not in only_approves], name
        assert JARGON.findall(own.text) == [], name
    assert "Someone else must approve" in starter.read(reviews["release"]).text
    assert (pager.read(reviews["release"]).buttons, pager.read(reviews["caps"]).boxes) == ([], [])


def test_a_button_that_cannot_use_what_was_typed_says_so_keeps_it_and_does_nothing(ada, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ["main", "bare"])
    reviews = every_kind(scene)
    tick = json.dumps(["c10", "", ""])
    for name, action, typed, told in [
        ("release", "approve", {"guidance": "\nUse <cents>."}, "guidance for the model"),
        ("release", "approve", {f"occurs:{NULL_INPUT.id}": "cannot"}, "1 input ruling"),
        ("release", "approve", {"cases": "12"}, "1 further input"),
        ("release", "reject_code", {"ruling:double": "drop"}, "Write a reason"),
        ("release", "reject_spec", {"reason": "No.", "ruling:double": "correct"}, "Write what it should say"),
        ("release", "answer", {"cases": "12\n\nplain words"}, "Line 3 of “More inputs”"),
        ("release", "answer", {"reason": "Only this."}, "nothing to send"),
        ("spec", "approve", {"reason": "Fine."}, "Confirm, correct or drop each inferred claim"),
        ("questions", "answer", {"reason": "Only this."}, "Answer at least one"),
        ("pilot", "reject_code", {"reason": "No.", "guidance": "Use cents."}, "nothing would use"),
        ("caps", "reject_code", {"reason": "No.", "waive": tick, "waiver_reason": "Known."}, "1 ticked difference"),
        ("caps", "try_again", {"waiver_reason": "Known."}, "none is ticked"),
        ("budget", "raise_budget", {"guidance": "Be brief."}, "Enter a higher limit"),
        ("budget", "raise_budget", {"budget:tokens": "1,5"}, "“Task tokens” takes a whole number"),
        ("budget", "raise_budget", {"budget:tokens": "1,000"}, "above the present 2,000,000"),
    ]:
        page = ada.press(reviews[name], action, typed)
        assert (page.status, told in page.error) == (422, True), (told, page.error)
        assert {field: page.typed.get(field) for field in typed} == typed, told
        assert JARGON.findall(page.error) == [], told
    assert scene.rows("SELECT 1 FROM findings UNION SELECT 1 FROM decisions") == []


def test_a_button_that_takes_what_was_typed_takes_all_of_it(ada, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ["main", "bare"])
    reviews, task = every_kind(scene), scene.tasks["main"]

    assert "Task tokens: now 2,000,000, of which 0 spent" in ada.read(reviews["budget"]).boxes
    ada.press(reviews["budget"], "raise_budget", {"budget:tokens": "3,000,000", "guidance": "Be brief."})
    ada.press(reviews["questions"], "reject_spec", {"reason": "Ask less.", "answer:zero": "Yes."})
    typed = {"reason": "No.", "ruling:double": "confirm", "cases": "12", f"occurs:{NULL_INPUT.id}": "cannot"}
    ada.press(reviews["release"], "reject_code", typed)
    Reader(ctx, "starter").press(reviews["model stuck"], "try_again", {"reason": "Read line two."})

    def guidance(name):
        return [decision.reply.guidance for decision in scene.read(decisions.of_review, reviews[name].id)]

    assert scene.read(review_context.limits_in_force, reviews["budget"]).tokens == 3_000_000
    assert (guidance("budget"), guidance("model stuck")) == (["Be brief."], ["Read line two."])
    assert [scene.status(reviews[name]) for name in ("questions", "release")] == ["rejected", "rejected"]
    assert [given.answer for given in scene.read(findings.answers, scene.run.id)] == ["Yes."]
    assert [(each.claim, each.action) for each in scene.read(findings.rulings, task)] == [("double", "confirm")]
    assert [case.input for case in scene.read(added_cases.of_task, task)] == ["12"]
    assert [(each.kind, each.can_occur) for each in scene.read(findings.input_rulings, task)] == [("null", False)]


def test_once_the_runs_budget_is_raised_its_other_stopped_tasks_can_just_go_on(ada, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ["main", "other"], limits={"run_tokens": 5000})
    first, second = (scene.review("escalation", name=name, trouble="budget") for name in scene.tasks)
    ada.press(first, "raise_budget", {"budget:run_tokens": "9 000"})

    page = ada.read(second)
    assert (page.buttons[0], "Run tokens: now 9,000, of which 0 spent" in page.boxes) == ("Go on", True)
    ada.press(second, "try_again")
    assert scene.status(second) == "approved"


def test_a_run_wide_release_names_what_its_tasks_change_on_purpose_or_had_waived(ada, ctx, tmp_path):
    scene = Scene(ctx, tmp_path, ["fees", "tax", "unfinished"])
    change = ChangeEffect(name="flat", why="Forty and more cost 77", diff="", altered=1, total=6)
    scene.attempt(name="fees", changes=[change], search=Search(tried=2000, complete=True))
    scene.attempt(name="tax", counts=Counts(total=6, exact=4, waived=2), unusual=[NULL_INPUT])
    scene.attempt(name="unfinished")
    for name in ("fees", "tax"):
        scene.read(attempts.set_commit, scene.tasks[name], 1, scene.run.base_commit)
        scene.read(tasks.set_status, scene.tasks[name], "done")

    page = ada.read(scene.review(name=None, commit=scene.run.base_commit))

    for said in (
        "New code is ready for 2 tasks (fees, tax).",
        "Changed on purpose, in 1 task (fees). Forty and more cost 77",
        "waived differences in 1 task (tax)",
        "other answers than before, in 1 task (tax)",
        "on 12 cases in all",
        "not all of them, in 1 task (tax)",
    ):
        assert said in page.text


def test_words_that_come_too_late_are_given_back_and_a_resent_form_is_not_too_late(ada, ctx, tmp_path):
    scene = Scene(ctx, tmp_path)
    review = scene.release(needs=2)
    for _ in range(2):
        assert "Your approval counts" in ada.press(review, "approve", {"reason": "Fine."}).text
    again = ada.press(review, "approve", {"reason": "A second thought."})
    assert ("was not recorded" in again.error, again.typed["reason"]) == (True, "A second thought.")

    decide(Api(ctx).person("bob"), review, "answer", cases=[12])
    following = scene.review()
    late = ada.press(review, "reject_spec", {"guidance": "Use <cents>.", "correction:double": "From nine."})

    assert (late.status, late.buttons) == (409, [])
    assert "Nothing was done" in late.error and f"/reviews/{following.id}" in late.links
    for shown in ("Use <cents>.", "From nine.", "Your approval no longer counts", "Added the input 12"):
        assert shown in late.text
    assert "Your approval counts" not in late.text
    assert "It was not approved" in late.text and review.subject.effect not in late.text
    unseen = ada.press(following, "approve", {"digest": review.digest})
    assert (unseen.status, scene.status(following)) == (409, "open")


def test_a_crash_gets_no_box_to_waive_it_and_a_differing_trial_disables_approval(ada, ctx, tmp_path):
    scene = Scene(ctx, tmp_path)
    failing(scene, new='{"fault": "It crashed."}')
    assert "Waive" not in ada.read(scene.review("escalation", trouble="caps")).text

    review = scene.release(port=SUBTLY_WRONG)
    scene.tried(Api(ctx).person("bob"), review, 100)
    page = ada.read(review)
    assert (page.disabled, "Waive the whole answer" in page.text) == (["Approve"], True)


def test_a_case_sent_with_a_rejection_that_the_old_code_cannot_run_does_not_stall_the_task(ada, engine):
    first = engine.start(project(**NO_MODEL)).settle().review()
    ada.press(first, "reject_code", {"reason": "Try these.", "cases": '"ten"\n12'})
    assert engine.settle().review().subject.attempt == 2
    assert [case.input for case in engine.read(added_cases.of_task, first.task_id)] == ["12"]
