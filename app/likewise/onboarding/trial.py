"""Run a proposal's old side, before anything is written, and keep the guessed inputs that it really answers."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from likewise.base.errors import BadInput, Fault
from likewise.base.globs import escape
from likewise.base.json_text import dump_json
from likewise.base.settings import Settings
from likewise.base.text import shorten
from likewise.base.values import JsonText
from likewise.compare.answers import read_reply, substance
from likewise.compare.rules import scope_of
from likewise.infra.git.clones import locate
from likewise.infra.git.command import git, names
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox import open_sandbox
from likewise.onboarding.local_project import GUESSED, NEVER_LISTED, in_git
from likewise.onboarding.proposal import CASES, Proposal
from likewise.project.config import CONFIG_NAME
from likewise.project.loading import read_project
from likewise.project.sides import KindName
from likewise.verifier.kinds.serving import CannotRun
from likewise.verifier.oracle import Oracle

_MOST_CASES = 60
_CASES_A_FUNCTION = 16
_LONGEST_ANSWER = 200_000
_GUESS_TIMEOUT_S = 10  # a guess may ask for the 250th Fibonacci number


@dataclass(frozen=True)
class Outcome:
    """With no `problem`, the old code gave each input a real answer, and the same one twice."""

    inputs: list[JsonText] = field(default_factory=list)
    answers: list[JsonText] = field(default_factory=list)
    problem: str = ""

    def cases_file(self) -> str:
        return "".join(f'{{"id": "{GUESSED}{n}", "input": {text}}}\n' for n, text in enumerate(self.inputs, 1))


class Trial:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder.resolve()
        self._settings = settings
        self._top, self._place = locate(self._folder) if in_git(self._folder) else (self._folder, "")
        self.sandbox = open_sandbox(settings, hide=[self._top])

    @cached_property
    def _tree(self) -> Tree:
        """The folder as it stands, though it may have no commit or no repository yet."""
        origin = self._top
        if not in_git(self._folder):
            origin = self._settings.cache / "no-repository"
            origin.mkdir(parents=True, exist_ok=True)
            git("init", "--quiet", "--bare", "--template=", cwd=origin)
        mirror = Mirror.open(self._settings, str(origin))
        ignored = [".env", *(f"{name}/" for name in NEVER_LISTED)]
        if self._settings.home.resolve().is_relative_to(self._folder):
            ignored.append(f"/{escape(str(self._settings.home.resolve().relative_to(self._folder)))}")
        start = Tree(mirror.store, git("mktree", cwd=mirror.store).stdout.decode().strip())
        if in_git(self._folder):
            options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
            listed = names(git("ls-files", *options, cwd=self._folder, remote=True).stdout)
            ignored += [f"/{escape(path)}" for path in sorted(listed, key=len)[:2000]]
            with suppress(BadInput):  # nothing of it is committed
                start = replace(mirror.tree(mirror.resolve("HEAD"), self._place), lfs_origin=None)
        return start.capture(self._folder, ignored)

    def run(self, proposal: Proposal) -> Outcome:
        try:
            return self._confirmed(proposal, self._answered(proposal))
        except (Fault, CannotRun) as failure:
            return Outcome(problem=str(failure))

    def _oracle(self, proposal: Proposal, cases: str) -> Oracle:
        files = proposal.files | {CONFIG_NAME: proposal.config(), CASES: cases}
        tree = self._tree.with_files({path: text.encode() for path, text in files.items()})
        project, [task] = read_project(tree, CONFIG_NAME)
        return Oracle(project, task, tree, self.sandbox, self._settings)

    def _answered(self, proposal: Proposal) -> Outcome:
        """Each function is settled by the first batch that has real answers for it."""
        oracle = self._oracle(proposal, "")
        real: dict[str, dict[JsonText, JsonText]] = {}  # inputs by their answers, for each function
        tried: dict[JsonText, JsonText] = {}
        log = ""
        for batch in proposal.old.guesses():
            waiting = {dump_json(each, spaced=True): _function(each) for each in batch if _function(each) not in real}
            answers, log = _ask(oracle, proposal.old.kind, [text for text in waiting if text not in tried])
            tried |= answers
            for text, answer in answers.items():
                if _is_real(answer):
                    real.setdefault(waiting[text], {}).setdefault(answer, text)
            if answers and all(read_reply(answer).kind == "fault" for answer in answers.values()):
                break
        share = max(2, min(_CASES_A_FUNCTION, _MOST_CASES // max(len(real), 1)))
        kept = [pair for pairs in real.values() for pair in list(pairs.items())[:share]]
        if any(substance(read_reply(answer), scope_of([])) == "full" for answer, _ in kept):
            return Outcome([text for _, text in kept], [answer for answer, _ in kept])
        return Outcome(list(tried)[:1], problem=f"{_why_none(tried)}\n{shorten(log, 2000)}".strip())

    def _confirmed(self, proposal: Proposal, outcome: Outcome) -> Outcome:
        """As `likewise verify` will run them. Inputs whose answers vary are dropped, unless all do."""
        if outcome.problem:
            return outcome
        oracle = self._oracle(proposal, outcome.cases_file())
        evidence, baseline = oracle.examine(), oracle.baseline
        steady = [case_id for case_id in oracle.cases.inputs if case_id not in baseline.unstable]
        if baseline.faults or not steady:
            return replace(outcome, problem="\n".join([*evidence.reasons, evidence.log]).strip())
        return Outcome([oracle.cases.inputs[each] for each in steady], [baseline.answers[each] for each in steady])


def _ask(oracle: Oracle, kind: KindName, inputs: list[JsonText]) -> tuple[dict[JsonText, JsonText], str]:
    """The answers by input, and what the old side printed besides."""
    if not inputs:
        return {}, ""
    asked = {str(number): text for number, text in enumerate(inputs)}
    answers: dict[str, JsonText] = {}
    with oracle.harness("old", oracle.base) as harness:
        if kind in ("call", "command"):
            harness = replace(harness, timeout_s=_GUESS_TIMEOUT_S)
        # A server that does not start would be waited for once a case.
        first = {"0": asked["0"]} if kind == "http" else asked
        batch = harness.run(first, answers.__setitem__)
        if len(first) < len(asked) and "0" in answers and read_reply(answers["0"]).kind != "fault":
            batch = harness.run(dict(list(asked.items())[1:]), answers.__setitem__)
    answers |= batch.failed
    return {text: answers[case_id] for case_id, text in asked.items() if case_id in answers}, batch.log


def _function(given: Any) -> str:
    if isinstance(given, dict):
        return str(given.get("call", ""))
    return ""


def _is_real(answer: JsonText) -> bool:
    """An error on a guessed input says more about the guess than about the code, and a port would have to copy it."""
    reply = read_reply(answer)
    if substance(reply, scope_of([])) in ("fault", "error", "empty") or len(answer) > _LONGEST_ANSWER:
        return False
    if '"NaN"' in answer or "[object Object]" in answer:
        return False
    output: Any = reply.value
    if not isinstance(output, dict):
        return True
    if output.keys() == {"exit", "stdout", "files"}:
        return not output["exit"] and bool(output["stdout"] or output["files"])
    if "responses" in output and all(isinstance(each, dict) for each in output["responses"] or ()):
        return all(each.get("status", 0) < 500 for each in output["responses"])
    return "raised" not in output


def _why_none(tried: dict[JsonText, JsonText]) -> str:
    if not tried:
        return "No input could be guessed for the old code."
    [(answer, _)] = Counter(tried.values()).most_common(1)
    given = next(text for text in tried if tried[text] == answer)
    reply = read_reply(answer)
    if reply.kind == "fault":
        return f"The old code could not be run: {reply.value}"
    return (
        f"The old code ran, but had no real answer to any of {len(tried)} guessed inputs. "
        f"To {shorten(given, 300)} it said {shorten(answer, 600)}"
    )
