"""The project's own commands, in the sandbox: an external coder, and tools for the built-in one."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from likewise.base.errors import BadInput, Fault
from likewise.base.text import clean, shorten
from likewise.coder.agent_context import AgentContext
from likewise.coder.files import Files
from likewise.coder.tool import Arguments, Tool, tool
from likewise.infra.git.command import GitFailed
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Finished, Launch
from likewise.infra.sandbox.programs import ProgramMissing
from likewise.project import config
from likewise.project.config_fields import command_words
from likewise.spec.brief import Brief
from likewise.spec.brief_text import render_brief
from likewise.threads import events

TOOL_TIMEOUT_S = 300
_SHORTEST_SECRET = 6
_CANNOT_RUN = (126, 127)  # a shell's exit codes for a program that it may not run, or cannot find
_NOT_STARTED = re.compile(r"bwrap: |likewise: (line )?\d+: (exec: |.*: (not found|Permission denied|No such file))")


class Input(Arguments):
    input: str = ""


def run_coder(ctx: AgentContext, brief: Brief, start: Tree, command: str) -> tuple[Tree, str, str | None]:
    """The tree that `command` leaves, the end of what it printed, and why the attempt fails, if it does."""
    coder = ctx.project.config.coder
    passed = _passed_env(ctx, coder.env)
    env = passed | {"LIKEWISE_TASK": brief.task.name, "LIKEWISE_ATTEMPT": str(brief.attempt + 1)}
    argv = command_words(command, task=brief.task.name)
    text = clean(render_brief(brief))
    shown = start.without_matching(ctx.project.hidden)
    with ctx.workspace(shown) as workspace:
        kept = [f"/{path}" for path in workspace.mounts]
        # What `setup` made is not the coder's doing.
        before = shown
        if ctx.project.config.setup:
            before = shown.capture(workspace.folder, kept)
        launch = Launch(argv, workspace.folder, env, coder.network, workspace.mounts)
        finished = ctx.sandbox.run(launch, timeout_s=coder.timeout_s, stdin=text.encode())
        output, problem = _redacted(finished.output, passed), _problem(finished, coder.timeout_s)
        if finished.exit_code in _CANNOT_RUN or _never_started(finished):
            raise _start_fault("`coder.command`", output)
        try:
            changes = before.changes(before.capture(workspace.folder, kept))
        except GitFailed as error:
            if error.cause == "disk_fault" or not workspace.folder.exists():
                raise
            changes, problem = {}, f"The coder left files that git cannot take ({error})."
    with ctx.db.transaction() as tx:
        data = {"brief": text, "output": output, "exit_code": finished.exit_code}
        events.record(tx, ctx.thread_id, "coder.command", problem or f"The coder's command ran: {argv[0]}", data)
    summary = output.strip()[-1000:] or f"Ran `{command}`."
    return start.with_entries(changes), summary, problem and f"{problem}\n{shorten(output, 4000)}".strip()


def project_tools(ctx: AgentContext, brief: Brief, files: Files) -> list[Tool]:
    declared = ctx.project.config.coder.tools
    return [tool(one.name, Input, partial(_run_tool, ctx, brief, files, one), about=one.about) for one in declared]


def _run_tool(ctx: AgentContext, brief: Brief, files: Files, declared: config.ProjectTool, asked: Input) -> str:
    """It sees the coder's work so far. What it changes is thrown away."""
    passed = _passed_env(ctx, declared.env)
    # An argument cannot be as long as a reply. The whole is on stdin.
    argv = command_words(declared.run, task=brief.task.name, input=asked.input[:30_000])
    with ctx.workspace(files.tree().without_matching(ctx.project.hidden)) as workspace:
        env = passed | {"LIKEWISE_TASK": brief.task.name}
        launch = Launch(argv, workspace.folder, env, declared.network, workspace.mounts)
        model_names_program = "{input}" in command_words(declared.run)[0]
        try:
            finished = ctx.sandbox.run(launch, timeout_s=TOOL_TIMEOUT_S, stdin=asked.input.encode())
        except ProgramMissing:
            if not model_names_program:
                raise
            finished = Finished(127, f"{argv[0]}: not found")
    if _never_started(finished) and not model_names_program:
        raise _start_fault(f"The tool `{declared.name}`", _redacted(finished.output, passed))
    ending = f"Killed after {TOOL_TIMEOUT_S} s" if finished.exit_code is None else f"Exit code {finished.exit_code}"
    return f"{ending}\n{_redacted(finished.output, passed)}"


def _passed_env(ctx: AgentContext, names: Sequence[str]) -> dict[str, str]:
    try:
        return ctx.settings.passed_env(names)
    except BadInput as error:
        raise Fault("harness_fault", f"{error} Then run `likewise retry`.") from None


def _redacted(output: str, passed: Mapping[str, str]) -> str:
    for name, value in sorted(passed.items(), key=lambda item: -len(item[1])):
        if len(value) >= _SHORTEST_SECRET:
            output = output.replace(value, f"${name}")
    return output


def _never_started(finished: Finished) -> bool:
    return bool(finished.exit_code and _NOT_STARTED.match(finished.output))


def _start_fault(what: str, output: str) -> Fault:
    return Fault(
        "harness_fault",
        f"{what} could not start a program ({shorten(output.strip(), 300)}). Put the program on the worker's PATH "
        "or make it executable, and run `likewise retry`.",
    )


def _problem(finished: Finished, timeout_s: float) -> str | None:
    if finished.exit_code is None:
        return f"The coder's command was killed at a limit: {timeout_s:g} s (`coder.timeout_s`), or too much output."
    if finished.exit_code:
        return f"The coder's command exited with code {finished.exit_code}."
    return None
