import json
import os
import re
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from likewise.cli.story.approver import VOUCHER_ORDER
from tests.support.browser import look, needs_chromium, open_page, press
from tests.support.engine import wait_for
from tests.support.processes import Processes

pytestmark = pytest.mark.slow

VOUCHER = r"\d{4}-\d{4}-\d\d\b"


@pytest.fixture
def user(tmp_path):
    """Someone whose own settings would break the demo, if it used any of them."""
    (tmp_path / ".env").write_text("LIKEWISE_LEASE_S=soon\n")
    settings = {
        "LIKEWISE_DATABASE_URL": f"host={tmp_path}/no-database",
        "LIKEWISE_REPLAY": str(tmp_path / "no-replies.toml"),
        "LIKEWISE_TOKEN": "lw_of_another_server",
        "GIT_DIR": str(tmp_path / "no-repository"),
    }
    with Processes(tmp_path, TMPDIR=str(tmp_path), **settings) as processes:
        yield processes


@pytest.fixture
def start_demo(user):
    """A failing test asks its demo to stop: a kill would leave the demo's own processes behind."""
    started = []

    def start(*options):
        started.append(user.start("demo", *options))
        return started[-1]

    yield start
    for demo in started:
        demo.terminate()
        demo.wait(120)


def scratch(user):
    [folder] = user.folder.glob("likewise-demo-*")
    return folder


def still_running(folder):
    """The processes that work in `folder`, Postgres among them."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder.resolve()):
                found.append((process / "cmdline").read_text())
    return found


def said(demo):
    return " ".join(demo.log.read_text().split())


def answers(folder, *command):
    case = json.dumps({"id": "voucher", "task": "pricing", "input": VOUCHER_ORDER})
    done = subprocess.run(command, cwd=folder, input=case + "\n", capture_output=True, text=True, check=True)
    return json.loads(done.stdout)["output"]


def test_demo_plays_the_whole_story_and_leaves_only_its_folder(user, start_demo):
    demo = start_demo()
    assert demo.wait() == 0, demo.log.read_text()
    folder = scratch(user)
    assert still_running(folder) == []
    assert not (user.folder / "home").exists()

    rest = said(demo)
    for words in (
        "scripted, mistakes included, and replayed",
        "A script plays the approver",
        "retry 1 of 3",
        "has exited",
        "a contract, or a leftover?",
        "replan 1 of 2",
        "`minimum-fee` alters 2 of 32 cases",
        "`fee_cents` goes from 500 to 750",
        "Search found an input",
        "Ran a trial",
        "Stopped `likewise worker`",
        "Approved the release of pricing over HTTP",
        "Started a new process",
        "Rolled back",
        "Now a permanent case",
        "Promoted",
        "What to try next",
    ):
        assert words in rest, demo.log.read_text()
        rest = rest.split(words, 1)[1]

    with Processes(folder) as afterwards:
        [run] = json.loads(afterwards.run("status", "--json").stdout)["items"]
    assert (run["status"], run["replayed"], run["tasks"]["done"]) == ("done", True, 3)

    # The defect was real: of the two pricing commits that were deployed, only the second agrees with the Perl.
    expected = answers(folder / "billing", "perl", "harness/old.pl")
    live = (folder / "releases/pricing").resolve()
    [rolled_back] = {path.parents[1].resolve() for path in folder.glob("releases/*/acme/pricing.py")} - {live}
    assert answers(live, "python3", "harness/new.py") == expected
    assert answers(rolled_back, "python3", "harness/new.py") != expected


class Newcomer:
    """Does only what the demo prints."""

    def __init__(self, demo):
        self.demo = demo
        self.read_to = 0

    def reads(self, pattern):
        def found():
            ended = self.demo.poll() is not None
            match = re.compile(pattern).search(said(self.demo), self.read_to)
            assert match or not ended, self.demo.log.read_text()
            return match

        match = wait_for(found, seconds=300)
        self.read_to = match.end()
        return match[match.lastindex or 0]

    def next_job(self):
        """None once the demo has ended."""
        job = self.reads(r"(?<= you )(?:Questions about|Check the spec of|Release|Clear the) \S+(?=:)|What to try next")
        return None if job == "What to try next" else job


def decide(page, button, reason):
    page.get_by_role("textbox", name="Reason").fill(reason)
    press(page, button)
    expect(page.locator("#outcome")).to_be_visible()


def run_trial(page, voucher):
    for quantity in page.get_by_role("textbox", name="Quantity").all():
        quantity.fill("1")
    page.get_by_role("textbox", name="Voucher").fill(voucher)
    press(page, "Run the trial")
    return page.locator("#trial-results .tag").first


def do_job(page, you, job, *, again):
    page.goto(you.reads(r"http\S+"))
    if job == "Questions about late-fees":
        page.get_by_label(you.reads('Answer "(.+?)"')).check()
        press(page, "Send answers")
    elif job == "Clear the stall":
        expect(page.locator("#stalls section").first).to_contain_text("provider_refused")
        page.get_by_role("button", name="Retry").click()
        page.get_by_label("Reason, for the audit record").fill("The worker has a model now.")
        press(page, "Yes, retry")
    elif job != "Release pricing":
        decide(page, "Approve", "It reads right.")
    elif again:
        expect(page.locator("#changes")).to_contain_text("str.isdigit")
        expect(run_trial(page, you.reads(VOUCHER))).to_have_class("tag good")
        decide(page, "Approve", "The voucher agrees.")
    else:
        expect(run_trial(page, you.reads(VOUCHER))).to_have_class("tag bad")
        page.evaluate("scrollTo(0, 0)")
        look(page, "demo")  # the picture in docs/console.png
        decide(page, "Reject spec", "A voucher with dashes is not honoured.")


@needs_chromium
@pytest.mark.timeout(900)
def test_review_leads_a_newcomer_through_four_jobs_a_rejection_and_a_recovery(user, start_demo):
    demo = start_demo("--review")
    you, jobs = Newcomer(demo), []
    link = you.reads(r"http\S+/sign-in\S+")
    with open_page(link) as page:
        page.goto(link)
        while job := you.next_job():
            do_job(page, you, job, again=job in jobs)
            jobs.append(job)

    assert demo.wait() == 0, demo.log.read_text()
    # Tasks work side by side, so the order varies. Where there is no sandbox, due-dates needs a person too.
    assert Counter(job for job in jobs if job != "Release due-dates") == {
        "Questions about late-fees": 1,
        "Clear the stall": 1,
        "Release late-fees": 1,
        "Check the spec of pricing": 2,
        "Release pricing": 2,
    }
    assert "Rolled back" not in said(demo)
    assert still_running(scratch(user)) == []


def test_ctrl_c_leaves_no_process_behind(user, start_demo):
    demo = start_demo()
    wait_for(lambda: "Started Postgres" in said(demo) or demo.poll() is not None, seconds=300)
    assert any("postgres" in command for command in still_running(scratch(user)))
    os.killpg(demo.pid, signal.SIGINT)
    os.killpg(demo.pid, signal.SIGINT)
    assert demo.wait() == 130
    assert "Traceback" not in said(demo)
    assert still_running(scratch(user)) == []


def test_demo_names_a_program_that_is_missing(user):
    assert "needs git and perl" in user.run("demo", expect=1, PATH=str(user.folder)).stderr
