"""`likewise cases record`: run the user's own command, and keep the calls that it makes to the old code."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from likewise.base.errors import BadInput
from likewise.base.json_text import NotJson, parse_json
from likewise.base.text import first_few
from likewise.onboarding.cases.called import CalledCode, called_code
from likewise.onboarding.cases.intake import Added, Intake
from likewise.onboarding.functions import call_language
from likewise.onboarding.local_project import LocalProject
from likewise.project.plan import TaskPlan

_HOOKS = Path(__file__).with_name("hooks")
_RECORDED_LANGUAGES = ("Python", "JavaScript", "TypeScript")


def record_cases(
    project: LocalProject, tasks: Sequence[TaskPlan], command: Sequence[str], limit: int, key: bytes | None
) -> list[Added]:
    """The command is the user's, so it runs as they would run it: here, unconfined, and on their terminal."""
    called = {task.cases: code for task in tasks if (code := called_code(project, task))}
    if not any(call_language(code.path) in _RECORDED_LANGUAGES for code in called.values()):
        raise BadInput(
            "Calls can be recorded only where `verify.old` is a `call` of Python, JavaScript or TypeScript. "
            "For other code, save the inputs as CSV or JSON, and use `likewise cases import`."
        )
    intakes = {name: Intake(project.folder, name, limit) for name in called}
    wanted: dict[str, dict[str, list[str]]] = {}  # cases files, by function and real path
    for name, code in called.items():
        for function in code.names:
            wanted.setdefault(str((project.folder / code.path).resolve()), {}).setdefault(function, []).append(name)
    with tempfile.TemporaryDirectory(prefix="likewise-record-") as scratch:
        exit_code = _run(command, Path(scratch), {path: list(functions) for path, functions in wanted.items()})
        for call in _calls(Path(scratch)):
            for name in wanted[call["path"]][call["function"]]:
                _offer(intakes[name], called[name], call)
    reached = {name: intake for name, intake in intakes.items() if intake.offered or intake.tally.left_out}
    if not reached:
        targets = first_few([f"{code.path}:{code.function}" for code in called.values()])
        raise BadInput(
            f"`{command[0]}` exited with {exit_code} and made no call to {targets}. It must import that very file: "
            "not an installed or bundled copy, and not in a container."
        )
    added = [intake.finish("record", key, called[name].parameters) for name, intake in reached.items()]
    if exit_code:
        added[-1].tally.notes.append(f"`{command[0]}` exited with {exit_code}. The calls that it made are kept.")
    return added


def _run(command: Sequence[str], scratch: Path, targets: dict[str, list[str]]) -> int:
    (scratch / "targets.json").write_text(json.dumps(targets))
    shutil.copy(_HOOKS / "sitecustomize.py.txt", scratch / "sitecustomize.py")
    shutil.copy(_HOOKS / "recorder.cjs", scratch)
    env = dict(os.environ)
    if any(call_language(path) == "Python" for path in targets):
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(scratch), env.get("PYTHONPATH")]))
    else:
        preload = json.dumps(str(scratch / "recorder.cjs"), ensure_ascii=False)
        env["NODE_OPTIONS"] = f"--require {preload} {env.get('NODE_OPTIONS', '')}"
    try:
        return subprocess.run(command, env=env, check=False).returncode
    except OSError as error:
        raise BadInput(
            f"`{command[0]}` cannot be run: {error.strerror}. Give the command as you would type it."
        ) from None


def _calls(scratch: Path) -> Iterator[Any]:
    for file in sorted(scratch.glob("calls-*")):
        with file.open(encoding="utf-8", newline="\n") as lines:
            for line in lines:
                try:
                    yield parse_json(line)
                except NotJson:  # the process was killed while it wrote
                    continue


def _offer(intake: Intake, code: CalledCode, call: dict[str, Any]) -> None:
    if "refused" in call:
        intake.tally.leave_out(f"calls with an argument that a case cannot hold ({call['refused']})")
        return
    document = {"args": call["args"]}
    if call.get("kwargs"):
        document["kwargs"] = call["kwargs"]
    if code.function == "*":
        document = {"call": call["function"], **document}
    intake.offer(document)
