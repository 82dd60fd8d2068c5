"""Carry a thread of an older graph version forward: one more checkpoint, in the current names.

It has none of the last checkpoint's pending writes, so the next node runs from its start, as it does after a crash.
A node that was paused finds its review again by the turn.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from langgraph.checkpoint.base import ChannelVersions, CheckpointMetadata, CheckpointTuple
from langgraph.checkpoint.base.id import uuid6
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.constants import START

from likewise.infra.postgres.checkpoints import TRIGGER
from likewise.infra.postgres.database import Database
from likewise.infra.postgres.saver import SaverWithin
from likewise.threads import threads
from likewise.threads.graph_versions import current_key_names, current_node_names
from likewise.threads.threads import Thread


def upgrade(db: Database, thread: Thread, version: int) -> Thread:
    """The checkpoint and the row change in one transaction, so no worker reads one version as the other."""
    nodes = current_node_names(thread.graph, thread.graph_version)
    keys = current_key_names(thread.graph, thread.graph_version)
    node = thread.node and nodes.get(thread.node, thread.node)
    with db.transaction() as tx:
        saver = SaverWithin(tx)
        last = saver.get_tuple({"configurable": {"thread_id": thread.id}})
        if last and (nodes or keys):
            _put_renamed(saver, last, nodes, keys)
        threads.set_graph_version(tx, thread.id, version, node)
    return thread.model_copy(update={"graph_version": version, "node": node})


def _put_renamed(saver: PostgresSaver, last: CheckpointTuple, nodes: dict[str, str], keys: dict[str, str]) -> None:
    channels = keys | {TRIGGER + old: TRIGGER + new for old, new in nodes.items()}
    step = last.metadata["step"] + 1
    values = _renamed_state(last.checkpoint["channel_values"], channels, nodes)
    versions = _renamed(last.checkpoint["channel_versions"], channels)
    new_blobs: ChannelVersions = {}
    if START in values:  # input that was stored, and not applied before a crash
        values[START] = _renamed_state(values[START], channels, nodes)
        versions[START] = new_blobs[START] = saver.get_next_version(versions[START], None)
    checkpoint = last.checkpoint.copy()
    checkpoint["id"] = str(uuid6(clock_seq=step))
    checkpoint["ts"] = datetime.now(UTC).isoformat()
    checkpoint["channel_values"] = values
    checkpoint["channel_versions"] = versions
    checkpoint["versions_seen"] = {}  # only the next node's trigger holds a value, so no other node can run
    checkpoint["updated_channels"] = sorted(values)
    saver.put(last.config, checkpoint, CheckpointMetadata(source="update", step=step, parents={}), new_blobs)


def _renamed_state(values: Mapping[str, Any], channels: Mapping[str, str], nodes: Mapping[str, str]) -> dict[str, Any]:
    state = _renamed(values, channels)
    if state.get("stopped_at") in nodes:
        state["stopped_at"] = nodes[state["stopped_at"]]
    return state


def _renamed(by_name: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in by_name.items()}
