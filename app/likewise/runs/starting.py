"""Start a run. Everything that can be checked is checked before anything is stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

from likewise.base.errors import BadInput, Conflict, Forbidden
from likewise.base.settings import Settings
from likewise.base.values import Value, digest
from likewise.infra.app_context import AppContext
from likewise.infra.git.addresses import entries_allowing, local_path, login_in, safe_to_show
from likewise.infra.git.filters import check_filters
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Tree
from likewise.infra.postgres.database import Tx, new_id
from likewise.llm.model import check_model_settings
from likewise.project.config import CONFIG_NAME
from likewise.project.loading import blobs, load_project
from likewise.project.plan import Project, TaskPlan
from likewise.runs import findings, runs, tasks
from likewise.runs.repository_checks import explaining_git, try_push
from likewise.runs.runs import NewRun, Run
from likewise.spec.task_inputs import task_inputs
from likewise.threads import audit, events, threads
from likewise.verifier.changes.old_code import check_changes
from likewise.verifier.harness.cases import check_cases, load_cases
from likewise.verifier.search.input_schema import read_input_schema
from likewise.verifier.spec_file import read_spec_file


class StartRequest(Value):
    repo: str
    ref: str = "HEAD"
    config: str = CONFIG_NAME
    on_behalf_of: str | None = None
    builds_on: str | None = None
    commit: str | None = None  # what `ref` named when it was previewed, to start from even if `ref` has moved


@dataclass(frozen=True)
class Prepared:
    repo: str
    commit: str
    folder: str
    tree: Tree
    project: Project
    plans: list[TaskPlan]


def preview_run(settings: Settings, request: StartRequest) -> Prepared:
    """What `start_run` would start from, after its checks. Nothing is stored, and nothing is pushed."""
    _check_request(settings, request, any_repo=False)
    return _prepare_to_run(settings, request)


def start_run(
    ctx: AppContext, request: StartRequest, actor: str, *, idempotency_key: str | None = None, any_repo: bool = False
) -> Run:
    _check_line("Idempotency-Key", idempotency_key)
    _check_request(ctx.settings, request, any_repo=any_repo)
    with ctx.db.read() as tx:
        if earlier := _run_with_same_key(tx, request, actor, idempotency_key):
            return earlier
        if request.builds_on:
            runs.get(tx, request.builds_on)
    prepared = _prepare_to_run(ctx.settings, request)
    mirror = Mirror.open(ctx.settings, prepared.repo)
    dropped_login = bool(login_in(request.repo))
    with _blaming("repo"), explaining_git(mirror, "cannot be pushed to", dropped_login=dropped_login):
        try_push(mirror, prepared.commit, ctx.settings.branch_prefix)
        base_branch = mirror.branch_named(request.ref)
    run_id = new_id("run")
    new = NewRun(
        id=run_id,
        repo=prepared.repo,
        ref=request.ref,
        base_commit=prepared.commit,
        folder=prepared.folder,
        project=prepared.project,
        branch=ctx.settings.branch_prefix + run_id,
        started_by=actor,
        on_behalf_of=request.on_behalf_of,
        builds_on=request.builds_on,
        idempotency_key=idempotency_key,
        request_digest=digest(request),
        base_branch=base_branch,
    )
    inputs = task_inputs(prepared.project, prepared.plans, blobs(prepared.tree))
    with ctx.db.transaction() as tx:
        if runs.create(tx, new):
            _create_threads(tx, new, prepared.plans, inputs)
            if ctx.settings.replay:
                runs.mark_replayed(tx, run_id)
        return _run_with_same_key(tx, request, actor, idempotency_key) or runs.get(tx, run_id)


def prepare(settings: Settings, request: StartRequest, mirror: Mirror | None = None) -> Prepared:
    """`mirror` is that of an earlier run on this repository."""
    with _blaming("repo"):
        repo = _located(safe_to_show(request.repo))
    with _blaming("config"):
        folder, config_name = _split_config(request.config)
    mirror = mirror or Mirror.open(settings, repo)
    dropped_login = bool(login_in(request.repo))
    with _blaming("repo"), explaining_git(mirror, "cannot be read as a git repository", dropped_login=dropped_login):
        with _blaming("ref"):
            commit = mirror.resolve(request.ref)
            if request.commit and request.commit != commit:
                commit = mirror.resolve(request.commit)
        with _blaming("config"):
            tree = mirror.tree(commit, folder)
        check_filters(tree, mirror.remote.clone)
        with _blaming("config"):
            project, plans = load_project(tree, config_name)
    with _blaming("config"):
        _check_files(tree, project, plans)
    return Prepared(repo, commit, folder, tree, project, plans)


def runs_under_way(tx: Tx, prepared: Prepared) -> list[str]:
    """The ids of the latest few runs of the same config that have not ended."""
    rows = tx.execute(
        "SELECT id FROM runs WHERE outcome IS NULL AND repo = %s AND folder = %s AND project ->> 'config_name' = %s"
        " ORDER BY seq DESC LIMIT 3",
        (prepared.repo, prepared.folder, prepared.project.config_name),
    )
    return [row["id"] for row in rows]


def _prepare_to_run(settings: Settings, request: StartRequest) -> Prepared:
    prepared = prepare(settings, request)
    _check_settings(settings, prepared.project)
    with _blaming("config"):
        check_changes(prepared.project, prepared.plans, prepared.tree)
    return prepared


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    """Mark a refusal as being about this field of the request, unless a block within has named another."""
    try:
        yield
    except (BadInput, Forbidden) as refusal:
        refusal.field = refusal.field or field
        raise


def _check_request(settings: Settings, request: StartRequest, *, any_repo: bool) -> None:
    for name, text in request:
        with _blaming(name):
            _check_line(name, text)
    if not any_repo:
        with _blaming("repo"):
            _check_allowed(safe_to_show(request.repo), settings)


def _check_line(name: str, text: str | None) -> None:
    if text is not None and not (text.isprintable() and 0 < len(text.encode()) <= 1000):
        raise BadInput(f"`{name}` must be one line of text, of 1 to 1,000 bytes.")


def _split_config(path: str) -> tuple[str, str]:
    """Its folder and its name."""
    config = PurePosixPath(path)
    if config.is_absolute() or ".." in config.parts or not config.name:
        raise BadInput(f"`config` is {path!r}. Give a path inside the repository, such as {CONFIG_NAME}.")
    return "/".join(config.parent.parts), config.name


def _check_files(tree: Tree, project: Project, plans: list[TaskPlan]) -> None:
    check_cases(tree, plans)
    for plan in plans:
        schema_file = project.config.verify.inputs_file(plan.name)
        if schema_file and not project.config.plan.by_model:
            read_input_schema(tree, schema_file).check_cases(load_cases(tree, plan).inputs, plan.cases)
    if project.config.spec not in ("model", "none") and not project.config.plan.by_model:
        for plan in plans:
            read_spec_file(project, plan, tree)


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


def _located(repo: str) -> str:
    path = local_path(repo)
    try:
        missing = path is not None and not path.is_dir()
    except OSError:
        missing = True
    if missing:
        raise BadInput(f"There is no repository at {repo}. Name a folder that the workers can reach, or a git URL.")
    return str(path or repo)


def _check_allowed(repo: str, settings: Settings) -> None:
    if not entries_allowing(repo, settings.repos):
        raise Forbidden(
            f"{repo} is not a repository that callers may name. The operator can add it to LIKEWISE_REPOS.",
            code="repo_not_allowed",
        )


def _check_settings(settings: Settings, project: Project) -> None:
    config = project.config
    check_model_settings(settings, config)
    of_steps = [name for step in config.setup for name in step.env]
    of_tools = [name for tool in config.coder.tools for name in tool.env]
    settings.passed_env([*config.verify.env, *config.coder.env, *of_steps, *of_tools])
