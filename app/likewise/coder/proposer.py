"""Have the model propose inputs that would notice the faults which the cases miss. The old code answers them."""

from pydantic import Field

from likewise.base.errors import ModelStuck
from likewise.base.values import JsonText
from likewise.coder import prompting
from likewise.coder.agent_context import AgentContext
from likewise.coder.loop import Loop
from likewise.coder.prompting import PromptSection
from likewise.coder.reading import InputText, ask_old_tool, valid_inputs
from likewise.coder.tool import Arguments, tool
from likewise.compare.evidence import Mutant
from likewise.spec.brief import Brief

MAX_PROPOSED = 200


class FinishProposal(Arguments):
    """Hand in your inputs."""

    inputs: list[InputText] = Field(max_length=MAX_PROPOSED, description="Each a JSON document, as text")


def propose_inputs(ctx: AgentContext, brief: Brief, survivors: list[Mutant], round: int) -> list[JsonText]:
    """Empty if the model is stuck: the survivors then stay in the evidence, and raise the tier."""
    loop = Loop[list[JsonText]](ctx, brief, "proposer", round)

    def finish(asked: FinishProposal) -> str:
        loop.outcome = list(dict.fromkeys(valid_inputs(loop.old, asked.inputs)))
        return f"Inputs taken: {len(loop.outcome)}."

    def sections() -> list[PromptSection]:
        return [
            *prompting.background(ctx, brief, loop.old),
            *prompting.old_code(brief, loop.old),
            *prompting.related_files(brief, loop.old, [ctx.project.config.verify.old]),
            prompting.examples(ctx),
            PromptSection("faults", "The faults that no case notices", "\n".join(map(describe, survivors))),
        ]

    def describe(mutant: Mutant) -> str:
        # A mutated string may be a secret, which only its line gives away.
        if mutant.before not in loop.mask(mutant.code) and mutant.before in mutant.code:
            return f"- {mutant.path}:{mutant.line}: a secret is changed"
        return f"- {mutant.path}:{mutant.line}: `{mutant.before}` becomes `{mutant.after}` in: {mutant.code.strip()}"

    try:
        return loop.run([ask_old_tool(ctx, loop.old), tool("finish", FinishProposal, finish, builds=True)], sections)
    except ModelStuck:
        return []
