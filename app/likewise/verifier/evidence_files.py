"""The evidence that lands beside a task's code, so that `likewise verify` needs no database after the merge.

Each task has a folder of its own, so two landings never conflict. No coder can read or write there.
"""

from collections.abc import Sequence
from functools import lru_cache

from pydantic import ConfigDict, Field, ValidationError

from likewise.base.errors import BadInput
from likewise.base.json_text import dump_string
from likewise.base.rewriting import plain_text
from likewise.base.text import decode_file
from likewise.base.values import Value
from likewise.compare.evidence import Case, Change, Waiver
from likewise.compare.input_rulings import InputRuling
from likewise.infra.git.tree import Tree
from likewise.project.loading import read_within
from likewise.project.plan import Project, TaskPlan, evidence_folder
from likewise.verifier.harness.cases import MAX_FILE_BYTES, parse_cases

MAX_PATCH_BYTES = 2**20
_CASES = "cases.jsonl"
_DECISIONS = "decisions.json"


class LandedEvidence(Value):
    cases: list[Case] = []
    changes: list[Change] = []  # drafted by the model and approved; the config has the others
    waivers: list[Waiver] = []
    rulings: list[InputRuling] = []


class _ChangeRecord(Value):
    """Its diff is in NAME.patch, where people can read it."""

    name: str = Field(pattern=r"^\w[\w .-]*$")
    why: str
    by: str = ""


class _Decisions(Value):
    model_config = ConfigDict(frozen=True, extra="forbid")

    changes: list[_ChangeRecord] = []
    waivers: list[Waiver] = []
    rulings: list[InputRuling] = []


def read_evidence(project: Project, task: TaskPlan, tree: Tree) -> LandedEvidence:
    cases: list[Case] = []
    waivers: list[Waiver] = []
    rulings: list[InputRuling] = []
    for folder in _folders(project, task, tree):
        decisions, path = _decisions(tree, folder), f"{folder}/{_CASES}"
        waivers += decisions.waivers
        rulings += decisions.rulings
        if path in tree.files():
            cases += parse_cases(read_within(tree, path, MAX_FILE_BYTES), path)
    return LandedEvidence(cases=cases, changes=landed_changes(project, task, tree), waivers=waivers, rulings=rulings)


def landed_changes(project: Project, task: TaskPlan, tree: Tree) -> list[Change]:
    changes = []
    for folder in _folders(project, task, tree):
        for record in _decisions(tree, folder).changes:
            path = f"{folder}/{record.name}.patch"
            if path not in tree.files():
                raise BadInput(
                    f"The change `{record.name}` has no patch: {path} is not there. "
                    f"Restore the file, or remove the change from {folder}/{_DECISIONS}."
                )
            changes.append(Change(**dict(record), diff=plain_text(read_within(tree, path, MAX_PATCH_BYTES))))
    return changes


def with_evidence(project: Project, task: TaskPlan, tree: Tree, evidence: LandedEvidence) -> Tree:
    """`tree` with `evidence` in place of what the task had there."""
    folder = _own_folder(project, task)
    files = {f"{folder}/{change.name}.patch": change.diff for change in evidence.changes}
    files[f"{folder}/{_CASES}"] = "".join(map(_case_line, evidence.cases))
    files[f"{folder}/{_DECISIONS}"] = ""
    records = [_ChangeRecord(name=change.name, why=change.why, by=change.by) for change in evidence.changes]
    decisions = _Decisions(changes=records, waivers=evidence.waivers, rulings=evidence.rulings)
    if decisions != _Decisions():
        files[f"{folder}/{_DECISIONS}"] = decisions.model_dump_json(indent=2, exclude_defaults=True) + "\n"
    emptied = [path for path, text in files.items() if not text and path in tree.files()]
    return tree.without(emptied).with_files({path: text.encode() for path, text in files.items() if text})


def _case_line(case: Case) -> str:
    # A line break in JSON can only be blank space between its tokens.
    given = case.input.replace("\r", " ").replace("\n", " ")
    return f'{{"id": {dump_string(case.id)}, "input": {given}, "origin": "{case.origin}"}}\n'


def _own_folder(project: Project, task: TaskPlan) -> str:
    return f"{evidence_folder(project.config_name)}/{task.name}"


def _folders(project: Project, task: TaskPlan, tree: Tree) -> Sequence[str]:
    """Under `plan.by_model`, `likewise verify` knows only the task that the model split. It gets every part's."""
    if project.config.plan.by_model and task.case_ids is None:
        return _folders_in(tree, evidence_folder(project.config_name))
    return [_own_folder(project, task)]


@lru_cache(maxsize=8)
def _folders_in(tree: Tree, top: str) -> Sequence[str]:
    return sorted({path.rpartition("/")[0] for path in tree.files() if path.startswith(f"{top}/")})


def _decisions(tree: Tree, folder: str) -> _Decisions:
    path = f"{folder}/{_DECISIONS}"
    if path not in tree.files():
        return _Decisions()
    try:
        return _Decisions.model_validate_json(decode_file(read_within(tree, path, MAX_FILE_BYTES), path))
    except ValidationError as error:
        [first, *_] = error.errors()
        place = ", ".join([path, *map(str, first["loc"])])
        raise BadInput(f"{place}: {first['msg']}. Correct the file, or restore it from git.") from None
