"""An in-memory cache of git's results, so that the steps of a task do not each run the same commands."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from pathlib import Path
from typing import Generic, TypeVar, TypeVarTuple

_MAX_ENTRIES = 128
_MAX_BYTES = 2**17  # in one entry

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


class Memory(Generic[_Result]):
    """The most recently used values."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._known: OrderedDict[object, _Result] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> _Result | None:
        with self._lock:
            if key in self._known:
                self._known.move_to_end(key)
            return self._known.get(key)

    def put(self, key: Hashable, value: _Result) -> None:
        with self._lock:
            self._known[key] = value
            if len(self._known) > self._size:
                self._known.popitem(last=False)


def remembered(function: Callable[[Path, *_Arguments], _Result]) -> Callable[[Path, *_Arguments], _Result]:
    """Cache a function whose arguments are a store and contents or hashes. A branch name can move, so is not safe."""
    known: Memory[_Result] = Memory(_MAX_ENTRIES)

    @wraps(function)
    def recall(store: Path, *arguments: *_Arguments) -> _Result:
        key = (identity(store), arguments)
        result = known.get(key)
        if result is None:
            result = function(store, *arguments)
            if sum(len(part) for part in (*arguments, result) if isinstance(part, bytes)) <= _MAX_BYTES:
                known.put(key, result)
        return result

    return recall


def identity(store: Path) -> Hashable:
    """Changes when the store is deleted and created again, since cached objects are then gone from it."""
    try:
        marker = (store / "HEAD").stat()
    except OSError:
        return object()
    return store, marker.st_ino, marker.st_mtime_ns
