"""One model call: reserved against the budgets before it is made, and stored before it is used."""

import random

from likewise.base.errors import BadInput, Fault, Suspend
from likewise.base.fault_points import fault_point
from likewise.coder import budgets, model_calls
from likewise.coder.agent_context import Desk
from likewise.coder.model_calls import Turn
from likewise.llm import wire
from likewise.llm.budget import Amount, Price, parse_prices
from likewise.llm.chat import Overflow, Reply, Request, Usage
from likewise.llm.model import no_price
from likewise.threads import events


def buy_reply(desk: Desk, request: Request, stint: int) -> Turn:
    """Raises Fault, Overflow, BudgetReached, or Suspend while other calls hold what is left of the run's budget."""
    name = desk.model.name(request.step.role)
    price = _price(desk, name)
    prompt = wire.most_prompt_tokens(request, desk.settings.model_output)
    most = _amount(Usage(input_tokens=prompt, output_tokens=request.reply_tokens), price)
    with desk.db.transaction() as tx:
        if not budgets.reserve(tx, desk.run_id, desk.thread_id, desk.db.lease, desk.project.config.limits, most):
            raise Suspend(random.uniform(0.5, 2))
    try:
        with fault_point("model"):
            reply = desk.model.complete(request)
    except (Fault, Overflow):
        with desk.db.transaction() as tx:
            budgets.release(tx, desk.thread_id)
        raise
    if reply.usage.estimated:
        prompt = wire.prompt_tokens(request, desk.settings.model_output)
        written = min(wire.reply_tokens(reply), request.reply_tokens)
        reply = reply.model_copy(update={"usage": Usage(input_tokens=prompt, output_tokens=written, estimated=True)})
    turn = Turn(stint, reply)
    _store(desk, request, turn, name, price)
    return turn


def _price(desk: Desk, model: str) -> Price | None:
    if desk.model.replayed:
        return None
    try:
        price = parse_prices(desk.settings.prices).get(model)
    except BadInput as error:
        raise Fault("provider_refused", str(error)) from None
    limits = desk.project.config.limits
    if price is None and (limits.usd or limits.run_usd):
        raise Fault("provider_refused", no_price(model))
    return price


def _amount(usage: Usage, price: Price | None) -> Amount:
    return Amount(usage.input_tokens + usage.output_tokens, price.of(usage) if price else 0)


def _store(desk: Desk, request: Request, turn: Turn, model: str, price: Price | None) -> None:
    step, reply, replayed = request.step, turn.reply, desk.model.replayed
    cost = _amount(reply.usage, price)
    usd = cost.usd if price else None
    place = {"role": step.role, "round": step.round, "step": step.number}
    source = f" (replayed from a {replayed} file)" if replayed else ""
    data = {**place, **reply.model_dump(exclude={"reasoning"}), "model": model, "replayed": replayed, "usd": usd}
    with desk.db.transaction() as tx:
        if note := next((exchange.note for exchange in request.exchanges[-1:]), ""):
            events.record(tx, desk.thread_id, "model.note", note, place)
        model_calls.add(tx, desk.thread_id, step, turn, model=model, replayed=replayed, usd=usd)
        events.record(
            tx, desk.thread_id, "model.reply", f"{step.role} step {step.number}: {_gist(reply)}{source}", data
        )
        budgets.settle(tx, desk.run_id, desk.thread_id, cost)


def _gist(reply: Reply) -> str:
    return ", ".join(call.tool for call in reply.calls[:8]) if reply.ended == "complete" else f"a {reply.ended} reply"
