"""Save a run's stored replies as a replay file."""

from likewise.coder import model_calls
from likewise.infra.postgres.database import Tx
from likewise.llm.replay import render_replay


def replay_of_run(tx: Tx, run_id: str) -> str:
    """TOML text. Replies that came from a scripted file do not become recorded ones by being saved."""
    stored = model_calls.replies_of_run(tx, run_id)
    scripted = any(replayed == "scripted" for _, _, replayed in stored)
    replies = [(step, reply) for step, reply, _ in stored]
    return render_replay(replies, "scripted" if scripted else "recorded", f"The model's replies in {run_id}")
