"""The running old code of one task: the only source of expected values."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from likewise.base.json_text import dump_string
from likewise.base.settings import Settings
from likewise.base.text import shorten
from likewise.base.values import JsonText, digest
from likewise.compare.answers import presentable, read_reply
from likewise.compare.comparison import Kind
from likewise.compare.evidence import Case, Counts, Evidence
from likewise.compare.holdout import held_out
from likewise.compare.rules import is_empty_along, parse_path
from likewise.compare.verdict import decide
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Launch, Sandbox, Workspace
from likewise.infra.sandbox.toolchains import toolchain_digest
from likewise.project.config_fields import command_words
from likewise.project.plan import Project, TaskPlan
from likewise.project.verify_config import Rule
from likewise.verifier.harness.baseline import FORMAT, Baseline, instability, record
from likewise.verifier.harness.batches import NOT_RUN, Harness
from likewise.verifier.harness.cases import CaseSet, load_cases
from likewise.verifier.harness.collector import Collector, attachment_path
from likewise.verifier.harness.disk import recall, store
from likewise.verifier.harness.setup import SetupFailed, prepared
from likewise.verifier.harness.views import files_matching, harness_files
from likewise.verifier.kinds.interface import SideHarness, Site
from likewise.verifier.kinds.shipping import shipped_digest
from likewise.verifier.kinds.table import harness_for
from likewise.verifier.search.input_schema import InputSchema, read_input_schema
from likewise.verifier.source.source_file import Source, read_source

MAX_LOG = 8000
_AGREEMENT: dict[str | None, Kind] = {"empty": "empty", "error": "both_error"}
_UNCONFINED = "No sandbox was used, so the new code could have read the cases or the old code."

# Hears what long work is doing, such as ("Mutants", 12, 40): the stage, how much of it is done, and of how much.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` of a caller that shows none."""


@dataclass(frozen=True)
class Oracle:
    project: Project
    task: TaskPlan
    base: Tree
    sandbox: Sandbox
    settings: Settings
    extra_cases: Sequence[Case] = ()

    @cached_property
    def rules(self) -> list[Rule]:
        return self.project.config.rules_for(self.task.name)

    def side(self, side: Literal["old", "new"]) -> SideHarness:
        return harness_for(getattr(self.project.config.verify, side), self.task.name)

    @cached_property
    def default_search_size(self) -> int:
        return min(self.side("old").search_size, self.side("new").search_size)

    @cached_property
    def search_size(self) -> int:
        verify = self.project.config.verify
        if verify.search is None:
            return min(verify.search_size, self.default_search_size)
        return verify.search

    def read_source(self, path: str) -> Source:
        """A file of the old code."""
        return read_source(self.base, path, self.project.config.encoding)

    @cached_property
    def filed_cases(self) -> CaseSet:
        return load_cases(self.base, self.task)

    @cached_property
    def cases(self) -> CaseSet:
        """The file's cases, then the extra ones."""
        return self.filed_cases.plus(self.extra_cases) if self.extra_cases else self.filed_cases

    @cached_property
    def held_out(self) -> frozenset[str]:
        filed = self.filed_cases.inputs
        added = dict(islice(self.cases.inputs.items(), len(filed), None))
        return held_out(filed, added, self.cases.origins, self.project.config.verify.holdout)

    @cached_property
    def input_schema(self) -> InputSchema | None:
        """Raises BadInput if it cannot be used, or does not allow a case of the file."""
        name = self.project.config.verify.inputs_file(self.task.name)
        if name is None:
            return None
        schema = read_input_schema(self.base, name)
        schema.check_cases(self.filed_cases.inputs, self.task.cases)
        return schema

    @cached_property
    def env(self) -> dict[str, str]:
        return self.settings.passed_env(self.project.config.verify.env) | {"LIKEWISE_TASK": self.task.name}

    @cached_property
    def basis(self) -> str:
        """A digest of this task's old code, harnesses, cases and rules. Other tasks' files are no part of it."""
        config, files = self.project.config, self.base.files()
        installed = files_matching(self.base, tuple(pattern for step in config.setup for pattern in step.cache_on))
        schema = filter(None, [config.verify.inputs_file(self.task.name)])
        paths = (*self.task.source, self.task.cases, *schema, *harness_files(self.project, self.base), *installed)
        return digest(
            {path: files[path].blob for path in paths if path in files},
            [config.verify.old, config.verify.new, config.verify.network, config.verify.env],
            [self.rules, config.setup, config.checks],
            [self.task.name, self.task.case_ids, [(case.id, case.input) for case in self.extra_cases]],
        )

    @cached_property
    def surroundings(self) -> str:
        """A digest of all that a command on the base can see. The old code may read any file, so it has them all."""
        config = self.project.config
        limits = [config.verify.network, config.verify.timeout_s, self.sandbox.isolated]
        return digest(self.base.id, config.setup, self.env, limits, toolchain_digest(), shipped_digest())

    @cached_property
    def baseline(self) -> Baseline:
        key = digest(FORMAT, self.basis, self.surroundings)
        path = self.settings.cache / "baselines" / f"{key}.json"
        found = recall(path, Baseline)
        if found and all(attachment_path(self.settings, each.sha256).exists() for each in found.attachments):
            return found
        if not self.cases.inputs:
            return Baseline()
        try:
            made = record(lambda: self.harness("old", self.base, collect=True), self.cases.inputs, self.rules)
        except SetupFailed as failure:
            return Baseline(faults=[failure.summary], log=failure.output)
        if not made.faults:
            store(path, made.model_dump_json().encode())
        return made

    def examine(self) -> Evidence:
        """The old code alone. A pass means that it can serve as an oracle."""
        _ = self.input_schema
        baseline, inputs = self.baseline, self.cases.inputs
        counts = Counts(total=len(inputs))
        if not baseline.faults:
            counts = self.count(dict.fromkeys(inputs))
        warnings = [warning for warning in baseline.warnings if not self._blames_rule_unfairly(warning)]
        if not self.sandbox.isolated:
            warnings.append(_UNCONFINED)
        verdict, reasons = decide(counts, faults=baseline.faults)
        unstable, advice = instability(baseline, inputs, self.rules, lambda case_id: case_id in self.held_out)
        return Evidence(
            verdict=verdict,
            reasons=reasons + advice,
            counts=counts,
            unstable=unstable,
            warnings=warnings,
            attachments=baseline.attachments,
            log=shorten(baseline.log, MAX_LOG),
            sandboxed=self.sandbox.isolated,
            basis=self.basis,
        )

    def _blames_rule_unfairly(self, warning: str) -> bool:
        """A rule for rows matches nothing while every result is empty, and may be right all the same."""
        for rule in self.rules:
            if warning.startswith(f"The rule for {dump_string(rule.path)} "):
                replies = map(read_reply, self.baseline.answers.values())
                pattern = parse_path(rule.path)
                return all(is_empty_along(pattern, reply.value) for reply in replies if reply.kind == "output")
        return False

    def count(self, kinds: Mapping[str, Kind | None]) -> Counts:
        """Count cases by kind. None means that the new answer is the old one exactly."""
        hollow, unstable = self.baseline.hollow, self.baseline.unstable
        tally = Counter[str]()
        any_full = False
        for case_id, kind in kinds.items():
            if kind is None and case_id in unstable:
                tally["unstable"] += 1
            else:
                tally[kind or _AGREEMENT.get(hollow.get(case_id), "exact")] += 1
            any_full = any_full or (kind != "waived" and case_id not in hollow)
        if not any_full:  # agreeing on 0 and false shows something only if another case gives more
            tally["empty"] += tally.pop("exact", 0) + tally.pop("tolerated", 0)
        return Counts(total=len(kinds), **tally)

    def visible_examples(self, limit: int) -> list[tuple[Case, JsonText]]:
        """Cases spread over the file, with their old answers. Those with real results come first."""
        baseline = self.baseline
        usable = [each for each in self.cases.inputs if each in baseline.answers and each not in self.held_out]
        full = [case_id for case_id in usable if case_id not in baseline.hollow]
        hollow = [case_id for case_id in usable if case_id in baseline.hollow]
        room = min(len(hollow), max(limit - len(full), limit // 4))
        chosen = spread(full, limit - room) + spread(hollow, room)
        return [(self.cases.case(case_id), baseline.answers[case_id]) for case_id in chosen]

    def ask(self, inputs: Sequence[JsonText]) -> list[JsonText]:
        asked = [Case(id=f"ask-{number}", input=text) for number, text in enumerate(inputs, 1)]
        answers = self.answers(asked)
        return [answers.get(case.id, NOT_RUN) for case in asked]

    def answers(
        self, cases: Iterable[Case], replaced: Mapping[str, bytes] | None = None, timeout_s: float | None = None
    ) -> dict[str, JsonText]:
        """One batch on the old code, with some files replaced. A case that was not reached is left out.

        With `replaced`, the batch ends at the first case that hangs or crashes, and a failed setup gives no answers.
        """
        try:
            with self.harness("old", self.base, replaced=replaced) as harness:
                timed = replace(harness, timeout_s=timeout_s or harness.timeout_s)
                return gather(timed, {case.id: case.input for case in cases}, patient=not replaced)
        except SetupFailed:
            if replaced:
                return {}
            raise

    @contextmanager
    def harness(
        self,
        side: Literal["old", "new"],
        tree: Tree,
        *,
        replaced: Mapping[str, bytes] | None = None,
        collect: bool = False,
    ) -> Iterator[Harness]:
        """One side's harness, in a fresh folder. The sides never share a folder."""
        verify, name = self.project.config.verify, self.task.name
        other = verify.new if side == "old" else verify.old
        with prepared(self.project, tree, self.sandbox, self.settings, side, task=name, replaced=replaced) as workspace:
            empty = self.launch("", workspace)
            site = Site(empty, side, tree, self.sandbox, self.settings, verify.timeout_s, other, self.base, collect)
            collector = Collector(self.settings, workspace.folder, side) if collect else None
            with self.side(side).launch(site) as launch:
                yield Harness(side, self.sandbox, launch, name, verify.timeout_s, collector)

    def launch(self, command: str, workspace: Workspace) -> Launch:
        words = command_words(command, task=self.task.name)
        return Launch(words, workspace.folder, self.env, self.project.config.verify.network, workspace.mounts)


def gather(harness: Harness, inputs: Mapping[str, JsonText], *, patient: bool = True) -> dict[str, JsonText]:
    answers: dict[str, JsonText] = {}
    batch = harness.run(inputs, answers.__setitem__, patient=patient)
    return {case_id: presentable(text) for case_id, text in answers.items()} | batch.failed


def spread(ids: list[str], limit: int) -> list[str]:
    """Up to `limit` of them, evenly spaced."""
    if len(ids) <= limit:
        return ids
    return [ids[at * len(ids) // limit] for at in range(limit)]
