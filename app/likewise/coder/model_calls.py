"""Stored model replies with their tool results, and what they cost."""

from dataclasses import dataclass, field

from likewise.infra.postgres.database import Tx, as_json
from likewise.llm.budget import Spend
from likewise.llm.chat import ModelReply, ReplayLabel, Role, Step, ToolResult
from likewise.llm.replay import render_replay

_TOTALS = """count(*) AS calls, count(replayed) AS replayed_calls, sum(usd) AS usd,
    coalesce(sum(input_tokens + output_tokens), 0) AS tokens, coalesce(sum(input_tokens), 0) AS input_tokens,
    coalesce(sum(output_tokens), 0) AS output_tokens, coalesce(sum(cached_tokens), 0) AS cached_tokens,
    coalesce(sum(input_tokens + output_tokens) FILTER (WHERE usd IS NULL), 0) AS unpriced_tokens"""


@dataclass(frozen=True)
class Turn:
    """A reply, and the results of those of its calls that have run."""

    epoch: int  # stored in the column `stint`
    reply: ModelReply
    results: list[ToolResult] = field(default_factory=list)


def add(
    tx: Tx, thread_id: str, step: Step, turn: Turn, *, model: str, replayed: ReplayLabel | None, usd: float | None
) -> None:
    usage = turn.reply.usage
    tx.execute(
        "INSERT INTO model_calls (thread_id, run_id, task, role, round, step, stint, model, replayed, reply,"
        " input_tokens, output_tokens, cached_tokens, usd)"
        " SELECT id, run_id, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s FROM threads WHERE id = %s",
        (
            *(*step, turn.epoch, model, replayed, as_json(turn.reply)),
            *(usage.input_tokens, usage.output_tokens, usage.cached_tokens, usd, thread_id),
        ),
    )


def add_result(tx: Tx, thread_id: str, step: Step, place: int, result: ToolResult) -> None:
    tx.execute(
        "INSERT INTO tool_results (thread_id, role, round, step, place, result) VALUES (%s, %s, %s, %s, %s, %s)",
        (thread_id, step.role, step.round, step.number, place, as_json(result)),
    )


def turns(tx: Tx, thread_id: str, role: Role, round: int) -> list[Turn]:
    rows = tx.execute(
        """
        SELECT stint, reply, ARRAY(
            SELECT result FROM tool_results r
            WHERE (r.thread_id, r.role, r.round, r.step) = (c.thread_id, c.role, c.round, c.step) ORDER BY place
        ) AS results
        FROM model_calls c WHERE thread_id = %s AND role = %s AND round = %s ORDER BY step
        """,
        (thread_id, role, round),
    )
    return [
        Turn(
            row["stint"],
            ModelReply.model_validate(row["reply"]),
            [ToolResult.model_validate(r) for r in row["results"]],
        )
        for row in rows
    ]


def replies_of_run(tx: Tx, run_id: str) -> list[tuple[Step, ModelReply, ReplayLabel | None]]:
    """Each task's replies together, in the order in which they came."""
    rows = tx.execute("SELECT * FROM model_calls WHERE run_id = %s ORDER BY task, created_at, step", (run_id,))
    return [
        (
            Step(row["task"], row["role"], row["round"], row["step"]),
            ModelReply.model_validate(row["reply"]),
            row["replayed"],
        )
        for row in rows
    ]


def spend(tx: Tx, run_id: str, thread_id: str | None = None) -> Spend:
    column, owner = ("thread_id", thread_id) if thread_id else ("run_id", run_id)
    [row] = tx.execute(f"SELECT {_TOTALS} FROM model_calls WHERE {column} = %s", (owner,))
    return Spend.model_validate(row)


def spend_by_stage(tx: Tx, run_id: str) -> dict[str, Spend]:
    """By role."""
    rows = tx.execute(
        f"SELECT role, {_TOTALS} FROM model_calls WHERE run_id = %s GROUP BY role ORDER BY role", (run_id,)
    )
    return {row["role"]: Spend.model_validate(row) for row in rows}


def replay_of_run(tx: Tx, run_id: str) -> str:
    """TOML text. Replies that came from a scripted file do not become recorded ones by being saved."""
    stored = replies_of_run(tx, run_id)
    scripted = any(replayed == "scripted" for _, _, replayed in stored)
    replies = [(step, reply) for step, reply, _ in stored]
    return render_replay(replies, "scripted" if scripted else "recorded", f"The model's replies in {run_id}")
