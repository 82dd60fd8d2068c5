"""Remember what git has made, so that the steps of a task do not each make it again."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TypeVar, TypeVarTuple

_MOST_ENTRIES = 128
_MOST_BYTES = 2**17  # in one entry

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


def remembered(function: Callable[[Path, *_Arguments], _Result]) -> Callable[[Path, *_Arguments], _Result]:
    """For a function of a store and of contents or their hashes, never of a name that can move."""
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
        if sum(len(part) for part in (*arguments, result) if isinstance(part, bytes)) <= _MOST_BYTES:
            with lock:
                known[key] = result
                if len(known) > _MOST_ENTRIES:
                    known.popitem(last=False)
        return result

    return recall


def _identity(store: Path) -> object:
    """A store that was deleted and made anew lacks what the old one had."""
    try:
        marker = (store / "HEAD").stat()
    except OSError:
        return object()
    return marker.st_ino, marker.st_mtime_ns
