"""What `likewise doctor` checks. Each check really uses the thing, and none stops the others."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from likewise.base.errors import BadInput, Fault, LikewiseError
from likewise.base.settings import Settings, load_settings
from likewise.base.text import counted
from likewise.base.toml_files import parse_toml
from likewise.infra.git.command import git
from likewise.infra.postgres.fitness import describe_database
from likewise.infra.sandbox import sandbox_problem
from likewise.llm.chat import Model, ModelRequest, Overflow, Role, Signature, Step
from likewise.llm.model import check_model_settings, open_model
from likewise.project.config import CONFIG_NAME, Config, command_words
from likewise.verifier.working_tree import WorkingTree
from likewise.wiring import database_url

State = Literal["ok", "note", "problem"]
Found = tuple[State, str]

_ROLES: tuple[Role, ...] = ("spec", "coder", "judge")
_FINISH = Signature("finish", "End the conversation.", {"type": "object", "properties": {}})
_ADVICE_FOR_A_RUN = re.compile(r",? restart the workers.*| and run `likewise retry`\.| The call is tried again later\.")


class Checkup(NamedTuple):
    name: str
    state: State
    detail: str


def check_all(path: Path) -> list[Checkup]:
    try:
        settings = load_settings()
    except BadInput as error:
        return [_attempt("git", _git), Checkup("settings", "problem", str(error))]
    project = _ProjectCheck(path, settings)
    return [
        _attempt("git", _git),
        _attempt("config", project.check),
        _attempt("sandbox", lambda: _sandbox(settings)),
        _attempt("database", lambda: _database(settings)),
        _attempt("model", lambda: _model(settings, project.config)),
    ]


def _attempt(name: str, check: Callable[[], Found]) -> Checkup:
    try:
        return Checkup(name, *check())
    except (LikewiseError, OSError) as error:
        return Checkup(name, "problem", str(error))


def _git() -> Found:
    if not shutil.which("git"):
        return "problem", "git is not installed. Get it with `apt install git` or `brew install git`."
    return "ok", git("--version", cwd=Path("/")).stdout.decode(errors="replace").strip()


class _ProjectCheck:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._file = path if path.is_file() else path / CONFIG_NAME
        self._settings = settings
        self.config: Config | None = None

    def check(self) -> Found:
        folder = self._file.parent
        if folder.is_dir() and not self._file.exists():
            return "note", f"There is no {CONFIG_NAME} in {folder.resolve()}. `likewise init` writes one."
        if folder.is_dir() and _has_no_commit(folder):
            return "problem", "The repository has no commit yet. Commit the old code and the config."
        # Whether the sandbox works is the next check's business.
        working = WorkingTree(self._file, "HEAD", self._settings.model_copy(update={"sandbox": "off"}))
        self.config = parse_toml(self._file.read_bytes(), self._file.name, Config)
        tasks = working.choose(None)
        if missing := _missing_programs(self.config):
            return "problem", f"{self._file.name} runs {', '.join(missing)}, which is not on PATH. Install it."
        valid = f"{self._file.name} is valid, with {counted(len(tasks), 'task')}."
        if git("--no-optional-locks", "status", "--porcelain", "--", ".", cwd=folder, remote=True).stdout:
            return "note", f"{valid} Some changes are not committed, and `likewise run` sees only what is."
        return "ok", valid


def _has_no_commit(folder: Path) -> bool:
    return git("rev-parse", "--verify", "--quiet", "HEAD", cwd=folder, remote=True, allow=(0, 1, 128)).returncode == 1


def _missing_programs(config: Config) -> list[str]:
    """A program given by its path may be one that `setup` builds."""
    programs = {command_words(command)[0] for command in config.commands()}
    return sorted(name for name in programs if "/" not in name and "{" not in name and not shutil.which(name))


def _sandbox(settings: Settings) -> Found:
    without = "Without a sandbox, unreviewed code runs with your rights, and no task is low risk."
    if settings.sandbox == "off":
        return "note", f"LIKEWISE_SANDBOX is `off`. {without}"
    if problem := sandbox_problem():
        cure = "It needs Linux, `apt install bubblewrap` and unprivileged user namespaces."
        return "problem" if settings.sandbox == "required" else "note", f"No sandbox: {problem}. {cure} {without}"
    return "ok", "bubblewrap runs."


def _database(settings: Settings) -> Found:
    with database_url(settings) as url:
        described = describe_database(url)
    return "ok", described if settings.database_url else f"{described} It is embedded, in {settings.home}."


def _model(settings: Settings, config: Config | None) -> Found:
    if not settings.has_model:
        return "problem" if config and config.needs_model else "note", (
            "No model is set. `likewise verify` needs none. For `likewise run`, set LIKEWISE_MODEL and "
            "OPENAI_API_KEY, and OPENAI_BASE_URL for another provider."
        )
    if config:
        check_model_settings(settings, config)
    model = open_model(settings.model_copy(update={"model_timeout_s": min(settings.model_timeout_s, 60)}))
    if model.replayed:
        return (
            "note",
            f"LIKEWISE_REPLAY is set, so {model.replayed} replies from {settings.replay} stand in for a model.",
        )
    roles = {model.name(role): role for role in _ROLES}
    found = [_greet(model, role, settings) for role in roles.values()]
    states = {state for state, _ in found}
    return "problem" if "problem" in states else "note" if "note" in states else "ok", " ".join(
        text for _, text in found
    )


def _greet(model: Model, role: Role, settings: Settings) -> Found:
    name = model.name(role)
    request = ModelRequest(
        Step("doctor", role, 1, 1), "This is a test.", [_FINISH], "Call `finish`.", [], settings.reply_tokens
    )
    try:
        reply = model.complete(request)
    except Fault as fault:
        return "problem", f"{name}: {_ADVICE_FOR_A_RUN.sub('', str(fault)).rstrip('.')}."
    except Overflow:
        return (
            "problem",
            f"{name} has no room for a reply of {settings.reply_tokens:,} tokens. Lower LIKEWISE_REPLY_TOKENS.",
        )
    if reply.calls:
        return "ok", f"{name} answers, and calls tools."
    cure = (
        "Try LIKEWISE_MODEL_OUTPUT=json." if settings.model_output == "tools" else "It may be too weak for this work."
    )
    return "note", f"{name} answers, but called no tool when asked to. {cure}"
