"""Have the model derive a spec from the old code, or amend the one there is."""

from pydantic import Field

from likewise.coder import prompting
from likewise.coder.agent_context import AgentContext
from likewise.coder.drafting import DraftChange, TryDrafts, drafted
from likewise.coder.loop import Loop
from likewise.coder.prompting import PromptSection
from likewise.coder.reading import ask_old_tool
from likewise.coder.secrets import PLACEHOLDER
from likewise.coder.tool import Arguments, ToolRefused, tool
from likewise.spec.amending import amend, bugs_to_fix, open_questions, respecting, with_options
from likewise.spec.brief import Brief
from likewise.spec.claims import Citation, Claim, ClaimKind, Question, Spec

_FEW_PLACES = 5


class Quote(Arguments):
    path: str
    quote: str = Field(description="Code copied exactly, without line numbers")

    def citation(self) -> Citation:
        # A spec is stored, shown and landed, so a quote keeps only its longest part with no secret in it.
        return Citation(path=self.path.removeprefix("./"), quote=max(PLACEHOLDER.split(self.quote), key=len))


class _ClaimArguments(Arguments):
    id: str = Field(min_length=1, max_length=100, description="Short and lasting, such as late-fee-cap")
    kind: ClaimKind = "logic"
    text: str = Field(min_length=1)
    given: str = ""
    when: str = ""
    then: str = ""
    citations: list[Quote] = []
    kept_bug: bool = False


class _QuestionArguments(Arguments):
    id: str = Field(min_length=1, max_length=100)
    text: str = Field(min_length=1)
    options: list[str] = []
    suspected_bug: bool = False
    citations: list[Quote] = []


class Record(Arguments):
    """Add claims and questions to the spec. One with an id that is in use replaces the earlier one."""

    claims: list[_ClaimArguments] = []
    questions: list[_QuestionArguments] = []
    drop: list[str] = Field(default=[], description="Ids of claims, questions or drafts to remove")


class FinishSpec(Record):
    """Hand in the spec that you have recorded. It can go in the same reply as `record`."""

    summary: str = Field(description="What the old code does, in a few sentences")


def build_spec(ctx: AgentContext, brief: Brief, round: int, try_drafts: TryDrafts | None = None) -> Spec:
    """Amends `brief.spec`, if there is one. With `try_drafts`, the model may draft changes. Raises ModelStuck."""
    return _Specifier(ctx, brief, round, try_drafts).run()


class _Specifier:
    def __init__(self, ctx: AgentContext, brief: Brief, round: int, try_drafts: TryDrafts | None) -> None:
        self._ctx = ctx
        self._brief = brief
        self._loop = Loop[Spec](ctx, brief, "spec", round)
        self._try_drafts = try_drafts
        in_force = {change.name for change in brief.changes}
        self._approved = [draft.name for draft in brief.spec.drafts if draft.name in in_force]
        drafts = [draft for draft in brief.spec.drafts if draft.name not in in_force]
        earlier = Spec(summary=brief.spec.summary, claims=brief.spec.claims, drafts=drafts)
        self._spec = respecting(earlier, brief.rulings)
        self._reminded = False
        self._written: set[str] = set()
        self._sent_back = False

    def run(self) -> Spec:
        tools = [
            ask_old_tool(self._ctx, self._loop.old),
            tool("record", Record, self._record, builds=True),
            # `finish` takes all that `record` does, but its schema is not sent a second time.
            tool("finish", FinishSpec, self._finish, builds=True, unlisted=Record.model_fields),
        ]
        if self._try_drafts:
            tools.append(tool("draft_change", DraftChange, self._draft, builds=True))
        return self._loop.run(tools, self._sections)

    def _sections(self) -> list[PromptSection]:
        ctx, brief, old = self._ctx, self._brief, self._loop.old
        recorded = [f"- [{claim.id}] {claim.text}" for claim in self._spec.claims if claim.id in self._written]
        recorded += [f"- Question [{question.id}]: {question.text}" for question in self._spec.questions]
        recorded += [f"- Drafted change [{draft.name}]: {draft.why}" for draft in self._spec.drafts]
        job = prompting.render(
            "spec_job", amending=brief.spec_version > 0, approved=self._approved, may_draft=bool(self._try_drafts)
        )
        return [
            *prompting.background(ctx, brief, old),
            *prompting.old_code(brief, old),
            *self._files_beside_the_source(),
            prompting.examples(ctx),
            PromptSection("job", "Your job", job),
            PromptSection("recorded", "What you have recorded so far", "\n".join(recorded)),
            *prompting.setbacks(brief),
        ]

    def _files_beside_the_source(self) -> list[PromptSection]:
        """A spec is about the old side, and an amendment has the spec to tell it how that side is called."""
        brief, old, verify = self._brief, self._loop.old, self._ctx.project.config.verify
        new_harness = prompting.named_by(brief, verify.new)
        context = [path for path in prompting.context_paths(brief, old) if path not in new_harness]
        commands = [] if brief.spec.claims else [verify.old]
        return prompting.related_files(brief, old, commands, context)

    def _record(self, asked: Record) -> str:
        claims = [
            Claim(**one.model_dump() | {"citations": [q.citation() for q in one.citations]}) for one in asked.claims
        ]
        questions = [
            with_options(Question(**one.model_dump() | {"citations": [quote.citation() for quote in one.citations]}))
            for one in asked.questions
        ]
        self._written.update(claim.id for claim in claims)
        questions, settled = open_questions(questions, self._brief.answers)
        self._spec, overruled = amend(self._spec, claims, questions, asked.drop, self._brief.rulings)
        return "\n".join(
            [
                f"Claims: {len(self._spec.claims)}. Questions: {len(self._spec.questions)}.",
                *(f"Already answered, so not asked again: {one.question} Answer: {one.answer}" for one in settled),
                *(f"A person has ruled on claim {name}, and that stands. Ask if you doubt it." for name in overruled),
                *self._bad_quotes(claims),
            ]
        )

    def _draft(self, asked: DraftChange) -> str:
        assert self._try_drafts
        drafts, said = drafted(asked, self._brief, self._loop.old, self._spec.drafts, self._try_drafts)
        self._spec = self._spec.model_copy(update={"drafts": drafts})
        return said

    def _require_fix(self) -> None:
        """Once. A fix that is only claimed would be checked by nothing."""
        bugs = bugs_to_fix(self._brief.spec.questions, self._brief.answers)
        if bugs and self._try_drafts and not (self._spec.drafts or self._reminded) and self._loop.may_send_back():
            self._reminded = True
            raise ToolRefused(f"A person said to fix this, so use `draft_change` and finish again: {bugs[0].text}")

    def _finish(self, asked: FinishSpec) -> str:
        said = self._record(asked)
        if not self._spec.claims:
            raise ToolRefused("The spec has no claim. Use `record` to say what the old code does, with quotes.")
        self._require_fix()
        problems = self._bad_quotes([claim for claim in self._spec.claims if claim.id in self._written])
        if problems and not self._sent_back:
            self._sent_back = True
            raise ToolRefused("\n".join(["All is recorded. Record only these claims again, and finish.", *problems]))
        self._loop.outcome = self._spec.model_copy(update={"summary": asked.summary or self._spec.summary})
        return said

    def _bad_quotes(self, claims: list[Claim]) -> list[str]:
        """A quote of a real comment is not sent back for repair: its claim stays inferred, for a person to settle."""
        squeezed = {path: self._squeezed(path) for path in {one.path for claim in claims for one in claim.citations}}

        def stands(citation: Citation) -> bool:
            return 0 < squeezed[citation.path].count("".join(citation.quote.split())) <= _FEW_PLACES

        doubtful = [claim for claim in claims if not all(map(stands, claim.citations))]
        return [
            f"Claim {claim.id}: {citation.quote[:80]!r} is not in {citation.path}, or is too common there. "
            "Copy whole lines exactly."
            for claim in self._ctx.ground(Spec(claims=doubtful), self._ctx.base).claims
            for citation in claim.citations
            if citation.first is None and not stands(citation)
        ]

    def _squeezed(self, path: str) -> str:
        try:
            return "".join(self._loop.old.text(path).split())
        except ToolRefused:
            return ""
