"""One model call: reserved against the budgets before it is made, and stored before it is used."""

import random

from likewise.base.errors import BadInput, Fault, Suspend
from likewise.base.fault_points import fault_point
from likewise.coder import budgets, model_calls
from likewise.coder.agent_context import AgentContext
from likewise.coder.model_calls import Turn
from likewise.llm import wire
from likewise.llm.budget import Amount, Price, parse_prices
from likewise.llm.chat import ModelReply, ModelRequest, Overflow, ReplyLost, Usage
from likewise.llm.model import no_price
from likewise.threads import events


def buy_reply(ctx: AgentContext, request: ModelRequest, epoch: int) -> Turn:
    """Raises Fault, Overflow, BudgetReached, or Suspend while other calls hold what is left of the run's budget."""
    name = ctx.model.name(request.step.role)
    price = _price(ctx, name)
    prompt = wire.most_prompt_tokens(request, ctx.settings.model_output)
    most = _most(Usage(input_tokens=prompt, output_tokens=request.reply_tokens), price)
    with ctx.db.transaction() as tx:
        if not budgets.reserve(tx, ctx.run_id, ctx.thread_id, ctx.db.lease, ctx.project.config.limits, most):
            raise Suspend(random.uniform(0.5, 2))
    try:
        with fault_point("model"):
            reply = ctx.model.complete(request)
    except ReplyLost:
        _count_lost(ctx, request, price)
        raise
    except (Fault, Overflow):
        with ctx.db.transaction() as tx:
            budgets.release(tx, ctx.thread_id)
        raise
    if reply.usage.estimated:
        prompt = wire.prompt_tokens(request, ctx.settings.model_output)
        written = min(wire.reply_tokens(reply), request.reply_tokens)
        reply = reply.model_copy(update={"usage": Usage(input_tokens=prompt, output_tokens=written, estimated=True)})
    turn = Turn(epoch, reply)
    _store(ctx, request, turn, name, price)
    return turn


def _price(ctx: AgentContext, model: str) -> Price | None:
    if ctx.model.replayed:
        return None
    try:
        price = parse_prices(ctx.settings.prices).get(model)
    except BadInput as error:
        raise Fault("provider_refused", str(error)) from None
    limits = ctx.project.config.limits
    if price is None and (limits.usd or limits.run_usd):
        raise Fault("provider_refused", no_price(model))
    return price


def _amount(usage: Usage, price: Price | None) -> Amount:
    tokens = usage.input_tokens + usage.output_tokens
    if price is None:
        return Amount(tokens, 0)
    return Amount(tokens, price.of(usage))


def _most(usage: Usage, price: Price | None) -> Amount:
    tokens = usage.input_tokens + usage.output_tokens
    if price is None:
        return Amount(tokens, 0)
    return Amount(tokens, price.at_most(usage))


def _count_lost(ctx: AgentContext, request: ModelRequest, price: Price | None) -> None:
    """Nothing says how far the model got, so the longest reply is assumed."""
    step = request.step
    prompt = wire.prompt_tokens(request, ctx.settings.model_output)
    cost = _most(Usage(input_tokens=prompt, output_tokens=request.reply_tokens), price)
    message = f"{step.role} step {step.number}: the reply was lost, and {cost.tokens:,} tokens count against the budget"
    data = {"role": step.role, "round": step.round, "step": step.number, "tokens": cost.tokens, "usd": cost.usd}
    with ctx.db.transaction() as tx:
        events.record(tx, ctx.thread_id, "model.lost", message, data)
        budgets.settle(tx, ctx.run_id, ctx.thread_id, cost)


def _store(ctx: AgentContext, request: ModelRequest, turn: Turn, model: str, price: Price | None) -> None:
    step, reply, replayed = request.step, turn.reply, ctx.model.replayed
    cost = _amount(reply.usage, price)
    usd = cost.usd if price else None
    place = {"role": step.role, "round": step.round, "step": step.number}
    source = f" (replayed from a {replayed} file)" if replayed else ""
    shown = reply.model_dump(exclude={"reasoning", "opaque"})
    data = {**place, **shown, "model": model, "replayed": replayed, "usd": usd}
    with ctx.db.transaction() as tx:
        if request.exchanges and request.exchanges[-1].note:
            events.record(tx, ctx.thread_id, "model.note", request.exchanges[-1].note, place)
        model_calls.add(tx, ctx.thread_id, step, turn, model=model, replayed=replayed, usd=usd)
        events.record(tx, ctx.thread_id, "model.reply", f"{step.role} step {step.number}: {_gist(reply)}{source}", data)
        budgets.settle(tx, ctx.run_id, ctx.thread_id, cost)


def _gist(reply: ModelReply) -> str:
    if reply.ended != "complete":
        return f"a {reply.ended} reply"
    return ", ".join(call.tool for call in reply.calls[:8])
