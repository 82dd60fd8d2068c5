"""The trials on a review page: what their buttons do, and what templates/review/trials.html shows."""

from dataclasses import dataclass, field

from likewise.access.identities import person_called
from likewise.access.people import same_person
from likewise.base.errors import BadInput, LikewiseError
from likewise.base.json_text import canonical_json, dump_json, load_exact
from likewise.base.values import JsonText
from likewise.compare.answers import read_reply
from likewise.reviews import policy, review_context, reviews
from likewise.reviews.policy import MissingRequirement
from likewise.reviews.review import Review
from likewise.reviews.review_page import ReviewPage
from likewise.reviews.trials import trials
from likewise.reviews.trials.input_guide import NO_GUIDE, InputGuide, input_guide
from likewise.reviews.trials.starting_trials import repeats_a_case, start_trial
from likewise.reviews.trials.task_cases import is_among
from likewise.reviews.trials.trial import Trial
from likewise.reviews.trials.withdrawing import obstacle, withdraw_trial
from likewise.verifier.oracle import spread
from likewise.web.console.trials.editor import Editor
from likewise.web.console.visits import Visit

_MOST_STARTS = 12
_SMALL_START = 4000  # characters
_LARGEST_START = 50_000  # it travels with every button of the page
_NEWEST_UNFOLDED = 2
_RUN_BUTTONS = ("run", "anyway")
_VERDICTS = {
    "exact": ("good", "Same", "Old and new give the same answer."),
    "tolerated": ("good", "Same", "Old and new agree, apart from what the project's rules allow."),
    "waived": ("waived", "Waived", "Old and new differ, and a person has accepted that."),
    "unstable": ("warn", "Unsteady", "The old code does not always give the same answer."),
    "mismatch": (
        "bad",
        "Different",
        "Old and new differ. This input is now one of the cases, and approval is blocked.",
    ),
    "queued": ("queued", "Waiting", "A worker will run it."),
    "running": ("running", "Running", "The old and the new code are running."),
}


@dataclass(frozen=True)
class ShownTrial:
    trial: Trial
    look: str
    word: str
    sentence: str
    is_earlier: bool  # of another attempt than the one under review
    unfolded: bool
    may_withdraw: bool = False
    why_not: str = ""  # for its author, if it differs
    error: str = ""


@dataclass
class TrialSection:
    trials: list[ShownTrial] = field(default_factory=list)  # the newest first
    missing: list[MissingRequirement] = field(default_factory=list)
    editor: Editor | None = None
    starts: list[tuple[str, str]] = field(default_factory=list)  # cases, each with a glimpse of its input
    error: str = ""  # that belongs to no field and to no trial
    shows_error: bool = False
    focus: str = ""  # where the page opens: "editor", "run", the id of an entry or a trial, or nowhere


def is_trial_action(visit: Visit) -> bool:
    return visit.typed("action").startswith("trial")


def _button(visit: Visit) -> tuple[str, str]:
    """`trial_add trial-0` is the button "add" with its argument."""
    if not is_trial_action(visit):
        return "", ""
    name, _, argument = visit.form["action"].partition(" ")
    return name.removeprefix("trial_"), argument


def act_on_trials(visit: Visit, review_id: str) -> None:
    """Buttons that only change the form are left to `trial_section`."""
    button, argument = _button(visit)
    if button == "withdraw":
        withdraw_trial(visit.ctx, argument, visit.caller.name, visit.typed(f"trial_reason:{argument}"))
    elif button in _RUN_BUTTONS:
        _run(visit, _review(visit, review_id), button)


def _run(visit: Visit, review: Review, button: str) -> None:
    policy.check_current(review, review.digest)
    editor = Editor.sent_in(visit.form, _guide(visit, review.task_id))
    if editor is None or review.task_id is None:
        raise BadInput("There is no input to run. Reload the page and write one.")
    text = _to_run(editor, button)
    if text is None:
        raise BadInput(editor.problems[0])
    if repeats_a_case(visit.ctx, review.task_id, visit.caller.name, text):
        raise BadInput("This input is one of the cases, so old and new have been compared on it. Change it first.")
    start_trial(visit.ctx, review.id, visit.caller.name, text, once=True)


def _to_run(editor: Editor, button: str) -> JsonText | None:
    text = editor.read()
    if text and button == "run" and not is_among(canonical_json(text), editor.guide.examples.values()):
        editor.doubt(text)
    if editor.problems:
        return None
    return text


def has_unrun_input(visit: Visit, review_id: str) -> bool:
    """Whether the form holds an input that is neither a real case nor one that has been run on this code."""
    review = _review(visit, review_id)
    if review.task_id is None or review.subject.attempt is None:
        return False
    editor = Editor.sent_in(visit.form, _guide(visit, review.task_id))
    if editor is None or (editor.root is None and not editor.json.strip()):
        return False
    text = editor.read()
    with visit.ctx.db.read() as tx:
        tried = [trial.input for trial in trials.of_attempt(tx, review.task_id, review.subject.attempt)]
    return text is None or not is_among(canonical_json(text), [*tried, *editor.guide.examples.values()])


def trial_section(visit: Visit, page: ReviewPage, error: LikewiseError | None = None) -> TrialSection:
    section = TrialSection(shows_error=is_trial_action(visit))
    message = str(error) if error and section.shows_error else ""
    if page.task is None:
        section.error = message
        return section
    review = _review(visit, page.id)
    section.trials = _listed(visit, review, page, message)
    section.missing = _missing(visit, review)
    if page.takes_trials and visit.caller.has("approver"):
        _add_editor(section, visit, page)
    is_placed = any(each.error for each in section.trials) or (section.editor and section.editor.problems)
    if not is_placed:
        section.error = message
    section.focus = _focus(section, *_button(visit))
    return section


def _review(visit: Visit, review_id: str) -> Review:
    with visit.ctx.db.read() as tx:
        return reviews.get(tx, review_id)


def _guide(visit: Visit, task_id: str | None) -> InputGuide:
    """A page is still worth having when the repository is out of reach. It says so elsewhere."""
    if task_id is None:
        return NO_GUIDE
    try:
        return input_guide(visit.ctx, task_id)
    except (LikewiseError, OSError):
        return NO_GUIDE


def _add_editor(section: TrialSection, visit: Visit, page: ReviewPage) -> None:
    guide = _guide(visit, page.task)
    starts = _starts(guide, page)
    default = guide.examples[starts[0]] if starts else ""
    editor = Editor.sent_in(visit.form, guide) or Editor.starting_from(guide, default)
    button, argument = _button(visit)
    if button in _RUN_BUTTONS:
        _to_run(editor, button)
    elif button:
        editor.press(button, argument, default)
    section.editor = editor
    section.starts = [(case_id, _glimpse(guide.examples[case_id])) for case_id in starts]


def _starts(guide: InputGuide, page: ReviewPage) -> list[str]:
    """The first is one that the old code answers, where such a one is known."""
    examples = guide.examples
    small = [case_id for case_id in examples if len(examples[case_id]) <= _SMALL_START]
    sendable = [case_id for case_id in examples if len(examples[case_id]) <= _LARGEST_START]
    ids = small or sorted(sendable, key=lambda case_id: len(examples[case_id]))[:1]
    kinds = {example.id: read_reply(example.old).kind for example in page.examples}
    answered = [case_id for case_id in ids if kinds.get(case_id) == "output"]
    unknown = [case_id for case_id in ids if case_id not in kinds]
    return list(dict.fromkeys([*(answered or unknown)[:1], *spread(ids, _MOST_STARTS)]))[:_MOST_STARTS]


def _glimpse(text: JsonText) -> str:
    plain = dump_json(load_exact(text), spaced=True).translate(dict.fromkeys(map(ord, '"{}')))
    if len(plain) > 120:
        return f"{plain[:120]}…"
    return plain


def _missing(visit: Visit, review: Review) -> list[MissingRequirement]:
    name = visit.caller.name
    if review.status != "open" or not visit.caller.has("approver"):
        return []
    with visit.ctx.db.read() as tx:
        context = review_context.load(tx, review, name)
    if any(same_person(name, approver) for approver in context.approvers):
        return []
    return policy.missing_trials(context, name, own_trial=True)


def _listed(visit: Visit, review: Review, page: ReviewPage, error: str) -> list[ShownTrial]:
    """An earlier attempt's mistake is still a case, and may be why the task has escalated."""
    name, listed = visit.caller.name, []
    with visit.ctx.db.read() as tx:
        earlier = []
        if not review.rules.releases_code:
            found = trials.ever_differing(tx, review.thread_id)
            earlier = [each for each in found if each.attempt != page.attempt and each.created_at < review.created_at]
        person = person_called(tx, name)
        for place, trial in enumerate(reversed([*earlier, *page.trials])):
            is_theirs = visit.caller.has("approver") and person.is_called(trial.by)
            is_offered = is_theirs and review.status == "open" and trial.status == "done" and not trial.withdrawn
            refusal = obstacle(tx, trial, name, review) if is_offered else None
            is_pressed = _button(visit) == ("withdraw", trial.id)
            listed.append(
                ShownTrial(
                    trial,
                    *_verdict(trial, is_earlier=trial in earlier),
                    is_earlier=trial in earlier,
                    unfolded=trial.blocks or is_pressed or (place < _NEWEST_UNFOLDED and not trial.withdrawn),
                    may_withdraw=is_offered and not refusal and trial.result != "waived",
                    why_not=str(refusal) if refusal and trial.blocks else "",
                    error=error if is_pressed else "",
                )
            )
    return listed


def _verdict(trial: Trial, *, is_earlier: bool) -> tuple[str, str, str]:
    if trial.withdrawn:
        return "withdrawn", "Withdrawn", "It neither counts nor blocks."
    if is_earlier:
        return "bad", "Different", f"Old and new differed in attempt {trial.attempt}. Its input is still a case."
    if trial.showed_nothing:
        return "warn", "Showed nothing", trial.showed_nothing
    if trial.repeats_case and not trial.blocks:
        return "warn", "Nothing new", "Its input was one of the cases already."
    return _VERDICTS[trial.result or trial.status]


def _focus(section: TrialSection, button: str, argument: str) -> str:
    editor = section.editor
    if not button:
        return ""
    if editor and editor.faulty:
        return editor.faulty[0].id
    if editor and editor.json_problems:
        return "editor"
    if section.error:
        return "run"
    if button == "withdraw":
        return argument
    if button in _RUN_BUTTONS:
        return "run"
    if editor and editor.focus:
        return editor.focus.id
    return "editor"
