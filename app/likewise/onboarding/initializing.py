"""`likewise init`: find the old code, try it, and write what `likewise verify` needs."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.settings import Settings
from likewise.onboarding.choosing import Named, candidates, is_sure, read_option
from likewise.onboarding.drafting import Drafter
from likewise.onboarding.finding.candidate import Candidate
from likewise.onboarding.proposal import CASES, Proposal, propose
from likewise.onboarding.samples import SUFFIXES, sample, sample_code
from likewise.onboarding.survey import Survey
from likewise.onboarding.trial import Outcome, Trial
from likewise.project.config import CONFIG_NAME
from likewise.project.sides import KindName


@dataclass(frozen=True)
class InitOptions:
    folder: Path
    source: str | None = None
    old: str | None = None
    new: str | None = None
    kind: KindName | None = None
    draft: bool = False

    def command_for(self, candidate: Candidate) -> str:
        words = ["likewise", "init", "--source", candidate.name, "--kind", candidate.kind]
        if self.folder != Path():
            words.insert(2, str(self.folder))
        if self.new:
            words += ["--new", self.new]
        return shlex.join(words)


@dataclass(frozen=True)
class Initialized:
    proposal: Proposal
    outcome: Outcome
    written: dict[str, bool]  # False for a file that was already there


def initialize(
    options: InitOptions, settings: Settings, say: Callable[[str], None], ask: Callable[[list[Candidate]], Candidate]
) -> Initialized:
    """The files are written even if the old side does not run, since they are what the user must then correct."""
    folder = options.folder
    if (folder / CONFIG_NAME).exists():
        raise BadInput(f"{folder / CONFIG_NAME} is already there, so nothing was written. Edit it, or remove it first.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        proposal, outcome = _tried(options, Survey(folder), settings, say, ask)
        # The config comes last, so that an attempt that failed halfway can be repeated.
        files = proposal.files | {CASES: outcome.cases_file(), CONFIG_NAME: proposal.config()}
        return Initialized(proposal, outcome, {name: _create(folder / name, text) for name, text in files.items()})
    except OSError as error:
        raise BadInput(
            f"Cannot use {error.filename}: {error.strerror}. Correct that, or give another folder."
        ) from None


def _tried(
    options: InitOptions,
    survey: Survey,
    settings: Settings,
    say: Callable[[str], None],
    ask: Callable[[list[Candidate]], Candidate],
) -> tuple[Proposal, Outcome]:
    old, new = (read_option(survey, f"--{side}", getattr(options, side), options.kind) for side in ("old", "new"))
    if options.source:
        old = replace(read_option(survey, "--source", options.source, options.kind), command=old.command)
    survey.leave_out_port(new.path or new.command, old.path)
    for line in survey.summary():
        say(line)
    trial = Trial(options.folder, settings)
    if options.draft:
        say("Asking the model for a draft.")
        return Drafter(survey, trial, new, options.kind).draft(settings, _hints(survey, old, options), _wish(options))
    found = candidates(survey, old, options.kind)
    if not found:
        proposal = _sample(survey, old, new, options.kind)
    else:
        proposal = propose(survey, found[0] if is_sure(found) else ask(found), new)
    say(f"The old side is {proposal.old.name} ({proposal.old.what}), of the kind `{proposal.old.kind}`. Trying it.")
    for step in proposal.setup:
        say(f"Setup: {step['run']}")
    return proposal, trial.run(proposal)


def _hints(survey: Survey, old: Named, options: InitOptions) -> list[Candidate]:
    try:
        return candidates(survey, old, options.kind)
    except BadInput:
        return []


def _wish(options: InitOptions) -> str:
    said = {"The old code": options.source or options.old, "The kind": options.kind}
    return "\n".join(f"{name}: {value}" for name, value in said.items() if value)


def _sample(survey: Survey, old: Named, new: Named, kind: KindName | None) -> Proposal:
    """Only where there is no code at all. Elsewhere a sample's pass would be taken for the user's own."""
    language = old.language or ("sql" if kind == "sql" else "python")
    has_code = any(old.language in ("", each.lower()) for each in survey.code.values())
    if has_code or language not in SUFFIXES or kind not in (None, "call", "sql") or new.path:
        wanted = " ".join(filter(None, [old.language, kind and f"`{kind}`"])) or "old"
        raise BadInput(
            f"No {wanted} code that Likewise can run was found in {survey.folder}. Name it with --source FILE, "
            'give its command with --kind command --old "COMMAND" (or http or page), or let a model look: --draft.'
        )
    candidate, files = sample(language)
    proposal = propose(survey, candidate, new)
    ported = new.language or ("sql" if language == "sql" else "python")
    if (ported == "sql") != (language == "sql"):
        raise BadInput("The SQL sample runs a query on both sides. Leave --new out, or name your own with --source.")
    if ported in SUFFIXES:
        files[proposal.port] = sample_code(ported)
    return replace(proposal, files=files)


def _create(path: Path, text: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
