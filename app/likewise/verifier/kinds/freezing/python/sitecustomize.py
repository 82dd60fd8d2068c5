# mypy: ignore-errors
"""Stop the clock and seed randomness. It runs in the project's Python, which may be 2.7."""

import datetime
import gc
import os
import random
import sys
import time

_START = float(os.environ["LIKEWISE_NOW"])
_SEED = int(os.environ["LIKEWISE_SEED"])
_now = [_START]
_bytes = []  # the generator behind `os.urandom`, once it is used
_seed = super(random.Random, random._inst).seed
_seed_one = random.Random.seed
_real = dict(vars(time))


def reset():
    """Back to where every case starts."""
    _now[0] = _START
    del _bytes[:]
    _seed(_SEED)
    random._inst.gauss_next = None


def _urandom(count):
    if not _bytes:
        _bytes.append(random.Random(_SEED + 1000))
    return bytes(bytearray(_bytes[0].getrandbits(8) for _ in range(count)))


def _seed_or_one(self, a=None, *rest, **named):
    return _seed_one(self, _SEED if a is None else a, *rest, **named)


def _sleep(seconds):
    """Sleeping moves the clock, or a loop that waits for a deadline would never end."""
    _real["sleep"](seconds)
    _now[0] += seconds


class _Builtin:
    """Unlike a function, it does not become a method where a class holds it, as `logging.Formatter` does."""

    def __init__(self, function):
        self._function = function
        self.__name__ = function.__name__

    def __call__(self, *args):
        return self._function(*args)


def _of_now(name):
    return _Builtin(lambda seconds=None: _real[name](_now[0] if seconds is None else seconds))


def _from_now(cls, tz=None):
    return cls.fromtimestamp(_now[0], tz)


def _patch(kind, **methods):
    """Changes the built-in class itself. A subclass in its place would fail the type checks of libraries in C."""
    for name, method in methods.items():
        gc.get_referents(vars(kind))[0][name] = classmethod(method)


time.time = _Builtin(lambda: _now[0])
time.sleep = _Builtin(_sleep)
time.localtime, time.gmtime, time.ctime = map(_of_now, ("localtime", "gmtime", "ctime"))
time.strftime = _Builtin(lambda form, moment=None: _real["strftime"](form, moment or time.localtime()))
time.asctime = _Builtin(lambda moment=None: _real["asctime"](moment or time.localtime()))
if "time_ns" in _real:
    time.time_ns = _Builtin(lambda: int(_now[0] * 10**6) * 1000)
_patch(datetime.date, today=lambda cls: cls.fromtimestamp(_now[0]))
_patch(datetime.datetime, now=_from_now, utcnow=lambda cls: cls(1970, 1, 1) + datetime.timedelta(seconds=_now[0]))
getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()

os.urandom = random._urandom = _Builtin(_urandom)
random.Random.seed = _seed_or_one
random.seed = random._inst.seed
reset()
