"""Play an example from its scripted replies, in a scratch repository with a database of its own.

Everything here is a `likewise` command that you could type. Each is printed before it runs.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
LIKEWISE = [sys.executable, "-m", "likewise"]
ONLY_REVIEWS_REMAIN = 5
WAITING_FOR_PEOPLE = ("review", "escalated", "dependency")
REASON = "Approved by examples/play.py. No person looked at it."


class Stage:
    def __init__(self, example, folder):
        self.folder = folder
        self.settings = {
            "LIKEWISE_HOME": str(folder / "home"),
            "LIKEWISE_REPLAY": str(EXAMPLES / example / "replies.toml"),
        }
        # Settings for a real database, server or repository must not reach the example.
        foreign = ("LIKEWISE_", "OPENAI_", "GIT_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | self.settings
        self.env["LIKEWISE_SANDBOX"] = os.environ.get("LIKEWISE_SANDBOX", "auto")

    def show(self, *words, token="", exits=(0,)):
        print(f"\n$ likewise {shlex.join(words)}", flush=True)
        self._run(words, exits, env=self.env | {"LIKEWISE_TOKEN": token})

    def ask(self, *words):
        return self._run(words, (0,), env=self.env, stdout=subprocess.PIPE, text=True).stdout

    def items(self, *words):
        return json.loads(self.ask(*words, "--json"))["items"]

    def _run(self, words, exits, **options):
        done = subprocess.run([*LIKEWISE, *words], cwd=self.folder, check=False, **options)
        if done.returncode not in exits:
            sys.exit(f"`likewise {words[0]}` exited with {done.returncode}.\n{self.how_to_go_on('stalled')}")
        return done

    def how_to_go_on(self, *commands):
        lines = [f"export {name}={shlex.quote(value)}" for name, value in self.settings.items()]
        lines += [f"{shlex.join(LIKEWISE)} {command}" for command in commands]
        return "\n  ".join([f"The repository and the database are in {self.folder}. To go on from here:", *lines])

    def make_repository(self, example):
        repo = self.folder / example
        shutil.copytree(EXAMPLES / example, repo, ignore=shutil.ignore_patterns("replies.toml"))
        git = ["git", "-c", "user.name=Example", "-c", "user.email=example@example.com"]
        clean = self.env | {"GIT_CONFIG_GLOBAL": os.devnull}
        for words in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Start"]):
            subprocess.run([*git, *words], cwd=repo, env=clean, check=True)


def approve_releases(stage):
    """Stand in for the approver until no release waits. Any other review is left for a person."""
    token = stage.ask("token", "create", "scripted-approver", "--role", "approver").strip()
    while ids := [review["id"] for review in stage.items("reviews", "--kind", "release")]:
        steps = json.loads(stage.ask("show", ids[0], "--json"))["manual"]
        confirmed = [f"--confirm={number}" for number, _ in enumerate(steps, 1)]
        stage.show("approve", *ids, *confirmed, "--reason", REASON, token=token)
        stage.show("worker", "--until-idle")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", choices=["reports", "workbench"])
    parser.add_argument("--review", action="store_true", help="approve nothing, and serve the console for you to")
    parser.add_argument("--in", dest="folder", type=Path, help="an empty folder to use; by default a temporary one")
    arguments = parser.parse_args()
    folder = arguments.folder
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} is not an empty folder. Name a new one.")
    return arguments


def main():
    arguments = parse_arguments()
    folder = (arguments.folder or Path(tempfile.mkdtemp(prefix=f"likewise-{arguments.example}-"))).resolve()
    stage = Stage(arguments.example, folder)
    stage.make_repository(arguments.example)
    try:
        stage.show("run", arguments.example, exits=(0, ONLY_REVIEWS_REMAIN))
        if arguments.review:
            stage.show("serve")
        else:
            approve_releases(stage)
    except KeyboardInterrupt:
        print(f"\n{stage.how_to_go_on('serve')}")
        sys.exit(130)
    stage.show("status", stage.items("status")[0]["id"])
    for review in stage.items("reviews"):
        stage.show("show", review["id"])
    stuck = [stall for stall in stage.items("stalled") if stall["cause"] not in WAITING_FOR_PEOPLE]
    if stuck:
        sys.exit(f"\n{len(stuck)} of the run's threads are stuck.\n{stage.how_to_go_on('stalled')}")
    print(f"\n{stage.how_to_go_on('report', 'serve')}")


if __name__ == "__main__":
    main()
