"""What a task's result depends on. If none of it has changed, a later run can reuse the result."""

from collections.abc import Mapping, Sequence

from likewise.base.globs import PathIndex, escape, matching
from likewise.base.values import digest
from likewise.project.plan import Project, TaskPlan
from likewise.spec.claims import Spec

Inputs = dict[str, str]  # a hash for each file, and for "the harness" and "the settings"


def task_inputs(project: Project, tasks: Sequence[TaskPlan], blobs: Mapping[str, str]) -> dict[str, Inputs]:
    """By task name. `blobs` has the hash of each file of the base commit."""
    config = project.config
    files = PathIndex(blobs)

    def own_files(task: TaskPlan) -> list[str]:
        notes = [pattern.replace("{task}", escape(task.name)) for pattern in config.notes]
        spec_file = config.spec.replace("{task}", task.name)
        schema = config.verify.inputs_file(task.name) or ""
        paths = [*task.source, task.cases, schema, spec_file, *files.matching(task.read), *files.matching(notes)]
        paths += [change.patch for change in config.changes_for(task.name)]
        return [path for path in paths if path in blobs]

    owned = {task.name: own_files(task) for task in tasks}
    counted = {project.config_name, config.plan.table, *matching(project.hidden, blobs)}.union(*owned.values())
    harness = digest({path: blobs[path] for path in matching(project.protected, blobs) if path not in counted})
    judging = [config.verify.model_copy(update={"rules": []}), config.setup, config.checks, config.spec]
    inputs = {}
    for task in tasks:
        # With no change, this is the digest that 0.1.0 made.
        settings = digest(task, config.rules_for(task.name), judging, *config.changes_for(task.name))
        own = {path: blobs[path] for path in owned[task.name]}
        inputs[task.name] = own | {"the harness": harness, "the settings": settings}
    return inputs


def changed_inputs(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))


def changed_citations(spec: Spec, blobs: Mapping[str, str]) -> list[str]:
    """Cited files that have changed. Behaviour often lives outside a task's own source."""
    cited = (citation for claim in spec.claims for citation in claim.citations)
    return sorted({citation.path for citation in cited if citation.blob and blobs.get(citation.path) != citation.blob})
