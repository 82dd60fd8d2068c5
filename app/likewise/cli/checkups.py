"""What `likewise doctor` checks. Each check exercises its subject, and a failed one does not stop the others."""

import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from likewise.base.errors import BadInput, Fault, LikewiseError
from likewise.base.settings import Settings, load_settings
from likewise.base.text import counted, shorten
from likewise.base.toml_files import parse_toml
from likewise.compare.answers import read_reply
from likewise.infra.git.clones import locate, uncommitted
from likewise.infra.git.command import git, git_version
from likewise.infra.postgres.fitness import describe_database
from likewise.infra.sandbox import open_sandbox, sandbox_problem
from likewise.llm.chat import Exchange, Model, ModelRequest, Overflow, Role, Signature, Step
from likewise.llm.endpoint import Endpoint, endpoint_for
from likewise.llm.model import check_model_settings, open_model
from likewise.project.config import CONFIG_NAME, Config
from likewise.project.config_fields import command_words
from likewise.runs.repository_checks import check_repository
from likewise.verifier.harness.baseline import record
from likewise.verifier.kinds.table import harness_for
from likewise.verifier.oracle import Oracle
from likewise.verifier.retirement.retired_tree import RetiredTree
from likewise.verifier.snapshot import take_snapshot
from likewise.verifier.working_tree import WorkingTree
from likewise.wiring import database_url

State = Literal["ok", "note", "problem"]
Diagnosis = tuple[State, str]

_BEST_TO_WORST: tuple[State, ...] = ("ok", "note", "problem")
_ROLES: tuple[Role, ...] = ("spec", "coder", "judge")
_PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
_SUMMARY = {"type": "object", "properties": {"summary": {"type": "string"}}, "required": ["summary"]}
_TOOLS = [Signature("read", "Read a file.", _PATH), Signature("finish", "End the conversation.", _SUMMARY)]
# The parts of a fault's message that only apply during a run.
_ADVICE_FOR_A_RUN = re.compile(r",? restart the workers.*| and run `likewise retry`\.| The call is tried again later\.")


class Checkup(NamedTuple):
    name: str
    state: State
    detail: str


def check_all(path: Path) -> list[Checkup]:
    try:
        settings = load_settings()
    except BadInput as error:
        return [_run_check("git", _git), Checkup("settings", "problem", str(error))]
    project = _ProjectCheck(path, settings)
    return [
        _run_check("git", _git),
        _run_check("config", project.check),
        _run_check("repository", project.check_repository),
        _run_check("sandbox", lambda: _sandbox(settings)),
        _run_check("old code", project.check_old_code),
        _run_check("database", lambda: _database(settings)),
        _run_check("model", lambda: _model(settings, project.config)),
    ]


def _run_check(name: str, check: Callable[[], Diagnosis]) -> Checkup:
    try:
        return Checkup(name, *check())
    except (LikewiseError, OSError) as error:
        return Checkup(name, "problem", str(error))


def _git() -> Diagnosis:
    return "ok", git_version()


class _ProjectCheck:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._file = path if path.is_file() else path / CONFIG_NAME
        self._settings = settings
        self._oracle: Oracle | None = None
        self.config: Config | None = None

    def check(self) -> Diagnosis:
        folder = self._file.parent
        if folder.is_dir() and not self._file.exists():
            return "note", f"There is no {CONFIG_NAME} in {folder.resolve()}. `likewise init` writes one."
        if folder.is_dir() and _has_no_commit(folder):
            return "problem", "The repository has no commit yet. Commit the old code and the config."
        # The sandbox has a check of its own, so a broken one must not fail this check.
        unconfined = self._settings.model_copy(update={"sandbox": "off"})
        if self._file.is_file():
            self.config = parse_toml(self._file.read_bytes(), self._file.name, Config)
        if self.config and self.config.retired:
            frozen = RetiredTree(take_snapshot(self._file, "HEAD", unconfined), unconfined).choose(None)
            return "ok", f"{self._file.name} is valid, with frozen answers for {counted(len(frozen), 'task')}."
        working = WorkingTree(self._file, "HEAD", unconfined)
        assert self.config
        tasks = working.choose(None)
        if missing := _missing_programs(self.config, tasks[0].name):
            return "problem", f"{self._file.name} runs {', '.join(missing)}, which is not on PATH. Install it."
        valid = f"{self._file.name} is valid, with {counted(len(tasks), 'task')}."
        self._oracle = working.oracle(tasks[0])
        if uncommitted(folder):
            return "note", f"{valid} Some changes are not committed, and `likewise run` sees only what is."
        return "ok", valid

    def check_repository(self) -> Diagnosis:
        if not self._file.exists() or _has_no_commit(self._file.parent):
            return "note", "Not checked, as that needs a config and a commit."
        return "ok", check_repository(self._settings, self._file)

    def check_old_code(self) -> Diagnosis:
        """The first case of the first task, after `setup`, and in the sandbox that a run would use."""
        if self.config and self.config.retired:
            return "ok", "It is retired, and its frozen answers stand in for it."
        if self._oracle is None:
            return "note", "Not run, as that needs a config that works."
        if self._settings.sandbox == "required" and sandbox_problem():
            return "note", "Not run, as that needs the sandbox."
        task = self._oracle.task
        case_id = next(iter(self._oracle.cases.inputs), None)
        if case_id is None:
            return "note", f"Not run, as {task.cases} holds no case yet."
        sandbox = open_sandbox(self._settings, hide=[locate(self._file.parent)[0]])
        oracle = replace(self._oracle, sandbox=sandbox, settings=self._settings)
        # Not the cached baseline, which says only that the case ran once.
        baseline = record(lambda: oracle.harness("old", oracle.base), {case_id: oracle.cases.inputs[case_id]}, [])
        which = f"case {case_id} of {task.name}"
        if baseline.faults:
            return "problem", " ".join(
                [f"It cannot run {which}.", *baseline.faults, shorten(baseline.log, 1000)]
            ).strip()
        answer = shorten(baseline.answers[case_id], 200)
        if read_reply(baseline.answers[case_id]).kind != "output":
            return "note", f"It runs, but refuses {which}. Check that this is meant: {answer}"
        return "ok", f"It answers {which}: {answer}"


def _has_no_commit(folder: Path) -> bool:
    return git("rev-parse", "--verify", "--quiet", "HEAD", cwd=folder, remote=True, allow=(0, 1, 128)).returncode == 1


def _missing_programs(config: Config, task: str) -> list[str]:
    """Programs given by path are skipped, because `setup` may build them."""
    programs = {command_words(command)[0] for command in config.commands()}
    for side in (config.verify.old, config.verify.new):
        programs.update(harness_for(side, task).programs())
    return sorted(name for name in programs if "/" not in name and "{" not in name and not shutil.which(name))


def _sandbox(settings: Settings) -> Diagnosis:
    without = "Without a sandbox, unreviewed code runs with your rights, and no task is low risk."
    if settings.sandbox == "off":
        return "note", f"LIKEWISE_SANDBOX is `off`. {without}"
    if problem := sandbox_problem():
        detail = f"No sandbox: {problem} {without}"
        if settings.sandbox == "required":
            return "problem", detail
        return "note", detail
    return "ok", "bubblewrap runs."


def _database(settings: Settings) -> Diagnosis:
    with database_url(settings) as url:
        described = describe_database(url)
    if not settings.database_url:
        described += f" It is embedded, in {settings.home}."
    return "ok", described


def _model(settings: Settings, config: Config | None) -> Diagnosis:
    if not settings.has_model:
        detail = (
            "No model is set. `likewise verify` needs none. For `likewise run`, set LIKEWISE_MODEL and "
            "OPENAI_API_KEY, and OPENAI_BASE_URL for another provider."
        )
        if config and config.needs_model:
            return "problem", detail
        return "note", detail
    if config:
        check_model_settings(settings, config)
    model = open_model(settings.model_copy(update={"model_timeout_s": min(settings.model_timeout_s, 60)}))
    if model.replayed:
        return (
            "note",
            f"LIKEWISE_REPLAY is set, so {model.replayed} replies from {settings.replay} stand in for a model.",
        )
    alike: dict[Endpoint, list[Role]] = {}
    for role in _ROLES:
        alike.setdefault(endpoint_for(settings, role), []).append(role)
    probes = [_probe_model(model, roles, settings) for roles in alike.values()]
    worst = max((state for state, _ in probes), key=_BEST_TO_WORST.index)
    return worst, " ".join(detail for _, detail in probes)


def _probe_model(model: Model, roles: list[Role], settings: Settings) -> Diagnosis:
    """Two calls, since some providers refuse only a conversation that has a tool's result in it."""
    name = model.name(roles[0])
    if len(roles) < len(_ROLES):
        name += f" ({', '.join(roles)})"
    opening = "Call `read` on note.txt. Once you have its text, call `finish` with it."
    request = ModelRequest(
        Step("doctor", roles[0], 1, 1), "This is a test.", _TOOLS, opening, [], settings.reply_tokens
    )
    try:
        reply = model.complete(request)
        if reply.ended == "complete":
            exchange = Exchange(reply, ["All is well."] * len(reply.calls))
            reply = model.complete(replace(request, step=request.step._replace(number=2), exchanges=[exchange]))
    except Fault as fault:
        return "problem", f"{name}: {_ADVICE_FOR_A_RUN.sub('', str(fault)).rstrip('.')}."
    except Overflow:
        return (
            "problem",
            f"{name} has no room for a reply of {settings.reply_tokens:,} tokens. Lower LIKEWISE_REPLY_TOKENS.",
        )
    if reply.ended == "truncated":
        return "problem", f"{name} was cut off after {settings.reply_tokens:,} tokens. Raise LIKEWISE_REPLY_TOKENS."
    if reply.ended == "complete":
        return "ok", f"{name} answers, and calls tools."
    cure = "It may be too weak for this work."
    if settings.model_output == "tools":
        cure = "Try LIKEWISE_MODEL_OUTPUT=json."
    return "note", f"{name} answers, but called no tool when asked to. {cure}"
