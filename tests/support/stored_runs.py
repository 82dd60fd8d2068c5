"""Runs written straight into the database, for what only reads them."""

from likewise.infra.postgres.database import new_id
from likewise.project.config import Config
from likewise.project.plan import Project, TaskPlan
from likewise.reviews import reviews
from likewise.reviews.review import Subject
from likewise.runs import runs, tasks
from likewise.threads import threads

_CONFIG = {"goal": "Port it", "source": ["old"], "write": ["new"], "verify": {"old": "a", "new": "b", "cases": "c"}}


def store_run(tx, *names, after=None, owners=None, repo="/repo"):
    """Give the run's id, and each task's id by name."""
    project = Project(config=Config.model_validate(_CONFIG), config_name="likewise.toml", protected=[], hidden=[])
    run_id = new_id("run")
    place = {"repo": repo, "ref": "HEAD", "base_commit": "0" * 40, "folder": "", "branch": f"likewise/{run_id}"}
    runs.create(tx, runs.NewRun(id=run_id, project=project, started_by="starter", **place))
    threads.create(tx, run_id, "run", [run_id])
    shared = {"goal": "Port it", "source": ["old"], "write": ["new"], "cases": "c"}
    plans = [
        TaskPlan(name=name, after=(after or {}).get(name, []), owner=(owners or {}).get(name), **shared)
        for name in names
    ]
    tasks.create(tx, run_id, plans, {name: {} for name in names})
    return run_id, {task.name: task.id for task in tasks.of_run(tx, run_id)}


def open_review(tx, thread_id, *, kind="release", tier="medium", title="Release it", age_s=0, **subject):
    turn = len(reviews.of_thread(tx, thread_id))
    about = Subject(title=title, effect="It lands.", **subject)
    review = reviews.create(tx, thread_id, turn, kind=kind, tier=tier, digest="d", needs=1, subject=about)
    tx.execute("UPDATE reviews SET created_at = now() - make_interval(secs => %s) WHERE id = %s", (age_s, review.id))
    return review.id
