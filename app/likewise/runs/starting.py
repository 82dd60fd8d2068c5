"""Start a run. Everything that can be checked is checked before anything is stored."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from likewise.base.errors import BadInput, Conflict, Forbidden
from likewise.base.settings import Settings
from likewise.base.values import Value, digest
from likewise.infra.app_context import AppContext
from likewise.infra.git.command import GitFailed
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Tree
from likewise.infra.postgres.database import Tx, new_id
from likewise.llm.model import check_model_settings
from likewise.project.config import CONFIG_NAME
from likewise.project.loading import blobs, load_project
from likewise.project.plan import Project, TaskPlan
from likewise.runs import findings, runs, tasks
from likewise.runs.runs import NewRun, Run
from likewise.spec.task_inputs import task_inputs
from likewise.threads import audit, events, threads
from likewise.verifier.harness.cases import check_cases, load_cases
from likewise.verifier.search.input_schema import read_input_schema
from likewise.verifier.spec_file import read_spec_file


class StartRequest(Value):
    repo: str
    ref: str = "HEAD"
    config: str = CONFIG_NAME
    on_behalf_of: str | None = None
    builds_on: str | None = None


@dataclass(frozen=True)
class Prepared:
    repo: str
    commit: str
    folder: str
    tree: Tree
    project: Project
    plans: list[TaskPlan]


def start_run(
    ctx: AppContext, request: StartRequest, actor: str, *, idempotency_key: str | None = None, any_repo: bool = False
) -> Run:
    for name, text in {**dict(request), "Idempotency-Key": idempotency_key}.items():
        if text is not None and not (text.isprintable() and 0 < len(text.encode()) <= 1000):
            raise BadInput(f"`{name}` must be one line of text, of 1 to 1,000 bytes.")
    if not any_repo:
        _check_allowed(request.repo, ctx.settings)
    with ctx.db.read() as tx:
        if earlier := _run_with_same_key(tx, request, actor, idempotency_key):
            return earlier
        if request.builds_on:
            runs.get(tx, request.builds_on)
    prepared = prepare(ctx.settings, request)
    _check_settings(ctx.settings, prepared.project)
    run_id = new_id("run")
    new = NewRun(
        id=run_id,
        repo=prepared.repo,
        ref=request.ref,
        base_commit=prepared.commit,
        folder=prepared.folder,
        project=prepared.project,
        branch=f"likewise/{run_id}",
        started_by=actor,
        on_behalf_of=request.on_behalf_of,
        builds_on=request.builds_on,
        idempotency_key=idempotency_key,
        request_digest=digest(request),
    )
    inputs = task_inputs(prepared.project, prepared.plans, blobs(prepared.tree))
    with ctx.db.transaction() as tx:
        if runs.create(tx, new):
            _create_threads(tx, new, prepared.plans, inputs)
            if ctx.settings.replay:
                runs.mark_replayed(tx, run_id)
        return _run_with_same_key(tx, request, actor, idempotency_key) or runs.get(tx, run_id)


def prepare(settings: Settings, request: StartRequest) -> Prepared:
    repo = _located(request.repo)
    config = PurePosixPath(request.config)
    if config.is_absolute() or ".." in config.parts or not config.name:
        raise BadInput(f"`config` is {request.config!r}. Give a path inside the repository, such as {CONFIG_NAME}.")
    folder = "/".join(config.parent.parts)
    mirror = Mirror(settings.cache, repo)
    try:
        commit = mirror.resolve(request.ref)
        tree = mirror.tree(commit, folder)
    except GitFailed as error:
        raise BadInput(
            f"{repo} cannot be read as a git repository. Check the address and access to it. ({error})"
        ) from None
    project, plans = load_project(tree, config.name)
    check_cases(tree, plans)
    for plan in plans:
        schema_file = project.config.verify.inputs_file(plan.name)
        if schema_file and not project.config.plan.by_model:
            read_input_schema(tree, schema_file).check_cases(load_cases(tree, plan).inputs, plan.cases)
    if project.config.spec not in ("model", "none") and not project.config.plan.by_model:
        for plan in plans:
            read_spec_file(project, plan, tree)
    return Prepared(repo, commit, folder, tree, project, plans)


def _create_threads(tx: Tx, run: NewRun, plans: list[TaskPlan], inputs: dict[str, dict[str, str]]) -> None:
    threads.create(tx, run.id, "run", [run.id])
    if not run.project.config.plan.by_model:
        tasks.create(tx, run.id, plans, inputs)
    if run.builds_on:
        for answer in findings.answers(tx, run.builds_on):
            findings.add(tx, run.id, None, answer)
    facts = {"repo": run.repo, "commit": run.base_commit, "on_behalf_of": run.on_behalf_of}
    audit.record(tx, run.started_by, "run.started", run_id=run.id, detail=facts)
    events.record(tx, run.id, "run_started", f"Started from {run.base_commit[:10]}; work lands on {run.branch}.", facts)
    threads.wake(tx, run.id)


def _run_with_same_key(tx: Tx, request: StartRequest, actor: str, key: str | None) -> Run | None:
    earlier = runs.by_key(tx, actor, key) if key else None
    if earlier and earlier.request_digest != digest(request):
        raise Conflict(
            f"This Idempotency-Key started {earlier.id} with a different request. Use a new key for a new run.",
            code="idempotency_key_reused",
        )
    return earlier


def _local_path(repo: str) -> Path | None:
    if repo.startswith("file://"):
        return Path(unquote(urlsplit(repo).path).replace("\0", "")).resolve()
    if ":" in repo.split("/")[0]:
        return None
    return Path(repo).resolve()


def _located(repo: str) -> str:
    path = _local_path(repo)
    try:
        missing = path is not None and not path.is_dir()
    except OSError:
        missing = True
    if missing:
        raise BadInput(f"There is no repository at {repo}. Name a folder that the workers can reach, or a git URL.")
    return str(path or repo)


def _check_allowed(repo: str, settings: Settings) -> None:
    if not any(_is_under(repo, allowed) for allowed in settings.repos):
        raise Forbidden(
            f"{repo} is not a repository that callers may name. The operator can add it to LIKEWISE_REPOS.",
            code="repo_not_allowed",
        )


def _is_under(repo: str, allowed: str) -> bool:
    if path := _local_path(repo):
        folder = _local_path(allowed)
        return folder is not None and path.is_relative_to(folder)
    # A prefix ends at a separator, so git.example.com does not let git.example.com.evil.test in.
    prefix = allowed if allowed.endswith(("/", ":")) else f"{allowed}/"
    return ".." not in unquote(repo) and (
        repo.removesuffix(".git") == allowed.removesuffix(".git") or repo.startswith(prefix)
    )


def _check_settings(settings: Settings, project: Project) -> None:
    config = project.config
    check_model_settings(settings, config)
    settings.passed_env(
        [*config.verify.env, *config.coder.env, *(name for tool in config.coder.tools for name in tool.env)]
    )
