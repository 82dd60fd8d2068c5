"""Start a harness program that ships with Likewise, from a checkout or from a wheel."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import pydantic

from likewise.base.values import digest
from likewise.infra.sandbox.interface import Launch
from likewise.verifier.harness.disk import disk_faults

_KINDS = Path(__file__).parent
_PACKAGE = _KINDS.parents[1]
_LIBRARIES = Path(pydantic.__file__).parents[1]
# With -I and -S nothing in the project's folder or environment is imported, and Python starts in half the time.
_START = (
    f"import sys, runpy; sys.path += {[str(_PACKAGE.parent), str(_LIBRARIES)]!r}; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


def shipped(launch: Launch, module: str, options: Mapping[str, object]) -> Launch:
    """Run one of our modules on our own Python. It finds `options` in `sys.argv[1]`, as JSON."""
    argv = [sys.executable, "-I", "-S", "-c", _START, module, json.dumps(options)]
    needed = [_PACKAGE, _LIBRARIES, Path(sys.prefix), Path(sys.base_prefix)]
    return replace(launch, argv=argv, visible=list(dict.fromkeys([*launch.visible, *needed])))


@contextmanager
def pristine_copy(launch: Launch) -> Iterator[tuple[Launch, dict[str, object]]]:
    """A copy of the folder that the launch can read, and the arguments of a `folders.Folder` that restores from it."""
    with disk_faults(), tempfile.TemporaryDirectory(prefix="likewise-pristine-") as holder:
        copy = Path(shutil.copytree(launch.folder, Path(holder, "copy"), symlinks=True))
        yield replace(launch, visible=[*launch.visible, copy]), {"pristine": str(copy), "mounts": list(launch.mounts)}


@cache
def shipped_digest() -> str:
    """Answers that another release's programs gave must not be taken from the cache."""
    files = [path for path in _KINDS.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return digest({str(path.relative_to(_KINDS)): path.read_bytes() for path in files})
