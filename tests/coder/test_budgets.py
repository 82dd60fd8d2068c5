import pytest

from likewise.base.errors import BudgetReached, Fault, Suspend
from likewise.coder import budgets, model_calls
from likewise.llm.budget import Amount, parse_prices
from likewise.llm.chat import Usage
from likewise.threads import leases
from tests.support.benches import fee_files, make_bench, make_benches
from tests.support.model_server import Answer, ModelServer, call, calls, failure, finish, in_turn

DONE = finish(summary="Done")
TWO_TASKS = '[limits]\nrun_tokens = 40000\n[[task]]\nname = "a"\n[[task]]\nname = "b"'


@pytest.mark.parametrize(
    ("limit", "raised", "named"),
    [
        ("tokens = 20000", {"tokens": 10**6}, "task's budget of 20,000 tokens"),
        ("run_tokens = 20000", {"run_tokens": 10**6}, "run's budget of 20,000 tokens"),
        ("usd = 0.02", {"usd": 5}, r"task's budget of \$0.02"),
        ("run_usd = 0.02", {"run_usd": 5}, r"run's budget of \$0.02"),
    ],
)
def test_a_budget_stops_before_it_is_passed_and_a_person_can_raise_it(ctx, limit, raised, named):
    with ModelServer(lambda asked: calls(call("list", pattern=str(asked.step))) if asked.step < 12 else DONE) as server:
        files = fee_files(sections=f"[limits]\n{limit}")
        bench = make_bench(ctx, files, **server.settings, reply_tokens=500, prices=["scripted=1/1"])
        with pytest.raises(BudgetReached, match=named):
            bench.write()
        assert 0 < server.billed <= 20000
        with ctx.db.transaction() as tx:
            budgets.raise_budget(tx, bench.ctx.run_id, bench.ctx.thread_id, **raised)
        assert bench.write().summary == "Done"
    assert [asked.step for asked in server.requests] == list(range(1, 13))


def test_a_reservation_makes_others_wait_only_while_its_worker_lives(ctx):
    with ModelServer(in_turn(DONE)) as server:
        killed, waiting = make_benches(ctx, fee_files(sections=TWO_TASKS), **server.settings)
        ctx = killed.ctx
        with ctx.db.transaction() as tx:
            budgets.reserve(tx, ctx.run_id, ctx.thread_id, ctx.db.lease, ctx.project.config.limits, Amount(20000))
        with pytest.raises(Suspend):
            waiting.write()
        assert not server.requests
        with ctx.db.transaction() as tx:
            leases.revoke(tx, ctx.thread_id)
        with pytest.raises(BudgetReached, match="20,000 spent"):
            waiting.write()


def test_a_call_whose_worker_died_counts_against_the_budget_once(ctx):
    with ModelServer(in_turn(DONE)) as server:
        killed, other = make_benches(ctx, fee_files(sections=TWO_TASKS), **server.settings, reply_tokens=500)
        ctx = killed.ctx
        with ctx.db.transaction() as tx:
            budgets.reserve(tx, ctx.run_id, ctx.thread_id, ctx.db.lease, ctx.project.config.limits, Amount(9000))
            leases.revoke(tx, ctx.thread_id)
        other.write(), other.write(round=2)
    with other.ctx.db.read() as tx:
        spent = {row["thread_id"]: row["spent_tokens"] for row in tx.execute("SELECT * FROM budgets")}
    assert spent == {"": 9000 + server.billed, ctx.thread_id: 9000, other.ctx.thread_id: server.billed}


def test_lost_replies_are_not_bought_again_past_the_budget(ctx):
    with ModelServer(in_turn(Answer(hang_up=True))) as server:
        bench = make_bench(ctx, fee_files(sections="[limits]\ntokens = 50000"), **server.settings)
        for stop in (Fault, Fault, BudgetReached):
            with pytest.raises(stop):
                bench.write()
    assert len(server.requests) == len(bench.events("model.lost")) == 2


@pytest.mark.parametrize(("price", "usd"), [("m=2/10/0.5/4", 4), ("m=2/10/0.5", 2.5)])
def test_a_cache_write_has_its_own_price_which_is_also_reserved(price, usd):
    price = parse_prices([price])["m"]
    assert price.of(Usage(input_tokens=10**6, cache_write_tokens=10**6)) == usd
    assert price.at_most(Usage(input_tokens=10**6)) == usd


def test_a_failed_call_holds_and_spends_nothing(ctx):
    with ModelServer(in_turn(failure(500, "Down"), DONE)) as server:
        failing, other = make_benches(ctx, fee_files(sections=TWO_TASKS), **server.settings)
        with pytest.raises(Fault):
            failing.write()
        assert failing.spend().tokens == 0
        assert other.write().summary == "Done"


def test_usage_cached_tokens_and_cost_are_stored_and_missing_usage_is_estimated(ctx):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}
    done = call("finish", summary="Done")
    with ModelServer(in_turn(calls(done, usage=usage), calls(done, usage=None))) as server:
        bench = make_bench(ctx, **server.settings, prices=["scripted=2/10/0.5"])
        bench.write()
        with ctx.db.read() as tx:
            spent = model_calls.spend_by_stage(tx, bench.ctx.run_id)["coder"]
        bench.write(round=2)
    assert (spent.calls, spent.tokens, spent.cached_tokens) == (1, 1100, 400)
    assert spent.usd == pytest.approx((600 * 2 + 400 * 0.5 + 100 * 10) / 1e6)
    assert bench.spend().input_tokens - 1000 >= server.requests[1].tokens
