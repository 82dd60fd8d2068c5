"""Have the model read a verified patch against its spec. It can hold work back, and can never pass it."""

from typing import Literal

from likewise.base.errors import ModelStuck
from likewise.base.rewriting import plain_text
from likewise.base.values import Tier, highest
from likewise.coder import prompting
from likewise.coder.agent_context import AgentContext
from likewise.coder.loop import Loop
from likewise.coder.prompting import PromptSection
from likewise.coder.reading import DIFFER, ask_old_tool, compare_tool
from likewise.coder.specifier import Quote
from likewise.coder.tool import Arguments, ToolRefused, tool
from likewise.compare.evidence import Evidence
from likewise.infra.git.tree import PatchConflict, Tree
from likewise.runs import attempts
from likewise.spec.brief import Brief, Judgement
from likewise.spec.claims import Citation, Claim, Spec

_KINDS = "`empty` and `both_error` cases agree, but on an empty result or on a refusal, so they show less."


class FinishJudgement(Arguments):
    """Give your finding."""

    finding: Literal["no_objection", "veto", "spec_wrong"]
    reason: str = ""
    citation: Quote | None = None
    tier: Tier = "low"


def judge(
    ctx: AgentContext, brief: Brief, patch: bytes, evidence: Evidence, round: int, candidate: Tree | None = None
) -> Judgement:
    """`candidate` is the tree with the patch, which is not the base commit once other tasks have landed."""
    patched = candidate or _patched(ctx.base, patch)
    loop = Loop[Judgement](ctx, brief, "judge", round, patched)
    verify = ctx.project.config.verify

    def finish(asked: FinishJudgement) -> str:
        if asked.finding == "no_objection" and verify.may_experiment and loop.may_send_back():
            _require_comparison(*loop.results_of("compare"))
        trees = [ctx.base] if asked.finding == "spec_wrong" else [patched, ctx.base]
        citation = None
        if asked.citation:
            cited = asked.citation.citation()
            if loop.files.has(cited.path) or loop.old.has(cited.path):
                citation = _grounded(ctx, cited, trees)
        loop.outcome = _judgement(asked, citation)
        return f"Finding: {loop.outcome.finding}, tier {loop.outcome.tier}."

    def sections() -> list[PromptSection]:
        return [
            *prompting.background(ctx, brief, loop.old),
            *prompting.old_code(brief, loop.old),
            *prompting.related_files(brief, loop.old, [verify.new, verify.old]),
            prompting.examples(ctx),
            PromptSection("patch", "The patch", plain_text(patch, ctx.project.config.encoding)),
            PromptSection("summary", "What the coder says of it, unchecked", _summary(ctx, brief), "background"),
            PromptSection("evidence", "What verification found", _findings(evidence)),
        ]

    try:
        tools = [ask_old_tool(ctx, loop.old), compare_tool(ctx, loop.files)]
        return loop.run([*tools, tool("finish", FinishJudgement, finish, builds=True)], sections)
    except ModelStuck as stuck:
        return Judgement(reason=f"The patch was not judged. {stuck}", tier="medium")


def _require_comparison(seen: list[str], unseen: list[str]) -> None:
    if not seen and not unseen:
        raise ToolRefused("Try inputs first: `compare` the ones most likely to show a difference, and then finish.")
    if any(DIFFER in result for result in unseen):
        raise ToolRefused("`compare` found a difference. Weigh it, and then finish.")


def _summary(ctx: AgentContext, brief: Brief) -> str:
    with ctx.db.read() as tx:
        attempt = attempts.find(tx, ctx.thread_id, brief.attempt)
    return attempt.summary if attempt else ""


def _patched(base: Tree, patch: bytes) -> Tree:
    try:
        return base.apply(patch)
    except PatchConflict:
        return base


def _grounded(ctx: AgentContext, citation: Citation, trees: list[Tree]) -> Citation | None:
    spec = Spec(claims=[Claim(id="finding", text="", citations=[citation])])
    placed = (ctx.ground(spec, tree).claims[0].citations[0] for tree in trees)
    return next((one for one in placed if one.first is not None), None)


def _judgement(asked: FinishJudgement, citation: Citation | None) -> Judgement:
    if asked.finding != "no_objection" and citation is None:
        reason = f"The judge objected, but quoted no code that could be found: {asked.reason}"
        return Judgement(reason=reason, tier=highest(asked.tier, "medium"))
    return Judgement(finding=asked.finding, reason=asked.reason, citation=citation, tier=asked.tier)


def _findings(evidence: Evidence) -> str:
    # A judge's reason goes to the coder, so the judge sees no case that could be held out.
    counts = ", ".join(f"{kind} {count}" for kind, count in evidence.counts.model_dump().items() if count)
    checks = [f"Check `{check.run}`: {'passed' if check.passed else 'failed'}" for check in evidence.checks]
    return "\n".join([f"Verdict: {evidence.verdict}. Cases: {counts}. {_KINDS}", *evidence.reasons, *checks])
