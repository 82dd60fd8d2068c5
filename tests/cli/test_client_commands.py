import json
import re
import shlex
import socket

import pytest
from typer.testing import CliRunner

from likewise.base.errors import BadInput, Conflict, LikewiseError, NotFound, Unavailable
from likewise.cli.client import local_account
from likewise.cli.main import app
from likewise.spec.claims import Claim, Question
from likewise.threads import events
from tests.support.api import CITED, GUESSED, SUBTLY_WRONG, Scene

HOSTILE = "[bold red]x[/] [/oops] :smile: \x1b]0;title\x07\x1b[2J\x9b\u202e\r价格"


@pytest.fixture
def likewise(settings):
    def invoke(*arguments, expect=0, **more):
        url = settings.database_url.get_secret_value()
        env = {"LIKEWISE_DATABASE_URL": url, "LIKEWISE_HOME": str(settings.home), **more}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result

    return invoke


@pytest.fixture
def scene(ctx, tmp_path):
    return Scene(ctx, tmp_path, ["main", "other"], review={"manual": ["Print one"]})


def suggested(screen, command):
    return shlex.split(re.search(rf"^  likewise ({command} .*)$", screen, re.MULTILINE)[1], comments=True)


def test_the_commands_that_a_review_suggests_lead_to_its_approval(likewise, scene):
    scene.spec(CITED, GUESSED)
    review = scene.release("high")

    refused = likewise("approve", review.id, expect=1).stderr
    assert refused.count("•") == 4
    likewise(*suggested(refused, "answer"))
    assert "old and new agree" in likewise(*suggested(refused, "trial")[:-1], "12").stdout
    *approve, placeholder = suggested(refused, "approve")
    assert "written reason" in likewise(*approve, placeholder, expect=1).stderr
    approved = likewise(*approve, "Read it.", "--json")

    assert json.loads(approved.stdout)["approved_by"] == [local_account()]
    assert "likewise worker --until-idle" in approved.stderr


def test_a_trial_that_differs_exits_1_and_the_suggested_waiver_is_accepted(likewise, scene):
    review = scene.release(port=SUBTLY_WRONG)
    assert "old and new differ" in likewise("trial", review.id, "100", expect=1).stdout
    likewise(*suggested(likewise("show", review.id).stdout, "answer")[:-1], "Nobody orders 100.")
    assert scene.status(review) == "answered"


def test_in_process_a_token_names_the_caller_and_limits_them_until_it_is_revoked(likewise, scene):
    review = scene.review("spec")
    [pager] = likewise("token", "create", "pat", "--role", "oncall").stdout.splitlines()
    ada = json.loads(
        likewise("token", "create", "ada", "--role", "approver", "--role", "app", "--days", 7, "--json").stdout
    )

    with pytest.raises(LikewiseError, match="needs the role approver"):
        likewise("approve", review.id, LIKEWISE_TOKEN=pager)
    rejected = likewise("reject", review.id, "--reason", "No.", "--target", "spec", LIKEWISE_TOKEN=ada["token"])
    assert "rejected" in rejected.stdout and "ada rejected the spec: No." in likewise("show", review.id).stdout
    likewise("token", "revoke", "pat")
    with pytest.raises(LikewiseError, match="revoked"):
        likewise("status", LIKEWISE_TOKEN=pager)
    listed = json.loads(likewise("token", "list", "--json").stdout)["items"]
    assert [(each["status"], bool(each["expires_at"])) for each in listed] == [("revoked", False), ("active", True)]


def test_a_batch_reports_each_review_and_exits_1_if_any_is_refused(likewise, scene):
    medium, high = scene.review("spec"), scene.review("spec", "high", name="other")
    assert "cannot be approved in a batch" in likewise("approve", medium.id, high.id, expect=1).stdout
    assert [each["id"] for each in json.loads(likewise("reviews", "--json").stdout)["items"]] == [high.id]


def test_users_text_reaches_the_terminal_as_text_with_no_control_character(likewise, scene):
    scene.spec(Claim(id=HOSTILE, text=HOSTILE, given=HOSTILE))
    scene.attempt(f"# {HOSTILE}\n", reasons=[HOSTILE], log=HOSTILE)
    review = scene.review(
        "escalation", title=HOSTILE, reasons=[HOSTILE], questions=[Question(id=HOSTILE, text=HOSTILE)]
    )
    scene.read(events.record, review.task_id, "note", HOSTILE)

    screens = [("reviews",), ("show", review.id), ("show", "main", "--brief"), ("show", "main", "--follow")]
    for arguments in [*screens, ("show", review.id, "--json")]:
        screen = likewise(*arguments).output
        assert "[bold red]x[/] [/oops] :smile:" in screen
        assert screen.replace("\n", "").isprintable(), arguments


def test_bad_arguments_get_an_error_that_names_the_cure(likewise, scene, tmp_path):
    review = scene.release()
    mistakes = [
        (NotFound, "likewise status", ("show", "../nothing")),
        (NotFound, "no such route|no review", ("approve", "../runs")),
        (Conflict, "Read it again", ("approve", review.id, "--digest", "0")),
        (BadInput, "no manual step 2", ("approve", review.id, "--confirm", 2)),
        (BadInput, "not JSON", ("trial", review.id, "{qty: 1}")),
        (BadInput, "QUESTION=TEXT", ("answer", review.id, "--answer", "yes")),
        (BadInput, "--path", ("answer", review.id, "--waive", "c1")),
        (BadInput, "'low', 'medium' or 'high'", ("reviews", "--tier", "huge")),
        (BadInput, "needs a task", ("show", review.id, "--brief")),
        (BadInput, "Name a new folder", ("checkout", "main", tmp_path)),
        (BadInput, "Name a new file", ("show", scene.run.id, "--replay", scene.repo / "likewise.toml")),
    ]
    for kind, message, arguments in mistakes:
        with pytest.raises(kind, match=message):
            likewise(*arguments)


def test_a_server_that_does_not_answer_is_named_without_its_password(likewise):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"^http://{address} does not answer"):
            likewise("status", LIKEWISE_URL=f"http://me:hunter2@{address}", NO_PROXY="127.0.0.1")
