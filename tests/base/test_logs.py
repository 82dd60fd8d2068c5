import json
import subprocess
import sys

SCRIPT = """
import logging, sys
from likewise.base.logs import configure_logging, log_context
from likewise.base.settings import Settings

for _ in range(2):
    configure_logging(Settings(log_format=sys.argv[1]))
ours = logging.getLogger("likewise.worker")
logging.getLogger("httpx").info("chatter")
logging.getLogger("procrastinate.worker").error("chatter")
ours.info("started")
with log_context(run="run_1"), log_context(task="task_1"):
    ours.warning("harness said: %s", "\\x1b[2J\\ud800\\nforged line")
try:
    1 / 0
except ZeroDivisionError:
    ours.exception("broke")
"""


def logged(log_format):
    return subprocess.run([sys.executable, "-c", SCRIPT, log_format], capture_output=True, text=True, check=True).stderr


def test_json_logs_are_one_object_a_line_with_run_and_task():
    started, said, broke = map(json.loads, logged("json").splitlines())

    assert (started["level"], started["message"]) == ("info", "started")
    assert (said["run"], said["task"]) == ("run_1", "task_1")
    assert "task" not in broke
    assert "ZeroDivisionError" in broke["error"]


def test_text_logs_are_quiet_and_cannot_steer_a_terminal():
    text = logged("text")

    said, broke = (line for line in text.splitlines() if not line.startswith(" "))
    assert "warning run_1 task_1 harness said" in said
    assert broke.endswith("error broke")
    assert "\x1b" not in text
