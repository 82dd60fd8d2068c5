"""What `likewise init` asks and reports."""

import shlex
import sys
from pathlib import Path

import typer

from likewise.base.errors import BadInput
from likewise.base.text import counted
from likewise.cli import output
from likewise.onboarding.finding.candidate import Candidate
from likewise.onboarding.initializing import Initialized, InitOptions
from likewise.onboarding.local_project import in_git, is_committed
from likewise.onboarding.proposal import CASES

_MOST_LISTED = 15


def has_terminal() -> bool:
    return sys.stdin.isatty()


def ask(options: InitOptions, found: list[Candidate]) -> Candidate:
    listed = found[:_MOST_LISTED]
    output.say("The old code could be any of these:")
    for number, candidate in enumerate(listed, 1):
        output.say(f"{number}. {candidate.name}: {candidate.what}", indent=2)
        if not has_terminal():
            output.verbatim(f"     {options.command_for(candidate)}")
    if len(found) > len(listed):
        output.say(f"There are {len(found) - len(listed):,} more. --source names any file.", indent=2)
    if not has_terminal():
        raise BadInput("Nothing was written. Choose the old code by running one of the commands above.")
    choices = {str(number): candidate for number, candidate in enumerate(listed, 1)}
    while (typed := typer.prompt("Which one", default="1").strip()) not in choices:
        output.say(f"Type a number from 1 to {len(listed)}.")
    return choices[typed]


def show(done: Initialized, folder: Path) -> None:
    outcome = done.outcome
    if not outcome.problem:
        output.say(f"It answered {counted(len(outcome.inputs), 'case')}, the same way twice. For example:")
        output.verbatim(f"  {output.one_line(outcome.inputs[0], 110)}\n  {output.one_line(outcome.answers[0], 110)}")
    for name, is_new in done.written.items():
        output.verbatim(f"wrote  {name}" if is_new else f"kept   {name} (it was already there; check that it fits)")
    if outcome.problem:
        output.verbatim(f"\n{outcome.problem}", err=True)
        output.say(
            f"So this setup does not work yet. Correct likewise.toml, or put real inputs in {CASES} (`likewise cases "
            "--help`), and try it with `likewise verify`. Or remove both, and run `likewise init --draft`.",
            err=True,
        )
        return
    where = "" if folder.resolve() == Path.cwd() else f", in {shlex.quote(str(folder))}"
    output.say(f"\nNext{where}:")
    for number, step in enumerate(_next_steps(done, folder), 1):
        output.verbatim(f"  {number}. {step}")


def _next_steps(done: Initialized, folder: Path) -> list[str]:
    proposal = done.proposal
    commit = 'git add -A && git commit -m "Set up Likewise"'
    if not in_git(folder):
        commit = f"git init && {commit}"
    if proposal.old.path in proposal.files:
        return [
            f"No old code was found, so this is a sample. Commit it: {commit}",
            f"Run `likewise verify`. Then change a number in {proposal.port}, and run it again.",
        ]
    steps = [
        "These cases are guesses. Add real ones: `likewise cases import FILE` or `likewise cases record -- COMMAND`."
    ]
    if not (folder / proposal.port).exists():
        return [
            *steps,
            f"Commit: {commit}",
            f"Write {proposal.port} and check it with `likewise verify`, or let a model write it: `likewise run`.",
        ]
    if not is_committed(folder, proposal.old.path):
        steps.append(f"Commit: {commit}")
    return [*steps, f"Check {proposal.port} against the old code: `likewise verify`."]
