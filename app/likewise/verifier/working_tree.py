"""Verify a port as it stands in the user's working tree. Nothing there is written, unless cases are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.settings import Settings
from likewise.base.text import clean, counted, first_few
from likewise.compare.evidence import ChangeEffect, Evidence, Strength, Waiver
from likewise.compare.input_rulings import silenced_kinds
from likewise.infra.sandbox import open_sandbox
from likewise.project.loading import read_project
from likewise.project.plan import Project, Span, TaskPlan, nearest_name
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import ClaimStatuses, Spec
from likewise.verifier.changes.effects import change_effects, idle_changes
from likewise.verifier.changes.old_code import OldCode, check_changes, read_old_code
from likewise.verifier.earned import with_unproven
from likewise.verifier.evidence_files import read_evidence
from likewise.verifier.harness.cases import append_cases, check_case_sizes, check_cases
from likewise.verifier.harness.disk import disk_faults
from likewise.verifier.old_side import old_side
from likewise.verifier.oracle import Oracle, Progress, silent
from likewise.verifier.ruled_search import finds_as_cases
from likewise.verifier.snapshot import take_snapshot
from likewise.verifier.source.citations import uncited
from likewise.verifier.source.sameness import same_code
from likewise.verifier.spec_file import read_spec_file
from likewise.verifier.strength.measuring import measure
from likewise.verifier.verify import verify

_SAME_CODE = (
    "The source is writable, and no code differs from {base}, so the code was compared with itself. "
    "Name the commit of the old code with --base."
)
_SHARED = "Both sides use these files as they are now, so their change since {base} was not verified: {files}."
_RESTORED = "The old side has these files as at {base}: {files}. List any that belong to the harness under `protect`."


@dataclass(frozen=True)
class Findings:
    task: TaskPlan
    evidence: Evidence
    strength: Strength | None  # None: not measured
    spec: Spec
    standings: list[ClaimStatuses]
    uncited: list[Span]
    waivers: list[Waiver]
    frozen: bool = False  # compared with the answers that retired code left


class WorkingTree:
    def __init__(self, path: Path, base: str, settings: Settings) -> None:
        self.snapshot = snapshot = take_snapshot(path, base, settings)
        self._base = base
        self._settings = settings
        self._new = snapshot.working
        with disk_faults():
            self._side = old_side(self._new, snapshot.committed, snapshot.config_name, snapshot.folder)
            self._old = self._side.tree
            project, self._tasks = read_project(self._old, snapshot.config_name)
        self._project = _nothing_held_out(project)
        settings.passed_env(project.config.verify.env)
        self._sandbox = open_sandbox(settings, hide=[snapshot.top])
        self._first: Oracle | None = None

    def choose(self, name: str | None) -> list[TaskPlan]:
        """The tasks to verify. Whatever is wrong with their files is refused here, before any of them runs."""
        chosen = tasks_called(name, self._tasks)
        check_case_sizes(self._old, chosen[:1])
        check_changes(self._project, self._tasks, self._old)
        # The first task's cases are kept as read, since one task may have very many.
        self._first = self.oracle(chosen[0])
        _ = self._first.cases
        check_cases(self._old, chosen[1:])
        for task in chosen:
            self._spec(task)
        return chosen

    def oracle(self, task: TaskPlan) -> Oracle:
        if self._first and self._first.task == task:
            return self._first
        added = read_evidence(self._project, task, self._old).cases
        return Oracle(self._project, task, self._old_code(task).tree, self._sandbox, self._settings, added)

    def _old_code(self, task: TaskPlan) -> OldCode:
        return read_old_code(self._project, task, self._old)

    def _spec(self, task: TaskPlan) -> Spec:
        if self._project.config.spec in ("model", "none"):
            return Spec()
        return read_spec_file(self._project, task, self._old_code(task).tree)

    def verify(self, task: TaskPlan, progress: Progress = silent) -> Findings:
        spec = self._spec(task)
        oracle = self.oracle(task)
        changes = self._changes(oracle)
        waivers = read_evidence(self._project, task, self._old).waivers
        strength = None
        if self._project.config.verify.mutants and not oracle.baseline.faults:
            strength = measure(oracle, spec, progress=progress)
        same = self._runs_the_old_code(oracle)
        evidence = self._judged(oracle, strength, progress, search=not same)
        if evidence.verdict == "fault" and oracle.baseline.sound:
            evidence = self._despite_fault(oracle, evidence, waivers)
        if same and evidence.verdict in ("pass", "inconclusive"):
            reasons = [_SAME_CODE.format(base=self._base), *evidence.reasons]
            evidence = evidence.model_copy(update={"verdict": "inconclusive", "reasons": reasons})
        warnings = [*evidence.warnings, *self._side_warnings(evidence)]
        evidence = evidence.model_copy(update={"warnings": warnings, "changes": changes})
        if not spec.claims:
            return Findings(task, evidence, strength, spec, [], [], waivers)
        evidence = with_unproven(oracle, strength or Strength(), waivers, evidence)
        files = [path for path in self._new.match(task.write) if self._project.may_write(task, path)]
        earned = standings(spec, strength, files=files, evidence=evidence)
        gaps = uncited(spec, task, oracle.base, self._project.config.encoding)
        return Findings(task, evidence, strength, spec, earned, gaps, waivers)

    def _changes(self, oracle: Oracle) -> list[ChangeEffect]:
        """Raises BadInput for a change that alters no case."""
        old = self._old_code(oracle.task)
        if not old.applied or oracle.baseline.faults:
            return []
        idle = idle_changes(oracle, old, lambda: self._tasks, lambda task: (self.oracle(task), self._old_code(task)))
        if idle:
            raise BadInput(" ".join(idle))
        return change_effects(oracle, old)

    def _judged(self, oracle: Oracle, strength: Strength | None, progress: Progress, *, search: bool) -> Evidence:
        """Under the waivers and rulings that have landed."""
        landed = read_evidence(self._project, oracle.task, self._old)
        # A person may change any file, so there is no patch to hold against `write`.
        judge = partial(verify, candidate=self._new, changed=(), strength=strength, waivers=landed.waivers)
        evidence = judge(oracle, search=search, ruled_out=silenced_kinds(landed.rulings), progress=progress)
        if not (evidence.found and landed.rulings):
            return evidence
        given_here = {ruling.task for ruling in landed.rulings if ruling.task}
        return finds_as_cases(oracle, evidence, landed.rulings, given_here, partial(judge, search=False))[1]

    def write_cases(self, findings: Findings) -> int:
        """Append the cases that kill mutants, and those that search found, to the cases file. Say how many were new."""
        cases = [each.case() for each in findings.evidence.found]
        if findings.strength:
            cases = [*findings.strength.generated, *cases]
        if not cases:
            return 0
        return append_cases(self.snapshot.folder / findings.task.cases, cases)

    def _despite_fault(self, oracle: Oracle, fault: Evidence, waivers: list[Waiver]) -> Evidence:
        """The cases that the old code did answer can fail the port, though they cannot pass it."""
        filed = [case_id for case_id in oracle.baseline.sound if case_id in oracle.filed_cases.inputs]
        sound = replace(oracle, task=oracle.task.model_copy(update={"case_ids": filed}), extra_cases=())
        rest = verify(sound, self._new, changed=(), waivers=waivers, search=False)
        if not rest.counts.mismatch:
            return fault
        left_out = f"Not compared: {counted(len(oracle.cases.inputs) - rest.counts.total, 'case')}."
        reasons = [*rest.reasons, " ".join([left_out, *fault.reasons])]
        return rest.model_copy(update={"reasons": reasons, "log": f"{fault.log}\n{rest.log}".strip()})

    def _runs_the_old_code(self, oracle: Oracle) -> bool:
        """The base's code is unchanged, and the new side cannot do without it, as a port that stands beside it can."""
        if not self._project.is_in_place(oracle.task) or oracle.baseline.faults:
            return False
        if not same_code(self._old, self._new, self._old.files(), self._project.config.encoding):
            return False
        without = verify(oracle, self._new.without(oracle.task.source), changed=(), search=False).counts
        return bool(without.mismatch) or not without.exact + without.tolerated

    def _side_warnings(self, evidence: Evidence) -> list[str]:
        warnings = []
        if self._side.shared:
            warnings.append(_SHARED.format(base=self._base, files=clean(first_few(self._side.shared, 20))))
        if self._side.restored and evidence.verdict in ("fail", "fault"):
            warnings.append(_RESTORED.format(base=self._base, files=clean(first_few(self._side.restored, 20))))
        return warnings


def _nothing_held_out(project: Project) -> Project:
    shown = project.config.verify.model_copy(update={"holdout": 0})
    return project.model_copy(update={"config": project.config.model_copy(update={"verify": shown})})


def tasks_called(name: str | None, tasks: Sequence[TaskPlan]) -> list[TaskPlan]:
    """All of them, if no name is given."""
    chosen = [task for task in tasks if name in (None, task.name)]
    if not chosen:
        nearest = nearest_name(name or "", [task.name for task in tasks])
        raise BadInput(f"There is no task called {name!r}. Did you mean `{nearest}`?")
    return chosen
