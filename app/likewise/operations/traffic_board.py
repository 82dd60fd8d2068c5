"""Traffic as on-call reads it: by project, by run and by task. What a page reads does not grow with the tasks."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.app_context import AppContext
from likewise.infra.git.addresses import without_login
from likewise.infra.postgres.database import Tx
from likewise.rollouts import rollout_steps, rollouts
from likewise.rollouts.line import flag_states
from likewise.rollouts.line.flag_state import FlagState
from likewise.rollouts.rollout import RolloutStep
from likewise.runs import runs, tasks

# Most urgent first, which is the order that they are shown in.
FlagGroup = Literal["rolling_back", "canary", "waiting", "rolled_back", "promoted"]

FLAGS_PER_PAGE = 50
PROJECTS_PER_PAGE = 10
_FLAGS_AMONG_PROJECTS = 10
_MOST_UNDER_WAY = 20
_MOST_OF_A_THREAD = 10

_ON_THE_LINE = "(holds OR status = 'waiting')"
_GROUP = """CASE WHEN status IN ('rolling_back', 'rolled_back') AND NOT confirmed THEN 'rolling_back'
    WHEN status = 'live' AND step IS NOT NULL THEN 'canary' WHEN status = 'live' THEN 'waiting' ELSE status END"""
_URGENCY = f"array_position(%(groups)s::text[], {_GROUP})"
_GROUPS = list(get_args(FlagGroup))


class Deployment(Value):
    repo: str
    folder: str
    run: str  # any one of the project, which names it in a link
    deployed: str | None
    deployed_at: datetime | None
    unsettled: str | None  # the commit of a later deploy, which has not succeeded
    under_way: bool  # that deploy is running; otherwise it has failed
    unapproved: int  # releases whose review is open


@dataclass(frozen=True)
class Flags:
    counts: dict[FlagGroup, int]
    shown: list[FlagState]
    more: int  # that match, beyond those that are shown
    next_page: int = 0  # of its project, on which the first of those is


@dataclass(frozen=True)
class Board:
    projects: list[tuple[Deployment, Flags]]
    more_projects: bool


@dataclass(frozen=True)
class Release:
    state: FlagState
    steps: list[RolloutStep]


def board(ctx: AppContext, run_id: str | None, group: FlagGroup | None, name: str, page: int) -> Board:
    """With a run, a page of its project's flags. Otherwise a page of projects, each with its most urgent flags."""
    with ctx.db.snapshot() as tx:
        if run_id:
            [project] = _deployments(tx, runs.get(tx, run_id).id, 0)
            flags = _flags(ctx, tx, project, group, name, page * FLAGS_PER_PAGE, FLAGS_PER_PAGE)
            return Board([(project, flags)], False)
        found = _deployments(tx, None, page * PROJECTS_PER_PAGE)
        limit = FLAGS_PER_PAGE if len(found) == 1 else _FLAGS_AMONG_PROJECTS
        projects = [(each, _flags(ctx, tx, each, group, name, 0, limit)) for each in found[:PROJECTS_PER_PAGE]]
        return Board(projects, len(found) > PROJECTS_PER_PAGE)


def of_run(ctx: AppContext, run_id: str) -> Flags:
    """The counts of its tasks' flags, and those of them that are under way."""
    own = f"{_ON_THE_LINE} AND run_id = %(run)s AND thread_id <> run_id"
    under_way = ["rolling_back", "canary", "waiting"]
    with ctx.db.read() as tx:
        counts = _counts(tx, own, run=run_id)
        # Whoever is waited for must find their canary among the few that are shown.
        asks = "EXISTS (SELECT 1 FROM reviews WHERE thread_id = rollouts.thread_id AND closed_at IS NULL)"
        where = f"{own} AND {_GROUP} = ANY(%(groups)s) ORDER BY {_URGENCY} > 1, NOT {asks}, {_URGENCY}, seq"
        found = rollouts.select(tx, f"{where} LIMIT %(limit)s", run=run_id, groups=under_way, limit=_MOST_UNDER_WAY)
        total = sum(count for group, count in counts.items() if group in under_way)
        return Flags(counts, flag_states.read(tx, found, ctx.settings.lease_s), max(0, total - len(found)))


def of_thread(ctx: AppContext, run_id: str, task_id: str | None) -> list[Release]:
    """The latest rollouts of a task's code, whoever's they are, or a run's run-wide ones. Newest first."""
    with ctx.db.read() as tx:
        task = tasks.get(tx, task_id) if task_id else None
        latest = flag_states.serving(tx, runs.get(tx, run_id), task)
        if latest is None:
            return []
        where = "thread_id = %(thread)s ORDER BY seq DESC LIMIT %(limit)s"
        found = rollouts.select(tx, where, thread=latest.thread_id, limit=_MOST_OF_A_THREAD)
        steps = rollout_steps.of_rollouts(tx, [each.id for each in found])
        return [Release(each, steps[each.rollout.id]) for each in flag_states.read(tx, found, ctx.settings.lease_s)]


def on_the_way_back(ctx: AppContext, run_id: str | None) -> list[FlagState]:
    with ctx.db.read() as tx:
        return flag_states.read(tx, flag_states.on_the_way_back(tx, run_id, FLAGS_PER_PAGE), ctx.settings.lease_s)


def _deployments(tx: Tx, run_id: str | None, offset: int) -> list[Deployment]:
    """The projects that have a flag, the most urgent first. With a run, its project whether it has one or not."""
    projects = (
        f"SELECT repo, folder, min(run_id) AS run, min({_URGENCY}) AS urgency FROM rollouts"
        f" JOIN runs ON runs.id = run_id WHERE {_ON_THE_LINE} GROUP BY repo, folder"
    )
    if run_id:
        projects = "SELECT repo, folder, id AS run, 0 AS urgency FROM runs WHERE id = %(run)s"
    rows = tx.execute(
        f"""
        SELECT repo, folder, run, deployed, deployed_at, CASE WHEN unsettled THEN attempted END AS unsettled,
            coalesce(deploying_until > now(), false) AS under_way,
            (SELECT count(*) FROM reviews JOIN runs ON runs.id = run_id WHERE status = 'open' AND kind = 'release'
             AND (runs.repo, runs.folder) = (projects.repo, projects.folder)) AS unapproved
        FROM ({projects}) AS projects LEFT JOIN release_lines USING (repo, folder)
        ORDER BY urgency, repo, folder LIMIT %(limit)s OFFSET %(offset)s
        """,
        {"run": run_id, "groups": _GROUPS, "limit": PROJECTS_PER_PAGE + 1, "offset": offset},
    )
    return [Deployment.model_validate(row | {"repo": without_login(row["repo"])}) for row in rows]


def _flags(
    ctx: AppContext, tx: Tx, project: Deployment, group: FlagGroup | None, name: str, offset: int, limit: int
) -> Flags:
    matching = (
        f"{_ON_THE_LINE} AND run_id IN"
        " (SELECT id FROM runs WHERE (repo, folder) = (SELECT repo, folder FROM runs WHERE id = %(run)s))"
        " AND (strpos(lower(name), lower(%(name)s)) > 0 OR strpos(lower(flag), lower(%(name)s)) > 0)"
    )
    values = {"run": project.run, "name": clean(name)}
    counts = _counts(tx, matching, **values)
    groups = [group] if group else _GROUPS
    where = (
        f"{matching} AND {_GROUP} = ANY(%(groups)s) ORDER BY {_URGENCY}, name, seq LIMIT %(limit)s OFFSET %(offset)s"
    )
    found = rollouts.select(tx, where, **values, groups=groups, limit=limit, offset=offset)
    total = sum(count for each, count in counts.items() if each in groups)
    states = flag_states.read(tx, found, ctx.settings.lease_s)
    return Flags(counts, states, max(0, total - offset - limit), (offset + limit) // FLAGS_PER_PAGE)


def _counts(tx: Tx, where: str, **values: object) -> dict[FlagGroup, int]:
    rows = tx.execute(f'SELECT {_GROUP} AS "group", count(*) FROM rollouts WHERE {where} GROUP BY 1', values)
    found = {row["group"]: row["count"] for row in rows}
    return {group: found[group] for group in _GROUPS if group in found}
