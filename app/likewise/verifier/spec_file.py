"""A spec that the user wrote, as TOML."""

from collections import Counter
from typing import Annotated

from pydantic import AfterValidator

from likewise.base.errors import BadInput
from likewise.base.text import clean
from likewise.base.toml_files import MAX_TOML_BYTES, parse_toml
from likewise.infra.git.tree import Tree
from likewise.project.config_fields import ConfigTable
from likewise.project.loading import read_within
from likewise.project.plan import Project, TaskPlan
from likewise.spec.claims import Citation, Claim, ClaimKind, Question, Spec
from likewise.verifier.source.citations import ground


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("give some text")
    return text


_Text = Annotated[str, AfterValidator(clean)]
_Filled = Annotated[_Text, AfterValidator(_filled)]


class _Citation(ConfigTable):
    path: _Filled | None = None
    quote: _Filled


class _Claim(ConfigTable):
    id: _Filled
    kind: ClaimKind = "logic"
    text: _Filled
    given: _Text = ""
    when: _Text = ""
    then: _Text = ""
    kept_bug: bool = False
    citations: list[_Citation] = []


class _Question(ConfigTable):
    id: _Filled
    text: _Filled
    options: list[_Filled] = []
    suspected_bug: bool = False
    citations: list[_Citation] = []


class _SpecFile(ConfigTable):
    summary: _Text = ""
    claim: list[_Claim] = []
    question: list[_Question] = []


def read_spec_file(project: Project, task: TaskPlan, base: Tree) -> Spec:
    """The task's spec, grounded like a model's: a quote that is not in the code leaves its claim inferred."""
    name = project.config.spec.replace("{task}", task.name)
    if name not in base.files():
        raise BadInput(
            f"{project.config_name}: `spec` names {name}, which is not there. "
            'Add the file, or set `spec` to "model" or "none".'
        )
    written = parse_toml(read_within(base, name, MAX_TOML_BYTES), name, _SpecFile)
    if not written.claim:
        raise BadInput(f'{name} has no [[claim]]. Add one with an `id` and a `text`, or set `spec` to "none".')
    for entries in (written.claim, written.question):
        for repeated, count in Counter(entry.id for entry in entries).items():
            if count > 1:
                raise BadInput(f"{name}: the id `{repeated}` is used {count} times. Give each entry its own.")

    def fields(entry: _Claim | _Question) -> dict[str, object]:
        citations = [_citation(each, f"{name}: `{entry.id}`", task, base) for each in entry.citations]
        return {**entry.model_dump(), "citations": citations}

    claims = [Claim.model_validate(fields(entry)) for entry in written.claim]
    questions = [Question.model_validate(fields(entry)) for entry in written.question]
    return ground(Spec(summary=written.summary, claims=claims, questions=questions), base, project.config.encoding)


def _citation(written: _Citation, where: str, task: TaskPlan, base: Tree) -> Citation:
    if written.path is None and len(task.source) != 1:
        raise BadInput(f"{where} has a citation with no `path`, and the task has several source files. Add `path`.")
    path = (written.path or task.source[0]).removeprefix("./")
    if path not in base.files():
        raise BadInput(f"{where} cites {path}, which is not there. Give the path from the config file's folder.")
    return Citation(path=path, quote=written.quote)
