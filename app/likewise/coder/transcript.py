"""The messages that an agent loop sends: an opening prompt, then each step. A full window gets a new opening."""

from collections.abc import Callable, Sequence

from pydantic import Field

from likewise.base.errors import Fault
from likewise.base.text import clean, shorten
from likewise.coder import model_contexts
from likewise.coder.agent_context import AgentContext
from likewise.coder.model_calls import Turn
from likewise.coder.model_contexts import LoopOpening
from likewise.coder.prompting import PromptSection, assemble, notes, render
from likewise.coder.secrets import Vault
from likewise.coder.tool import Arguments, ToolRefused
from likewise.coder.window import LEAST_ROOM, Window, cut, fitting, shares
from likewise.llm import wire
from likewise.llm.chat import Exchange, ModelRequest, Overflow, Signature, Step, count_tokens
from likewise.spec.brief import Brief
from likewise.threads import events

_NOTES_SHARE = 0.15


class Recall(Arguments):
    """Read on in a text that was cut, where a pointer in it says."""

    result: str
    offset: int = Field(default=0, ge=0)


class Transcript:
    def __init__(
        self,
        ctx: AgentContext,
        brief: Brief,
        first: Step,
        vault: Vault,
        tools: list[Signature],
        sections: Callable[[], list[PromptSection]],
    ) -> None:
        self._ctx = ctx
        self._brief = brief
        self._first = first
        self._vault = vault
        self._tools = tools
        self._sections = sections
        self._notes = vault.mask(notes(ctx, brief, own=False))
        self._turns: list[tuple[Turn, str]] = []
        self._context: LoopOpening | None = None
        self._resize(ctx.settings.context_tokens)

    def resume(self, context: LoopOpening | None, epoch: int) -> None:
        if context and (context.role, context.round, context.stint) == (self._first.role, self._first.round, epoch):
            self._resize(min(context.window, self.window.size))
            self._context = None
            if context.window == self.window.size:
                self._context = context

    def append(self, turn: Turn, note: str) -> None:
        self._turns.append((turn, note))

    def request(self, epoch: int) -> ModelRequest:
        if self._context and self._fits(request := self._request(self._context)):
            return request
        context = self._open(epoch)
        self._store(context)
        return self._request(context)

    def shrink(self, refused: ModelRequest, overflow: Overflow) -> None:
        size = self.window.after_overflow(self._tokens(refused), overflow.window)
        if size is None:
            raise self._too_small(f"The provider finds even the smallest request too long: {overflow}")
        with self._ctx.db.transaction() as tx:
            message = f"The provider found the request too long, so the window shrinks to {size:,} tokens"
            events.record(tx, self._ctx.thread_id, "model.overflow", message, {"window": size})
        self._resize(size)
        self._context = None

    def recall(self, asked: Recall) -> str:
        texts = {
            f"{step}.{place}": result.text
            for step, (turn, _) in enumerate(self._turns, 1)
            for place, result in enumerate(turn.results, 1)
        }
        if asked.result not in texts:
            sections = self._all_sections(len(self._turns) + 1)
            texts = {section.name: section.text for section in sections} | {"notes": self._notes}
        if asked.result not in texts:
            raise ToolRefused(f"No text is called {asked.result!r}. Copy the name from the pointer.")
        rest = self._vault.scrub(texts[asked.result])[asked.offset :]
        length = fitting(rest, self.window.results - 100)
        if length < len(rest):
            return f"{rest[:length]}\n[go on with offset={asked.offset + length}]"
        return rest or "That is past the end."

    def _resize(self, size: int) -> None:
        # The same bytes for every task of a run, so that the provider can cache them.
        shown = cut(self._notes, int(size * _NOTES_SHARE), "notes")
        self._system = clean(self._vault.mask(render(self._first.role, goal=self._brief.goal, notes=shown)))
        fixed = self._tokens(ModelRequest(self._first, self._system, self._tools, "", [], 0))
        self.window = Window(size, self._ctx.settings.reply_tokens, fixed)

    def _open(self, epoch: int) -> LoopOpening:
        """Keep the last step whole if it fits: the model has not seen its results yet."""
        steps = len(self._turns)
        tries = [(max(steps, 1), share) for share in (1, 0.5)] + [(steps + 1, share) for share in (1, 0.5)]
        if self.window.room < LEAST_ROOM // 2:
            tries = []
        for first_step, share in tries:
            opening = assemble(self._all_sections(first_step), int(self.window.opening * share), self._vault.scrub)
            context = LoopOpening(
                role=self._first.role,
                round=self._first.round,
                stint=epoch,
                window=self.window.size,
                opening=clean(opening),
                first_step=first_step,
            )
            if self._fits(self._request(context)):
                return context
        raise self._too_small(f"A window of {self.window.size:,} tokens leaves no room beside instructions and tools")

    def _all_sections(self, first_step: int) -> list[PromptSection]:
        sections = self._sections()
        title = "Your earlier steps, whose results were taken out to make room"
        place = next((place for place, section in enumerate(sections) if section.name == "history"), len(sections))
        summaries = _step_summaries([turn for turn, _ in self._turns[: first_step - 1]])
        return [*sections[:place], PromptSection("steps", title, summaries), *sections[place:]]

    def _store(self, context: LoopOpening) -> None:
        step = len(self._turns) + 1
        data: dict[str, object] = {"role": context.role, "round": context.round, "step": step, "window": context.window}
        data |= {"prompt": context.opening, "first_step": context.first_step}
        if self._context is None:
            data |= {"system": self._system, "tools": [tool.name for tool in self._tools]}
        what = "prompt" if step == 1 else "context assembled anew"
        message = f"{context.role} step {step}: {what}"
        with self._ctx.db.transaction() as tx:
            model_contexts.put(tx, self._ctx.thread_id, context)
            events.record(tx, self._ctx.thread_id, "model.prompt", message, data)
        self._context = context

    def _request(self, context: LoopOpening) -> ModelRequest:
        shown = list(enumerate(self._turns, 1))[context.first_step - 1 :]
        exchanges = [self._exchange(step, turn, note) for step, (turn, note) in shown]
        step = self._first._replace(number=len(self._turns) + 1)
        return ModelRequest(step, self._system, self._tools, context.opening, exchanges, self.window.reply)

    def _exchange(self, step: int, turn: Turn, note: str) -> Exchange:
        if turn.reply.ended != "complete":
            return Exchange(
                turn.reply.model_copy(update={"text": shorten(turn.reply.text, 400), "calls": []}), [], note
            )
        given = shares([count_tokens(result.text) for result in turn.results], self.window.results)
        pairs = enumerate(zip(turn.results, given, strict=True), 1)
        return Exchange(
            turn.reply, [cut(result.text, share, f"{step}.{place}") for place, (result, share) in pairs], note
        )

    def _fits(self, request: ModelRequest) -> bool:
        return self._tokens(request) <= self.window.prompt

    def _tokens(self, request: ModelRequest) -> int:
        return wire.prompt_tokens(request, self._ctx.settings.model_output)

    def _too_small(self, what: str) -> Fault:
        cure = "Use a model with a larger window, set LIKEWISE_CONTEXT_TOKENS to it, and run `likewise retry`."
        return Fault("provider_refused", f"{what}. {cure}")


def _step_summaries(turns: Sequence[Turn]) -> str:
    lines = []
    for step, turn in enumerate(turns, 1):
        if turn.reply.text and turn.results:
            lines.append(f"{step}. You said: {shorten(' '.join(turn.reply.text.split()), 300)}")
        for place, (call, result) in enumerate(zip(turn.reply.calls, turn.results, strict=False), 1):
            gist = result.text.partition("\n")[0].partition("; the page")[0][:120]
            arguments = "" if call.tool == "read" else f" {call.arguments[:80]}"
            lines.append(f"{step}.{place} {call.tool}{arguments}: {gist}")
    return "\n".join(lines)
