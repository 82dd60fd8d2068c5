"""`likewise init --draft`: a model proposes the old side and inputs. Only what the old code then answers is kept."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field, ValidationError

from likewise.base.errors import BadInput, ModelStuck
from likewise.base.globs import escape, matching
from likewise.base.json_text import NotJson, parse_json
from likewise.base.settings import Settings
from likewise.base.text import shorten
from likewise.coder.secrets import Vault
from likewise.coder.tool import Arguments, ToolRefused, by_name, run_call, tool
from likewise.llm.chat import Exchange, ModelRequest, Overflow, Step
from likewise.llm.endpoint import NO_MODEL
from likewise.llm.model import open_model
from likewise.onboarding.choosing import Named
from likewise.onboarding.finding.candidate import Candidate
from likewise.onboarding.proposal import Proposal, propose, toml
from likewise.onboarding.survey import Survey
from likewise.onboarding.trial import Outcome, Trial
from likewise.project.sides import KindName, SideTable

_MOST_STEPS = 12
_MOST_LISTED = 300
_READ_CHARACTERS = 12_000


class _Read(Arguments):
    """Read a file of the repository."""

    path: str
    start: int = Field(default=0, ge=0, description="The first character, for a long file")


class _SetupStep(Arguments):
    run: str
    cache_on: list[str] = Field(description="The manifests that it reads")
    keep: list[str] = Field(description="The folders that it makes, such as node_modules")


class _Finish(Arguments):
    """Hand in your proposal, and have it tried."""

    old: str = Field(description="A JSON object, as text")
    source: list[str] = Field(min_length=1, description="The files of the old code, the main one first")
    setup: list[_SetupStep] = []
    inputs: list[str] = Field(min_length=1, max_length=60, description="Each a JSON document, as text")


class Drafter:
    def __init__(self, survey: Survey, trial: Trial, new: Named, kind: KindName | None) -> None:
        self._survey = survey
        self._trial = trial
        self._new = new
        self._kind = kind
        self._vault = Vault(secrets.token_hex())
        self._accepted: tuple[Proposal, Outcome] | None = None
        self._last_problem = "It proposed nothing."

    def draft(self, settings: Settings, found: Sequence[Candidate], wish: str) -> tuple[Proposal, Outcome]:
        if not settings.has_model:
            raise BadInput(NO_MODEL)
        if not self._trial.sandbox.isolated and settings.sandbox != "off":
            raise BadInput(
                "--draft runs commands that a model wrote, and there is no sandbox here. Install bubblewrap, "
                "or set LIKEWISE_SANDBOX=off to run them unconfined."
            )
        model = open_model(settings)
        tools = by_name([tool("read", _Read, self._read), tool("finish", _Finish, self._finish)])
        system = Path(__file__).with_name("draft.md.txt").read_text(encoding="utf-8")
        signatures = [each.signature for each in tools.values()]
        opening = self._vault.scrub(self._opening(found, wish))
        exchanges: list[Exchange] = []
        for number in range(1, _MOST_STEPS + 1):
            step = Step("init", "planner", 1, number)
            try:
                reply = model.complete(
                    ModelRequest(step, system, signatures, opening, exchanges, settings.reply_tokens)
                )
            except Overflow:
                self._last_problem = "The conversation outgrew the model's context."
                break
            results = [self._vault.scrub(run_call(tools, call).text) for call in reply.calls]
            if self._accepted:
                return self._accepted
            exchanges = [*exchanges, Exchange(reply, results, "" if results else "Call `read` or `finish`.")]
        raise ModelStuck(
            f"The model drafted nothing that the old code runs, so nothing was written. {self._last_problem}\n"
            "Narrow it with --source or --kind, or go without --draft."
        )

    def _opening(self, found: Sequence[Candidate], wish: str) -> str:
        survey = self._survey
        others = [path for path in survey.files if path not in survey.code and path not in survey.left_out]
        listed = [*survey.code, *sorted(others, key=lambda path: path.count("/"))][:_MOST_LISTED]
        guesses = [f"{each.what}: old = {toml(each.side)}, setup = {toml(each.setup)}" for each in found[:8]]
        sections = {
            "What the user asked for": wish,
            "Files": "\n".join([*survey.summary(), *listed]),
            "README": shorten(survey.readme, 4000),
            "What the old side may be, judging by the files' text": "\n".join(guesses),
        }
        if found:
            sections[found[0].path] = survey.text(found[0].path)[:_READ_CHARACTERS]
        return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)

    def _read(self, asked: _Read) -> str:
        path = asked.path.removeprefix("./")
        if path not in self._survey.files or Path(path).name.startswith(".env"):
            raise ToolRefused(f"{path} is no file of the repository that you may read.")
        # Masked whole, since a page's edge could cut a secret from the name that gives it away.
        text = self._vault.scrub(self._survey.text(path))
        end = asked.start + _READ_CHARACTERS
        return text[asked.start : end] + f"\n[Goes on at character {end}.]" * (len(text) > end)

    def _finish(self, asked: _Finish) -> str:
        try:
            proposal = self._proposal(asked)
            outcome = self._trial.run(proposal)
        except (BadInput, NotJson, ValidationError) as error:
            outcome = Outcome(problem=str(error))
        if outcome.problem:
            self._last_problem = shorten(outcome.problem, 3000)
            raise ToolRefused(self._last_problem)
        self._accepted = proposal, outcome
        return "Accepted."

    def _proposal(self, asked: _Finish) -> Proposal:
        side = SideTable.model_validate(parse_json(asked.old))
        if self._kind not in (None, side.kind):
            raise BadInput(f"The user asked for the kind `{self._kind}`.")
        source = [path for pattern in asked.source for path in self._matching(pattern)]
        if side.kind in ("call", "sql") and side.target.partition(":")[0] not in source:
            raise BadInput("`source` must have the file that `old` names.")
        inputs = [parse_json(text) for text in asked.inputs]
        table = side.model_dump(exclude_defaults=True)
        member = side.target.partition(":")[2].strip("*") if side.kind in ("call", "sql") else ""
        old = Candidate(side.kind, source[0], "a model's draft", 1, table, source, lambda: [inputs], member=member)
        return propose(self._survey, replace(old, setup=[step.model_dump() for step in asked.setup]), self._new)

    def _matching(self, pattern: str) -> list[str]:
        files = self._survey.files
        paths = matching([f"/{escape(pattern)}" if pattern in files else pattern], files)
        if not paths:
            raise BadInput(f"`source` has {pattern}, which matches no file.")
        return paths
