"""Verify a project whose old code is gone, against its frozen answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from likewise.base.errors import BadInput
from likewise.base.globs import escape
from likewise.base.json_text import canonical_json
from likewise.base.settings import Settings
from likewise.base.text import counted, first_few
from likewise.base.toml_files import parse_toml
from likewise.compare.answers import read_reply, substance
from likewise.compare.comparison import Kind
from likewise.compare.evidence import Counts
from likewise.compare.rules import scope_of
from likewise.infra.sandbox import open_sandbox
from likewise.project.config import Config
from likewise.project.loading import read_config, read_within
from likewise.project.plan import TaskPlan, describe_project
from likewise.spec.claims import Spec
from likewise.verifier.harness.baseline import Baseline
from likewise.verifier.harness.cases import MAX_FILE_BYTES, CaseSet, parse_cases
from likewise.verifier.oracle import Oracle, Progress, silent
from likewise.verifier.retirement.frozen_answers import FrozenAnswer, frozen_path, kept_source_folder, parse_frozen
from likewise.verifier.snapshot import Snapshot, config_file
from likewise.verifier.verify import verify
from likewise.verifier.working_tree import Findings, tasks_called

# All of these need the old code to run.
_WITHOUT_OLD_CODE = {"holdout": 0, "mutants": 0, "search": 0, "inputs": None}


@dataclass(frozen=True)
class FrozenOracle(Oracle):
    answers_left: Sequence[FrozenAnswer] = ()

    @cached_property
    def filed_cases(self) -> CaseSet:
        return CaseSet({each.case.id: each.case.input for each in self.answers_left})

    @cached_property
    def baseline(self) -> Baseline:
        answers = {each.case.id: each.answer for each in self.answers_left}
        scope = scope_of(self.rules)
        contents = {case_id: substance(read_reply(answer), scope) for case_id, answer in answers.items()}
        hollow = {case_id: content for case_id, content in contents.items() if content != "full"}
        return Baseline(answers=answers, hollow=hollow)

    def count(self, kinds: Mapping[str, Kind | None]) -> Counts:
        counted_as = dict(kinds)
        for each in self.answers_left:
            if each.waived and kinds.get(each.case.id) != "mismatch":
                counted_as[each.case.id] = "waived"
        return super().count(counted_as)


def is_retired(path: Path) -> bool:
    """`path` is the config file, or the folder that holds likewise.toml."""
    file = config_file(path)
    return file.is_file() and parse_toml(file.read_bytes(), file.name, Config).retired


class RetiredTree:
    """Stands in for `WorkingTree`. The old source planned the tasks, so now each file of frozen answers is one."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._tree, name = snapshot.working, snapshot.config_name
        self._settings = settings
        config = read_config(self._tree, name)
        config = config.model_copy(update={"verify": config.verify.model_copy(update=_WITHOUT_OLD_CODE)})
        self._tasks = [
            TaskPlan(name=PurePosixPath(path).parent.name, goal=config.goal, source=[], write=[], cases=path)
            for path in sorted(self._tree.match(["/" + frozen_path(escape(name), "*")]))
        ]
        if not self._tasks:
            raise BadInput(
                f"{name} says `retired`, but there is no {frozen_path(name, 'TASK')}, or git ignores it. "
                "Restore what `likewise retire` wrote, or remove that key."
            )
        self._project = describe_project(config, name, self._tasks, self._tree.files())
        settings.passed_env(config.verify.env)
        self._sandbox = open_sandbox(settings, hide=[snapshot.top])

    def choose(self, name: str | None) -> list[TaskPlan]:
        return tasks_called(name, self._tasks)

    def verify(self, task: TaskPlan, progress: Progress = silent) -> Findings:
        answers = parse_frozen(read_within(self._tree, task.cases, MAX_FILE_BYTES), task.cases)
        folder = kept_source_folder(self._project.config_name, task.name)
        kept = {
            path.removeprefix(folder): entry for path, entry in self._tree.files().items() if path.startswith(folder)
        }
        base = self._tree.with_entries(kept)
        oracle = FrozenOracle(self._project, task, base, self._sandbox, self._settings, answers_left=answers)
        evidence = verify(oracle, self._tree, changed=(), search=False, progress=progress)
        evidence = evidence.model_copy(update={"warnings": [*evidence.warnings, *self._unanswered(task, answers)]})
        return Findings(task, evidence, None, Spec(), [], [], [], frozen=True)

    def write_cases(self, findings: Findings) -> int:
        """With no old code there is no new case to write."""
        return 0

    def _unanswered(self, task: TaskPlan, answers: Sequence[FrozenAnswer]) -> list[str]:
        """A warning about the cases that were added or edited after the old code was retired."""
        path = self._project.config.verify.cases.replace("{task}", task.name)
        if path not in self._tree.files():
            return []
        known = {canonical_json(each.case.input) for each in answers}
        cases = parse_cases(read_within(self._tree, path, MAX_FILE_BYTES), path)
        later = [case_id for case_id, given in cases.inputs.items() if canonical_json(given) not in known]
        if not later:
            return []
        return [
            f"Not compared, for want of a frozen answer: {counted(len(later), 'case')} of {path} ({first_few(later)}). "
            f"Add each to {task.cases}, with the `output` that you expect."
        ]
