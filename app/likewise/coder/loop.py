"""The bounded reason-and-act loop that every role runs.

Each reply and each tool result is stored before it is used. Run again, a loop walks through its stored steps,
which costs nothing, and asks the model only for those that are missing.
"""

import math
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from likewise.base.errors import ModelStuck, Suspend
from likewise.base.text import clean, shorten
from likewise.coder import model_calls, model_contexts
from likewise.coder.agent_context import AgentContext
from likewise.coder.files import Files
from likewise.coder.meter import buy_reply
from likewise.coder.model_calls import Turn
from likewise.coder.prompting import PromptSection
from likewise.coder.reading import reading_tools
from likewise.coder.secrets import Vault
from likewise.coder.stuck_loops import Progress
from likewise.coder.tool import Tool, by_name, run_call, tool
from likewise.coder.transcript import Recall, Transcript
from likewise.infra.git.tree import Tree
from likewise.llm.chat import Overflow, Role, Step, ToolCall, ToolResult, count_tokens
from likewise.spec.brief import Brief
from likewise.threads import events

MAX_CALLS = 50  # in one reply
MAX_RESULT_CHARS = 400_000

Outcome = TypeVar("Outcome")


class Loop(Generic[Outcome]):
    """A role gives it tools, one of which sets `outcome`. `files` starts as `tree`; `old` is the base commit."""

    def __init__(self, ctx: AgentContext, brief: Brief, role: Role, round: int, tree: Tree | None = None) -> None:
        self._ctx = ctx
        self._brief = brief
        self._first = Step(brief.task.name, role, round, 1)
        self._vault = Vault(ctx.run_id)
        self.old = Files(ctx.base, ctx.project, brief.task, self._vault)
        self.files = Files(tree, ctx.project, brief.task, self._vault) if tree else self.old
        self.mask = self._vault.mask
        self.outcome: Outcome | None = None
        self._turns: list[Turn] = []  # the last is being acted on
        self._place = 0  # of the call that is being run

    def run(self, own_tools: Sequence[Tool], sections: Callable[[], list[PromptSection]]) -> Outcome:
        """Raises ModelStuck, and whatever `buy_reply` does."""
        ctx = self._ctx
        shared = [
            *reading_tools(self.files, self.old, lambda: transcript.window.results),
            tool("recall", Recall, lambda asked: transcript.recall(asked)),
        ]
        tools = by_name([*shared, *own_tools])
        signatures = [one.signature for one in tools.values()]
        transcript: Transcript = Transcript(ctx, self._brief, self._first, self._vault, signatures, sections)
        limit = ctx.project.config.limits.steps + self._reading_steps(transcript.window.results)
        with ctx.db.read() as tx:
            stored = model_calls.turns(tx, ctx.thread_id, self._first.role, self._first.round)
            epoch = model_contexts.epoch(tx, ctx.thread_id)
            transcript.resume(model_contexts.find(tx, ctx.thread_id), epoch)
        progress: dict[int, Progress] = {}
        number = 0
        while True:
            number += 1
            if number <= len(stored):
                turn = stored[number - 1]
            elif epoch in progress and (why := progress[epoch].stuck()):
                raise ModelStuck(f"The {self._first.role} model {why}.")
            else:
                turn = self._ask(transcript, epoch)
            self._turns.append(turn)
            self._act(self._first._replace(number=number), turn, tools)
            if self.outcome is not None:
                return self.outcome
            watched = progress.setdefault(turn.epoch, Progress(limit))
            watched.see(turn.reply, turn.results)
            transcript.append(turn, watched.note())

    def last_finish(self, round: int) -> str:
        """The arguments with which this role ended an earlier round."""
        with self._ctx.db.read() as tx:
            turns = model_calls.turns(tx, self._ctx.thread_id, self._first.role, round)
        return "".join([call.arguments for turn in turns for call in turn.reply.calls if call.tool == "finish"][-1:])

    def results_of(self, tool_name: str) -> tuple[list[str], list[str]]:
        """What a tool has given: in earlier replies, and earlier in this one, which the model has not seen yet."""

        def given(turn: Turn, calls: int | None = None) -> list[str]:
            pairs = zip(turn.reply.calls[:calls], turn.results, strict=False)
            return [result.text for call, result in pairs if call.tool == tool_name and result.status == "ok"]

        seen = [text for turn in self._turns[:-1] for text in given(turn)]
        return seen, given(self._turns[-1], self._place - 1)

    def may_send_back(self) -> bool:
        """False for a call that was accepted when it was stored, and for the last reply that a replay file has."""
        stored = self._turns[-1].results[self._place - 1 : self._place]
        if stored:
            return stored[0].status != "ok"
        return self._ctx.model.can_answer(self._first._replace(number=len(self._turns) + 1))

    def _reading_steps(self, page_tokens: int) -> int:
        """Two extra steps for each page of source. Masking the source here also teaches the vault its secrets."""
        sources = [path for path in self._brief.task.source if self.old.has(path)]
        tokens = sum(count_tokens(self._vault.mask(text)) for _, text in self.old.unmasked_texts(sources))
        return 2 * math.floor(1.3 * tokens / max(page_tokens, 1000))

    def _ask(self, transcript: Transcript, epoch: int) -> Turn:
        if self._ctx.draining.is_set():
            raise Suspend(0)  # another worker goes on from the stored steps, and no call is cut off midway
        while True:
            request = transcript.request(epoch)
            try:
                return buy_reply(self._ctx, request, epoch)
            except Overflow as overflow:
                transcript.shrink(request, overflow)

    def _act(self, step: Step, turn: Turn, tools: dict[str, Tool]) -> None:
        """Run the reply's calls until one ends the loop, adding the results that `turn` lacks."""
        if turn.reply.ended != "complete":
            return
        for place, call in enumerate(turn.reply.calls, 1):
            self._place = place
            skipped = _skipped(call, turn.results[: place - 1])
            if place > len(turn.results):
                result = skipped or run_call(tools, call)
                text = clean(self._vault.scrub(shorten(result.text, MAX_RESULT_CHARS)))
                turn.results.append(ToolResult(text=text, status=result.status))
                self._store(step, place, call, turn.results[-1])
            elif not skipped and call.tool in tools and tools[call.tool].builds:
                again = run_call(tools, call)
                if again.status != turn.results[place - 1].status:  # the model must not believe in work that is gone
                    turn.results[place - 1] = again
            if self.outcome is not None:
                return

    def _store(self, step: Step, place: int, call: ToolCall, result: ToolResult) -> None:
        data = {"role": step.role, "round": step.round, "step": step.number, "place": place, "tool": call.tool}
        gist = result.text.partition("\n")[0][:200]
        with self._ctx.db.transaction() as tx:
            model_calls.add_result(tx, self._ctx.thread_id, step, place, result)
            events.record(tx, self._ctx.thread_id, "tool.result", f"{call.tool}: {gist}", data | result.model_dump())
            if self.outcome is not None:
                model_contexts.drop(tx, self._ctx.thread_id)


def _skipped(call: ToolCall, earlier: list[ToolResult]) -> ToolResult | None:
    if len(earlier) >= MAX_CALLS:
        return ToolResult(text=f"Not run: a reply may hold {MAX_CALLS} calls.", status="failed")
    if call.tool == "finish" and any(result.status != "ok" for result in earlier):
        return ToolResult(text="Not finished, since a call before it failed. Deal with that first.", status="failed")
    return None
