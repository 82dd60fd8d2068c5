"""Have the model propose inputs that would notice the faults which the cases miss. The old code answers them."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import Field

from likewise.base.errors import Fault, ModelStuck
from likewise.base.values import JsonText
from likewise.coder import prompting
from likewise.coder.agent_context import AgentContext
from likewise.coder.loop import Loop
from likewise.coder.prompting import PromptSection
from likewise.coder.reading import InputText, ask_old_tool, valid_inputs
from likewise.coder.tool import Arguments, tool
from likewise.compare.evidence import Mutant
from likewise.infra.git.tree import Tree
from likewise.spec.brief import Brief

MAX_PROPOSED = 200
# The conversation about attempt N is round PORT_ROUNDS + N, apart from those about the spec. Replay files hold this.
PORT_ROUNDS = 1000


class FinishProposal(Arguments):
    """Hand in your inputs."""

    inputs: list[InputText] = Field(max_length=MAX_PROPOSED, description="Each a JSON document, as text")


def propose_inputs(ctx: AgentContext, brief: Brief, survivors: list[Mutant], round: int) -> list[JsonText]:
    """Inputs for faults in the old code."""
    loop = Loop[list[JsonText]](ctx, brief, "proposer", round)

    def sections() -> list[PromptSection]:
        return [
            *prompting.background(ctx, brief, loop.old),
            *prompting.old_code(brief, loop.old),
            *prompting.related_files(brief, loop.old, [ctx.project.config.verify.old]),
            prompting.examples(ctx),
            PromptSection("faults", "The faults that no case notices", _listed(loop, survivors)),
        ]

    return _run(ctx, loop, sections)


def propose_for_port(
    ctx: AgentContext, brief: Brief, candidate: Tree, unexercised: list[Mutant], attempt: int
) -> list[JsonText]:
    """Inputs for faults in the new code. A replay file need not hold this conversation."""
    loop = Loop[list[JsonText]](ctx, brief, "proposer", PORT_ROUNDS + attempt, candidate)
    paths = list(dict.fromkeys(mutant.path for mutant in unexercised))

    def sections() -> list[PromptSection]:
        new_code = prompting.related_files(brief, loop.files, [], paths)
        return [
            *prompting.background(ctx, brief, loop.old),
            *prompting.old_code(brief, loop.old),
            *(
                replace(file, name=f"new:{file.name}", title=f"New code: {file.name}")
                for file in new_code
                if file.name in paths
            ),
            *prompting.related_files(brief, loop.old, [ctx.project.config.verify.old]),
            prompting.examples(ctx),
            PromptSection("faults", "The faults that no input notices", _listed(loop, unexercised)),
            PromptSection("job", "Your job", prompting.render("proposer_port")),
        ]

    try:
        return _run(ctx, loop, sections)
    except Fault as fault:
        if fault.cause != "replay_missing":
            raise
        return []


def _run(ctx: AgentContext, loop: Loop[list[JsonText]], sections: Callable[[], list[PromptSection]]) -> list[JsonText]:
    """Empty if the model is stuck: the faults then stay unnoticed in the evidence, for people to see."""

    def finish(asked: FinishProposal) -> str:
        loop.outcome = list(dict.fromkeys(valid_inputs(loop.old, asked.inputs)))
        return f"Inputs taken: {len(loop.outcome)}."

    try:
        return loop.run([ask_old_tool(ctx, loop.old), tool("finish", FinishProposal, finish, builds=True)], sections)
    except ModelStuck:
        return []


def _listed(loop: Loop[list[JsonText]], mutants: list[Mutant]) -> str:
    lines = []
    for mutant in mutants:
        change = f"`{mutant.before}` becomes `{mutant.after}` in: {mutant.code.strip()}"
        # A mutated string may be a secret, which only its line gives away.
        if mutant.before not in loop.mask(mutant.code) and mutant.before in mutant.code:
            change = "a secret is changed"
        lines.append(f"- {mutant.path}:{mutant.line}: {change}")
    return "\n".join(lines)
