"""Read a project's config and plan from its files."""

from likewise.base.errors import BadInput
from likewise.base.globs import escape
from likewise.base.text import check_size, clean, decode_source, first_few
from likewise.base.toml_files import MAX_TOML_BYTES, parse_toml
from likewise.infra.git.lfs import lfs_pointers
from likewise.infra.git.tree import Tree
from likewise.project.config import Config
from likewise.project.plan import Project, TaskPlan, describe_project, plan_tasks
from likewise.project.source_encoding import check_encoding
from likewise.project.task_table import MAX_TABLE_BYTES


def load_project(tree: Tree, config_name: str) -> tuple[Project, list[TaskPlan]]:
    """The project of a commit, for a run."""
    project, tasks = read_project(tree, config_name)
    # Commands get the content of an LFS file. Likewise's own reading of sources and cases would get its pointer.
    ours = {path for task in tasks for path in (*task.source, task.cases)}
    if tree.lfs_contents() and (in_lfs := sorted(lfs_pointers(tree, ours))):
        raise BadInput(f"A run cannot read sources or cases in Git LFS: {first_few(in_lfs)}. Keep them in git itself.")
    return _with_submodules_protected(project, tasks, [each.path for each in tree.submodules]), tasks


def _with_submodules_protected(project: Project, tasks: list[TaskPlan], submodules: list[str]) -> Project:
    """A run commits to one repository, so it cannot change what another holds."""
    if not submodules:
        return project
    for task in tasks:
        written = [pattern.lstrip("/") for pattern in task.write]
        written += [path for path in task.source if project.may_write(task, path)]
        for submodule in submodules:
            if any(f"{path}/".startswith(f"{submodule}/") for path in written):
                raise BadInput(
                    f"`write` lets {task.name} change the submodule {submodule}, and a run commits to one repository. "
                    "Write the new code outside it, or start the run in the submodule's own repository."
                )
    protected = [*project.protected, "/.gitmodules", *(f"/{escape(path)}" for path in submodules)]
    return project.model_copy(update={"protected": protected})


def read_project(tree: Tree, config_name: str) -> tuple[Project, list[TaskPlan]]:
    files = tree.files()
    if config_name not in files:
        raise BadInput(f"There is no {config_name} here. Run `likewise init` to write one, and commit it before a run.")
    config = read_config(tree, config_name)
    if config.retired:
        raise BadInput(
            f"{config_name} says `retired`, so there is no old code to migrate. `likewise verify` still works. "
            "To migrate again, start from a commit before the old code was deleted."
        )
    tasks = plan_tasks(config, config_name, files, lambda table: read_within(tree, table, MAX_TABLE_BYTES))
    if config.encoding:
        check_encoding(tree, {path for task in tasks for path in task.source}, config.encoding, config_name)
    return describe_project(config, config_name, tasks, files), tasks


def read_config(tree: Tree, name: str) -> Config:
    return parse_toml(read_within(tree, name, MAX_TOML_BYTES), name, Config)


def read_within(tree: Tree, path: str, limit: int) -> bytes:
    """A larger file is refused unread."""
    check_size(path, tree.sizes([path])[path], limit)
    return tree.read(path)


def blobs(tree: Tree) -> dict[str, str]:
    return {path: entry.blob for path, entry in tree.files().items()}


def read_notes(tree: Tree, config: Config, task: str) -> dict[str, str]:
    if not config.notes:
        return {}
    paths = tree.match([pattern.replace("{task}", escape(task)) for pattern in config.notes])
    return {path: clean(decode_source(tree.read(path), config.encoding)[0]).lstrip("\ufeff") for path in paths}
