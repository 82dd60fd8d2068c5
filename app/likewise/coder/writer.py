"""Write a task's code, with the built-in agent or with the project's own command."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import Field

from likewise.base.errors import ModelStuck
from likewise.coder import prompting
from likewise.coder.agent_context import AgentContext
from likewise.coder.commands import project_tools, run_coder
from likewise.coder.loop import Loop
from likewise.coder.prompting import PromptSection
from likewise.coder.reading import ask_old_tool, compare_tool
from likewise.coder.tool import Arguments, tool
from likewise.infra.git.tree import Tree
from likewise.spec.amending import answer_to
from likewise.spec.brief import Brief


@dataclass(frozen=True)
class Written:
    tree: Tree
    summary: str = ""
    question: str | None = None  # for a person, before the work can go on
    problem: str | None = None  # the attempt fails with this


class PlanArguments(Arguments):
    """Note your plan in a few lines. It stays in view when old steps are taken out."""

    text: str = Field(max_length=4000)


class Write(Arguments):
    """Create a file, or replace all of it."""

    path: str
    content: str


class Edit(Arguments):
    """Replace text that stands exactly once in a file."""

    path: str
    old: str = Field(min_length=1)
    new: str


class Delete(Arguments):
    """Remove a file."""

    path: str


class CheckArguments(Arguments):
    """Run the project's checks and the visible cases on your code, against the old code's answers."""


class FinishCode(Arguments):
    """Hand your code in for verification."""

    summary: str = Field(description="Your approach, and any input on which your code may differ from the old")


class AskPerson(Arguments):
    """Stop and ask a person what neither the code nor `ask_old` can tell you. It may take days, and your changes
    are not kept, so ask before you write.
    """

    question: str = Field(min_length=1, max_length=4000)


def write_code(ctx: AgentContext, brief: Brief, start: Tree, round: int, try_out: Callable[[Tree], str]) -> Written:
    if command := ctx.project.config.coder.command:
        tree, summary, problem = run_coder(ctx, brief, start, command)
        return Written(tree, summary, problem=problem)
    return _Agent(ctx, brief, start, round, try_out).run()


class _Agent:
    def __init__(
        self, ctx: AgentContext, brief: Brief, start: Tree, round: int, try_out: Callable[[Tree], str]
    ) -> None:
        self._ctx = ctx
        self._brief = brief
        self._try_out = try_out
        self._loop = Loop[Written](ctx, brief, "coder", round, start)
        self._files = self._loop.files
        self._plan = ""

    def run(self) -> Written:
        tools = [
            ask_old_tool(self._ctx, self._files),
            tool("plan", PlanArguments, self._note_plan, builds=True),
            tool("write", Write, self._write, builds=True),
            tool("edit", Edit, self._edit, builds=True),
            tool("delete", Delete, self._delete, builds=True),
            tool("check", CheckArguments, lambda _: self._try_out(self._files.tree())),
            compare_tool(self._ctx, self._files),
            tool("finish", FinishCode, self._finish, builds=True),
            tool("ask_person", AskPerson, self._ask_person, builds=True),
            *project_tools(self._ctx, self._brief, self._files),
        ]
        try:
            return self._loop.run(tools, self._sections)
        except ModelStuck as stuck:
            return Written(self._files.tree(), self._plan, problem=str(stuck))

    def _sections(self) -> list[PromptSection]:
        ctx, brief, config = self._ctx, self._brief, self._ctx.project.config
        own = list(dict.fromkeys([*self._files.changed, *brief.files]))
        landed = [path for done in brief.conclusions if done.direct for path in done.files]
        shown = [*own, *landed, *prompting.context_paths(brief, self._files)]
        rules = [rule.model_dump_json(exclude_defaults=True) for rule in config.rules_for(brief.task.name)]
        job = prompting.render("coder_job", checks=[check.run for check in config.checks], rules=rules, own=own)
        # A later attempt has its failure to go by.
        examples = [] if brief.files else [prompting.examples(ctx)]
        return [
            *prompting.background(ctx, brief, self._loop.old),
            *prompting.old_code(brief, self._loop.old),
            *prompting.related_files(brief, self._files, [config.verify.new], shown),
            *examples,
            PromptSection("job", "Your job", job),
            PromptSection("plan", "Your plan", self._plan),
            *prompting.setbacks(brief),
        ]

    def _note_plan(self, asked: PlanArguments) -> str:
        self._plan = asked.text
        return "Noted."

    def _write(self, asked: Write) -> str:
        self._files.write(asked.path, asked.content)
        return f"Wrote {asked.path}."

    def _edit(self, asked: Edit) -> str:
        self._files.edit(asked.path, asked.old, asked.new)
        return f"Edited {asked.path}."

    def _delete(self, asked: Delete) -> str:
        self._files.delete(asked.path)
        return f"Deleted {asked.path}."

    def _finish(self, asked: FinishCode) -> str:
        self._loop.outcome = Written(self._files.tree(), asked.summary)
        return "Handed in for verification."

    def _ask_person(self, asked: AskPerson) -> str:
        if answer := answer_to(asked.question, self._brief.answers):
            return f"{answer.by} has answered that: {answer.answer}"
        self._loop.outcome = Written(self._files.tree(), self._plan, question=asked.question)
        return "The question goes to a person."
