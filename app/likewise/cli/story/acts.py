"""The demo from start to end."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx

from likewise.base.errors import LikewiseError
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import Client
from likewise.cli.story import approver, guide
from likewise.cli.story.narration import line, prose
from likewise.cli.story.plot import lacks_only_a_sandbox, missing_beats
from likewise.cli.story.stage import OffScript, Process, Stage, open_stage
from likewise.cli.story.watch import Watch
from likewise.operations.browsing import RunView
from likewise.reviews.inbox import ReviewSummary

_ADDRESS = r"http://127\.0\.0\.1:\d+"
_TOKEN = r"lw_\S+"
_ONLY_REVIEWS_REMAIN = 5
_TASKS = ("due-dates", "late-fees", "pricing")


def play(*, review: bool) -> None:
    _introduce(review)
    with open_stage() as stage:
        try:
            with _running(stage, guide.NAME if review else approver.NAME) as watch:
                if review:
                    _with_a_person(stage, watch)
                else:
                    _unattended(stage, watch)
                run = watch.run()
        except LikewiseError as error:
            raise OffScript(f"The demo failed. {error}\nIts logs are in {stage.folder / 'logs'}.") from None
    _what_next(stage, run)


def _introduce(review: bool) -> None:
    prose("Likewise moves a Perl billing system to Python, in three tasks.", "bold")
    who = "You are the approver, and on call." if review else "A script plays the approver."
    prose(
        f"No model is called: its replies are scripted, mistakes included, and replayed from a file. {who} "
        "The database, workers, checks and traffic are real.",
        "dim",
    )


@contextmanager
def _running(stage: Stage, approver_name: str) -> Iterator[Watch]:
    """Start every process, and follow the run until it needs a person."""
    output.heading("1. Likewise works alone, as far as it may")
    url = stage.likewise("serve", "--no-worker", "--port", "0", required=True).wait_for(_ADDRESS)
    tokens = [
        stage.likewise("token", "create", name, "--role", role)
        for name, role in ((approver_name, "approver"), ("billing-service", "app"))
    ]
    runner = stage.likewise("run", str(stage.repo))
    approver_token, service_token = (token.wait_for(_TOKEN) for token in tokens)
    service = stage.script("service/app.py", LIKEWISE_URL=url, LIKEWISE_TOKEN=service_token).wait_for(_ADDRESS)
    stage.script("service/traffic.py", service)
    line("demo", f"Started Postgres, the API, a billing service with traffic, and {_named(runner)}.", "dim")
    with httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {approver_token}"}, timeout=120, trust_env=False
    ) as http:
        watch = Watch(stage, Client(http), runner.wait_for(r"run_[0-9a-f]{12}"))
        watch.until(lambda: runner.child.poll() is not None)
        # On a busy machine `likewise run` may exit during a slow canary, which the next worker takes over.
        if runner.child.returncode != _ONLY_REVIEWS_REMAIN and watch.run().status != "running":
            raise runner.failure()
        waiting = counted(len(watch.open_reviews()), "review")
        line("demo", f"{_named(runner)} has exited. Postgres holds {waiting}, and no worker is running.", "dim")
        if any(map(lacks_only_a_sandbox, watch.events["due-dates"])):
            line("demo", "bubblewrap does not run here. With it, due-dates is low risk and goes on alone.", "dim")
        yield watch


def _unattended(stage: Stage, watch: Watch) -> None:
    output.heading("2. A question that only a person can settle")
    if question := _first_review(watch, ("late-fees",)):
        approver.decide(watch, question)
    worker = _start_worker(stage)
    _decide_until_done(watch, approver.decide, "due-dates", "late-fees")

    output.heading("3. High risk waits for approval, and no process waits with it")
    approver.decide(watch, _next_review(watch))
    release = _next_review(watch)
    approver.run_trial(watch, release)
    if not worker.stop():
        raise worker.failure()
    line("demo", f"Stopped {_named(worker)}.", "dim")
    approver.approve(watch, release)
    _start_worker(stage)

    output.heading("4. Live traffic tests what no case or search could")
    _finish(watch, approver.decide)
    if missing := missing_beats(watch.events):
        raise OffScript(f"The run ended without {', '.join(missing)}.")


def _with_a_person(stage: Stage, watch: Watch) -> None:
    output.heading("2. Your turn: supply what the code does not say")
    watch.expected_cause = "provider_refused"
    modelless = _start_worker(stage, LIKEWISE_REPLAY="")
    guide.invite(stage, watch)

    def next_review() -> ReviewSummary | None:
        return _first_review(watch, ("due-dates", "late-fees"))

    while not watch.expected_stalls():
        watch.until(lambda: watch.expected_stalls() or next_review())
        if review := next_review():
            guide.lead(watch, review)

    output.heading("3. You are on call")
    if not modelless.stop():
        raise modelless.failure()
    line("demo", f"{_named(modelless)} had no model set, on purpose. Stopped it, and put the setting right.", "dim")
    _start_worker(stage)
    guide.recover(watch)

    output.heading("4. Check the spec, run the result, and accept the risk or reject it")
    _finish(watch, guide.lead)
    guide.look_around(watch)


def _decide_until_done(watch: Watch, decide: Callable[[Watch, ReviewSummary], None], *tasks: str) -> None:
    """Decide each review of these tasks, until they are done."""

    def done() -> bool:
        return all(watch.has(task, "done") for task in tasks)

    while not done():
        watch.until(lambda: done() or _first_review(watch, tasks))
        if review := _first_review(watch, tasks):
            decide(watch, review)


def _finish(watch: Watch, decide: Callable[[Watch, ReviewSummary], None]) -> None:
    _decide_until_done(watch, decide, *_TASKS)
    watch.until(lambda: watch.has("run", "run_finished"))
    status = watch.run().status
    if status != "done":
        raise OffScript(f"The run ended as {status}.")


def _next_review(watch: Watch) -> ReviewSummary:
    return watch.until(lambda: _first_review(watch, _TASKS))


def _first_review(watch: Watch, tasks: tuple[str, ...]) -> ReviewSummary | None:
    by_task = {review.task_name: review for review in watch.open_reviews()}
    return next((by_task[task] for task in tasks if task in by_task), None)


def _start_worker(stage: Stage, **env: str) -> Process:
    worker = stage.likewise("worker", required=True, **env)
    line("demo", f"Started a new process, {_named(worker)}.", "dim")
    return worker


def _named(process: Process) -> str:
    return f"`{process.name}` (pid {process.child.pid})"


def _what_next(stage: Stage, run: RunView) -> None:
    output.heading("What to try next")
    prose(f"Every process has stopped. The repository and the database stay in {stage.folder}.", "dim")
    for what, command in (
        ("Read the new code", shlex.join(["git", "-C", str(stage.repo), "diff", "main", run.branch])),
        ("See this run's figures", f"LIKEWISE_HOME={shlex.quote(str(stage.home))} likewise report {run.id}"),
        ("Be the approver yourself", "likewise demo --review"),
        ("Start on your own code, in its repository", "likewise init"),
    ):
        output.say(f"{what}:", indent=2)
        output.verbatim("    ", (command, "cyan"))
