"""What every use case is handed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database

Edges = Mapping[str, Mapping[str, str]]  # node -> outcome -> next node


@dataclass(frozen=True)
class AppContext:
    db: Database
    settings: Settings
    edges: Callable[[str], Edges]  # of the "task" or the "run" graph, for drawing it
