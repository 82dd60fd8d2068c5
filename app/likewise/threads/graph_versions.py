"""Node names and state keys are stored schema. This table carries a thread from one version of it to the next.

To rename a node or a key, raise GRAPH_VERSION and add a step that leads to it. To remove a node, rename it to the
one that its threads go on from. A new node or key needs no step. Never change a released step or reuse an old name.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

GRAPH_VERSION = 1


@dataclass(frozen=True)
class UpgradeStep:
    to_version: int
    graph: Literal["task", "run"]
    nodes: Mapping[str, str] = field(default_factory=dict)  # old name -> new name
    keys: Mapping[str, str] = field(default_factory=dict)


UPGRADE_STEPS: list[UpgradeStep] = []  # oldest first


def current_node_names(graph: str, since_version: int = 0) -> dict[str, str]:
    """Old name -> current name, for each node renamed after that version."""
    return _chained([step.nodes for step in _steps(graph, since_version)])


def current_key_names(graph: str, since_version: int) -> dict[str, str]:
    return _chained([step.keys for step in _steps(graph, since_version)])


def _steps(graph: str, since_version: int) -> list[UpgradeStep]:
    return [step for step in UPGRADE_STEPS if step.graph == graph and step.to_version > since_version]


def _chained(renamings: list[Mapping[str, str]]) -> dict[str, str]:
    names: dict[str, str] = {}
    for renaming in renamings:
        renamed_again = {old: renaming.get(new, new) for old, new in names.items()}
        names = {**renaming, **renamed_again}
    return names
