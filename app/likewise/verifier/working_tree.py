"""Verify a port as it stands in the user's working tree. Nothing there is written, unless cases are asked for."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.globs import escape, matches, matching
from likewise.base.settings import Settings
from likewise.compare.evidence import Evidence, Strength
from likewise.infra.git.command import git, names
from likewise.infra.git.mirror import Mirror, locate
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox import open_sandbox
from likewise.project.config import CONFIG_NAME
from likewise.project.loading import load_project, read_config
from likewise.project.plan import Project, Span, TaskPlan
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import ClaimStatuses, Spec
from likewise.verifier.harness.cases import append_cases, check_case_sizes, check_cases
from likewise.verifier.harness.disk import disk_faults
from likewise.verifier.harness.views import old_patterns, written_patterns
from likewise.verifier.oracle import Oracle
from likewise.verifier.source.citations import uncited
from likewise.verifier.spec_file import read_spec_file
from likewise.verifier.strength.measuring import measure
from likewise.verifier.verify import verify

_SAME_CODE = (
    "The source is writable, and nothing under `write` differs from {base}, so the code was compared with itself. "
    "Name the commit of the old code with --base."
)


@dataclass(frozen=True)
class Findings:
    task: TaskPlan
    evidence: Evidence
    strength: Strength | None  # None: not measured
    spec: Spec
    standings: list[ClaimStatuses]
    uncited: list[Span]


class WorkingTree:
    def __init__(self, path: Path, base: str, settings: Settings) -> None:
        self._folder, name = (path.parent, path.name) if path.is_file() else (path, CONFIG_NAME)
        self._base = base
        self._settings = settings
        top, place = locate(self._folder)
        with disk_faults():
            mirror = Mirror(settings.cache, str(top))
            committed = mirror.tree(mirror.resolve(base), place)
            head = committed if base == "HEAD" else mirror.tree(mirror.resolve("HEAD"), place)
            self._new = head.capture(self._folder.resolve(), self._ignored())
            self._old = _old_side(self._new, committed, name)
            project, self._tasks = load_project(self._old, name)
        self._project = _nothing_held_out(project)
        settings.passed_env(project.config.verify.env)
        self._sandbox = open_sandbox(settings, hide=[top])
        self._first: Oracle | None = None

    def _ignored(self) -> list[str]:
        """What the user's own git ignores, also by files above this folder, and what no harness should be given."""
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        paths = names(git("ls-files", *options, cwd=self._folder, remote=True).stdout)
        home, folder = self._settings.home.resolve(), self._folder.resolve()
        paths.append(".env")
        if home.is_relative_to(folder):
            paths.append(str(home.relative_to(folder)))
        # The folder's own .gitignore files apply anyway, so a list too long for a command line can be cut.
        return [f"/{escape(path)}" for path in sorted(paths, key=len)[:2000]]

    def choose(self, name: str | None) -> list[TaskPlan]:
        """The tasks to verify. Whatever is wrong with their files is refused here, before any of them runs."""
        chosen = [task for task in self._tasks if name in (None, task.name)]
        if not chosen:
            [nearest] = difflib.get_close_matches(name or "", [task.name for task in self._tasks], n=1, cutoff=0)
            raise BadInput(f"There is no task called {name!r}. Did you mean `{nearest}`?")
        check_case_sizes(self._old, chosen[:1])
        # The first task's cases are kept as read, since one task may have very many.
        self._first = self._oracle(chosen[0])
        _ = self._first.cases
        check_cases(self._old, chosen[1:])
        for task in chosen:
            self._spec(task)
        return chosen

    def _oracle(self, task: TaskPlan) -> Oracle:
        if self._first and self._first.task == task:
            return self._first
        return Oracle(self._project, task, self._old, self._sandbox, self._settings)

    def _spec(self, task: TaskPlan) -> Spec:
        if self._project.config.spec in ("model", "none"):
            return Spec()
        return read_spec_file(self._project, task, self._old)

    def verify(self, task: TaskPlan) -> Findings:
        spec = self._spec(task)
        oracle = self._oracle(task)
        wanted = self._project.config.verify.mutants and oracle.examine().verdict == "pass"
        strength = measure(oracle, spec) if wanted else None
        # A person may change any file, so there is no patch to hold against `write`.
        evidence = verify(oracle, self._new, changed=(), strength=strength)
        if self._new == self._old and all(self._project.may_write(task, path) for path in task.source):
            warnings = [*evidence.warnings, _SAME_CODE.format(base=self._base)]
            evidence = evidence.model_copy(update={"warnings": warnings})
        if not spec.claims:
            return Findings(task, evidence, strength, spec, [], [])
        files = [path for path in self._new.match(task.write) if self._project.may_write(task, path)]
        earned = standings(spec, strength, files=files, evidence=evidence)
        gaps = uncited(spec, task, self._old, self._project.config.encoding)
        return Findings(task, evidence, strength, spec, earned, gaps)

    def write_cases(self, findings: Findings) -> int:
        """Append the generated cases to the task's cases file, and say how many were new."""
        if not findings.strength or not findings.strength.generated:
            return 0
        return append_cases(self._folder / findings.task.cases, findings.strength.generated)


def _old_side(working: Tree, committed: Tree, name: str) -> Tree:
    """The working tree, with `source` and `write` paths as they were committed. What judges them stays as it is now."""
    now, then = working.files(), committed.files()
    if name not in now:
        raise BadInput(f"There is no {name} here. Run `likewise init` to write one, or name the folder that has it.")
    config = read_config(working, name)
    sources = old_patterns(config)
    restored = working.with_entries({path: then[path] for path in matching(sources, then.keys() - now.keys())})
    project, _ = load_project(restored, name)
    differing = committed.changes(working)
    reverted = {path for path in matching(sources, differing) if path in then}
    reverted -= {name, *matching(project.hidden, reverted)}
    for path in {*matching(sources, differing), *matching(written_patterns(config), differing)}:
        if not matches(project.protected, path):
            reverted.add(path)
    return working.with_entries({path: then.get(path) for path in reverted})


def _nothing_held_out(project: Project) -> Project:
    shown = project.config.verify.model_copy(update={"holdout": 0})
    return project.model_copy(update={"config": project.config.model_copy(update={"verify": shown})})
