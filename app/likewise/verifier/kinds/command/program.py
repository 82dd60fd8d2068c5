"""Answer cases by running a command. This runs in the sandbox."""

import binascii
import hashlib
import json
import os
import re
import stat
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from likewise.verifier.kinds.folders import Folder, Listing
from likewise.verifier.kinds.freezing import FROZEN_EPOCH
from likewise.verifier.kinds.serving import Answer, CannotRun, serve

_KEYS = {"args": list, "stdin": object, "files": dict, "env": dict}
_MOST_SHOWN_BYTES = 2**20  # longer content is compared by its hash
_MOST_STDOUT_BYTES = 256 * 2**20
_LOG_BYTES = 2000
_FOLDER = {"$folder": True}
# The program is incomplete. Its exit code must not agree with that of a real refusal.
_DOES_NOT_LOAD = re.compile(
    r"^(?:ModuleNotFound|Import)Error: |^Can't locate \S+ in @INC|Cannot find (?:module|package) |: can't open file "
    r"|^Can't open perl script|Could not (?:find or load main class|open input file)|had compilation errors"
    r"|aborted due to compilation errors|error while loading shared libraries|^(?:ba)?sh: \d+: cannot open .*\.sh",
    re.MULTILINE,
)


class Runs:
    def __init__(self, options: dict[str, Any]) -> None:
        self._argv = options["argv"]
        self._folder = Folder(**options["folder"])
        self._env = os.environ | self._folder.env
        self._listing: Listing = {}

    def answer(self, given: Any) -> Answer:
        has_steps = isinstance(given, dict) and "steps" in given
        if has_steps and (len(given) > 1 or not isinstance(given["steps"], list)):
            raise CannotRun("`steps` is a list of runs, and takes the place of args, stdin, files and env.")
        self._listing = self._folder.restore()
        ran = [self._run(_checked(step)) for step in (given["steps"] if has_steps else [given])]
        results = [result for result, _ in ran]
        # Two programs that both just fail have shown nothing, and an error counts as that.
        if ran and all(each["exit"] and each["stdout"] == "" and not each["files"] for each in results):
            codes = ", ".join(str(each["exit"]) for each in results)
            return {"error": {"kind": f"exit {codes}", "message": ran[-1][1]}}
        return {"output": {"steps": results} if has_steps else results[0]}

    def _run(self, step: dict[str, Any]) -> tuple[dict[str, Any], str]:
        for name, value in step.get("files", {}).items():
            self._write(name, _bytes(value))
        before = self._folder.listing() if step.get("files") else self._listing
        # An earlier step's files are not in the pristine copy, and the next change may fall in the same clock tick.
        known = {name: self._content(name, before) for name in before if self._folder.differs(name, before)}
        code, stdout, stderr = self._execute(step)
        self._listing = after = self._folder.listing()
        files = {}
        for name in sorted({*known, *(name for name, _ in before.items() ^ after.items())}):
            was = known[name] if name in known else self._content(name, before, self._folder.pristine)
            now = self._content(name, after)
            if now != was:
                files[os.fsencode(name).decode(errors="backslashreplace")] = now
        # A folder shows in the names of its files.
        holders = {str(parent) for name in files for parent in Path(name).parents}
        files = {name: content for name, content in files.items() if name not in holders or content != _FOLDER}
        return {"exit": code, "stdout": _shown(stdout), "files": files}, stderr

    def _write(self, name: str, data: bytes) -> None:
        path = self._folder.root / name
        if not path.resolve().is_relative_to(self._folder.root) or name.startswith("/") or path.is_dir():
            raise CannotRun(f"`files` has {name!r}. Give the path of a file inside the folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (FROZEN_EPOCH, FROZEN_EPOCH))

    def _execute(self, step: dict[str, Any]) -> tuple[int, bytes, str]:
        argv = [*self._argv, *map(_word, step.get("args", []))]
        env = self._env | {name: _word(value) for name, value in step.get("env", {}).items()}
        with TemporaryFile() as stdin, TemporaryFile() as stderr:
            stdin.write(_bytes(step.get("stdin", "")))
            stdin.seek(0)
            try:
                process = subprocess.Popen(argv, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=env)
            except OSError as error:
                cure = "Install it, or build it in `setup`."
                raise CannotRun(f"`{argv[0]}` could not start: {error.strerror}. {cure}") from None
            with process:
                assert process.stdout
                stdout = process.stdout.read(_MOST_STDOUT_BYTES + 1)
                if len(stdout) > _MOST_STDOUT_BYTES:
                    process.kill()
                    raise CannotRun(f"The command printed more than {_MOST_STDOUT_BYTES // 2**20} MB.")
            stderr.seek(max(stderr.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
            log = stderr.read().decode(errors="replace").strip()
        code = process.returncode
        if code and (_DOES_NOT_LOAD.search(log) or (code in (126, 127) and log)):
            raise CannotRun(f"The command could not run (exit code {code}): {log}")
        return code, stdout, log

    def _content(self, name: str, listing: Listing, root: Path | None = None) -> Any:
        if name not in listing:
            return None
        path, mode = (root or self._folder.root) / name, listing[name][0]
        if stat.S_ISDIR(mode):
            return _FOLDER
        if stat.S_ISLNK(mode):
            return {"$link": str(path.readlink())}
        if not stat.S_ISREG(mode):
            raise CannotRun(f"The command left {name}, which is no file, folder or link, and cannot be compared.")
        content = _shown(path.read_bytes())
        if mode & stat.S_IXUSR:
            return {"$executable": content}
        return content


def _checked(step: Any) -> dict[str, Any]:
    if not isinstance(step, dict):
        raise CannotRun('An input is an object, such as {"args": ["--month", "3"], "stdin": "..."}.')
    for key, value in step.items():
        if key not in _KEYS:
            raise CannotRun(f"`{key}` is not a key of a command's input. Use args, stdin, files, env or steps.")
        if not isinstance(value, _KEYS[key]):
            raise CannotRun(f"`{key}` must be {'a list' if key == 'args' else 'an object'}.")
    return step


def _word(value: Any) -> str:
    if type(value) not in (str, int, Decimal) or "\x00" in str(value):
        raise CannotRun("Each of `args` and `env` must be text, with no NUL.")
    return str(value)


def _bytes(value: Any) -> bytes:
    match value:
        case str():
            return value.encode()
        case {"$bytes": str(encoded)}:
            return binascii.a2b_base64(encoded, strict_mode=True)
        case {"$latin1": str(text)}:
            return text.encode("latin-1")
    raise CannotRun('`stdin` and each of `files` must be text, {"$latin1": "..."} or {"$bytes": "base64"}.')


def _shown(data: bytes) -> Any:
    """Different bytes never look the same."""
    if len(data) > _MOST_SHOWN_BYTES:
        return {"$sha256": hashlib.sha256(data).hexdigest(), "size": len(data)}
    if b"\x00" in data:
        return {"$bytes": binascii.b2a_base64(data, newline=False).decode()}
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"$latin1": data.decode("latin-1")}


if __name__ == "__main__":
    serve(Runs(json.loads(sys.argv[1])).answer)
