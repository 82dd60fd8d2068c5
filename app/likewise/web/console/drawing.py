"""Where the boxes and arrows of a graph go."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from likewise.infra.app_context import GraphOutline
from likewise.infra.postgres.checkpoints import Checkpoint
from likewise.operations.browsing import TaskView

WIDTH, HEIGHT = 112, 32
_COLUMN, _ROW = 140, 64

_MAIN_ROW = 1


@dataclass(frozen=True)
class Box:
    label: str
    x: float
    y: float
    look: str
    link: str | None = None


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    arrows: list[tuple[str, bool]]  # an SVG path, and whether it was taken

    @property
    def size(self) -> tuple[float, float]:
        return max(box.x for box in self.boxes) + WIDTH + 2, max(box.y for box in self.boxes) + HEIGHT + 2


def workflow(outline: GraphOutline, history: Sequence[Checkpoint], current: str | None) -> Drawing:
    """Every node, the usual edges, and any other edge that this thread took. All of them would be unreadable."""
    visited = [outline.current_name(checkpoint.next) for checkpoint in history if checkpoint.next]
    taken = set(pairwise(visited))
    places = {name: traits.place for name, traits in outline.nodes.items() if traits.place}
    boxes = {}
    # A screen reader meets the boxes in this order: the main row first.
    for name in sorted(places, key=lambda name: (abs(places[name][1] - _MAIN_ROW), places[name])):
        column, row = places[name]
        look = ""
        if current and name == outline.current_name(current):
            look = "current"
        elif name in visited:
            look = "seen"
        boxes[name] = Box(name, 2 + column * _COLUMN, 2 + row * _ROW, look)
    usual = {(name, outline.edges[name][outcome]) for name in boxes for outcome in outline.nodes[name].drawn}
    pairs = sorted((a, b) for a, b in usual | taken if a != b and {a, b} <= boxes.keys())
    return Drawing([*boxes.values()], [(_arrow(boxes[a], boxes[b]), (a, b) in taken) for a, b in pairs])


def dependencies(tasks: Sequence[TaskView]) -> Drawing:
    """`tasks` come dependencies first. Each stands one column to the right of the last that it waits for."""
    columns: dict[str, int] = {}
    filled = Counter[int]()
    boxes = {}
    for task in tasks:
        column = columns[task.name] = max((columns[name] + 1 for name in task.after), default=0)
        boxes[task.name] = Box(
            task.name, 2 + column * (WIDTH + 56), 2 + filled[column] * 44, task.status, f"/tasks/{task.id}"
        )
        filled[column] += 1
    return Drawing(
        [*boxes.values()], [(_across(boxes[name], boxes[task.name]), False) for task in tasks for name in task.after]
    )


def _across(source: Box, target: Box) -> str:
    x1, y1, x2, y2 = source.x + WIDTH, source.y + HEIGHT / 2, target.x, target.y + HEIGHT / 2
    return f"M{x1} {y1}C{(x1 + x2) / 2} {y1} {(x1 + x2) / 2} {y2} {x2} {y2}"


def _arrow(source: Box, target: Box) -> str:
    adjacent = target.x - source.x <= _COLUMN
    no_room_below = source.y > 2 + _MAIN_ROW * _ROW
    if source.y == target.y and target.x > source.x and (adjacent or no_room_below):
        return _across(source, target)
    middle1, middle2 = source.x + WIDTH / 2, target.x + WIDTH / 2
    if source.y == target.y:
        # Under the row. The longer the way, the lower its lane, so that no two lie on each other.
        y, way = source.y + HEIGHT, 1 if target.x > source.x else -1
        lane = y + 10 + 6 * abs(target.x - source.x) / _COLUMN
        x1, x2 = middle1 + 32 * way, middle2 - 32 * way
        return f"M{x1} {y}V{lane - 6}q0 6 {6 * way} 6H{x2 - 6 * way}q{6 * way} 0 {6 * way} -6V{y}"
    down = target.y > source.y
    y1, y2 = (source.y + HEIGHT, target.y) if down else (source.y, target.y + HEIGHT)
    lean = (8 if down else -8) + max(-20, min(20, target.x - source.x))
    x1, x2 = middle1 + lean, middle2 + (16 if down else -16) - lean
    return f"M{x1} {y1}C{x1} {(y1 + y2) / 2} {x2} {(y1 + y2) / 2} {x2} {y2}"
