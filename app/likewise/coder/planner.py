"""Have the model split one large source into tasks. The caller checks the plan, and a person reviews it."""

from fnmatch import fnmatchcase

from pydantic import Field

from likewise.base.rewriting import plain_text, split_lines
from likewise.base.text import shorten
from likewise.coder import prompting
from likewise.coder.agent_context import AgentContext
from likewise.coder.loop import Loop
from likewise.coder.prompting import PromptSection
from likewise.coder.tool import Arguments, tool
from likewise.project.plan import Span, TaskPlan
from likewise.spec.brief import Brief


class _Lines(Arguments):
    path: str
    first: int
    last: int


class _Task(Arguments):
    name: str = Field(description="Short, such as late-fees")
    goal: str = Field(description="The behaviour that it moves, as a user would put it")
    lines: list[_Lines] = Field(min_length=1)
    case_ids: list[str] = Field(description="Ids, or patterns such as fee-*")
    write: list[str] = Field(min_length=1, description="Its target files")
    after: list[str] = Field(default=[], description="Names of the tasks that it builds on")
    reads_state: list[str] = []
    writes_state: list[str] = []


class FinishPlan(Arguments):
    """Hand in the whole plan."""

    tasks: list[_Task] = Field(min_length=1)


def split_source(
    ctx: AgentContext, brief: Brief, case_ids: list[str], problems: list[str], round: int
) -> list[TaskPlan]:
    """`brief.task` is the whole, and `problems` is what was wrong with the last round's plan. Raises ModelStuck."""
    loop = Loop[list[TaskPlan]](ctx, brief, "planner", round)
    verify = ctx.project.config.verify

    def finish(asked: FinishPlan) -> str:
        loop.outcome = [_task(brief.task, task, case_ids) for task in asked.tasks]
        return f"Tasks: {len(loop.outcome)}."

    def sections() -> list[PromptSection]:
        context = prompting.context_paths(brief, loop.old)
        return [
            *prompting.background(ctx, brief, loop.old),
            *prompting.old_code(brief, loop.old),
            *prompting.related_files(brief, loop.old, [verify.old, verify.new], context),
            prompting.examples(ctx),
            PromptSection("cases", f"All {len(case_ids)} cases", _cases(ctx, brief.task)),
            PromptSection("plan", "Your last plan", loop.last_finish(round - 1)),
            *prompting.setbacks(brief),
            PromptSection(
                "problems",
                "What checks and people have said of your plans",
                "\n".join(f"- {problem}" for problem in problems),
            ),
        ]

    return loop.run([tool("finish", FinishPlan, finish, builds=True)], sections)


def _cases(ctx: AgentContext, whole: TaskPlan) -> str:
    """The planner writes no code and must place every case, so it alone sees the held-out inputs."""
    lines = split_lines(plain_text(ctx.base.read(whole.cases)))
    return "\n".join(shorten(line, 400) for line in lines if line.strip())


def _task(whole: TaskPlan, task: _Task, case_ids: list[str]) -> TaskPlan:
    known = set(case_ids)
    # An id that matches nothing is passed on as it is, for the plan's check to name.
    chosen = [
        [name] if name in known else [case for case in case_ids if fnmatchcase(case, name)] or [name]
        for name in task.case_ids
    ]
    lines = [Span(path=span.path.removeprefix("./"), first=span.first, last=span.last) for span in task.lines]
    own = task.model_dump() | {
        "lines": lines,
        "case_ids": list(dict.fromkeys(case for some in chosen for case in some)),
    }
    return whole.model_copy(update=own)
