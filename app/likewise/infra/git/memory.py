"""An in-memory cache of git's results, so that the steps of a task do not each run the same commands."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TypeVar, TypeVarTuple

_MAX_ENTRIES = 128
_MAX_BYTES = 2**17  # in one entry

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


def remembered(function: Callable[[Path, *_Arguments], _Result]) -> Callable[[Path, *_Arguments], _Result]:
    """Cache a function whose arguments are a store and contents or hashes. A branch name can move, so is not safe."""
    known: OrderedDict[object, _Result] = OrderedDict()
    lock = threading.Lock()

    @wraps(function)
    def recall(store: Path, *arguments: *_Arguments) -> _Result:
        key = (store, _identity(store), arguments)
        with lock:
            if key in known:
                known.move_to_end(key)
                return known[key]
        result = function(store, *arguments)
        if sum(len(part) for part in (*arguments, result) if isinstance(part, bytes)) <= _MAX_BYTES:
            with lock:
                known[key] = result
                if len(known) > _MAX_ENTRIES:
                    known.popitem(last=False)
        return result

    return recall


def _identity(store: Path) -> object:
    """Changes when the store is deleted and created again, since cached objects are then gone from it."""
    try:
        marker = (store / "HEAD").stat()
    except OSError:
        return object()
    return marker.st_ino, marker.st_mtime_ns
