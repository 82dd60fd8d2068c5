"""The specifier's tool for drafting an intended change. No other role has it."""

from collections.abc import Callable, Sequence

from pydantic import Field

from likewise.base.errors import BadInput
from likewise.coder.files import Files
from likewise.coder.reading import InputText, valid_inputs
from likewise.coder.tool import Arguments, ToolRefused
from likewise.compare.evidence import Change, ChangeEffect
from likewise.compare.wording import alters
from likewise.spec.brief import Brief
from likewise.verifier.changes.unified_diff import write_diff

TryDrafts = Callable[[Sequence[Change]], list[ChangeEffect]]  # raises BadInput


class _Replacement(Arguments):
    path: str
    old: str = Field(min_length=1)
    new: str


class DraftChange(Arguments):
    """Propose the least edit of the old code that gives an intended new behaviour. Each `old` stands once in its file.
    `inputs` show the difference.
    """

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,59}$", description="Such as flat-rate")
    why: str = Field(min_length=1, max_length=2000)
    edits: list[_Replacement] = Field(min_length=1, max_length=50)
    inputs: list[InputText] = Field(default=[], max_length=20)


def drafted(
    asked: DraftChange, brief: Brief, old: Files, drafts: Sequence[Change], try_drafts: TryDrafts
) -> tuple[list[Change], str]:
    """`drafts` with this one, and what to tell the model. That is a count, as some of the cases are held out."""
    if any(change.name == asked.name for change in brief.changes):
        raise ToolRefused(f"The change {asked.name} is in force already, and the old code that you see has it.")
    draft = Change(
        name=asked.name, why=asked.why, diff=_diff(asked, brief, old), inputs=valid_inputs(old, asked.inputs)
    )
    together = [*(each for each in drafts if each.name != draft.name), draft]
    try:
        effect = try_drafts(together)[-1]
    except BadInput as refusal:
        raise ToolRefused(str(refusal)) from None
    return together, f"The draft {alters(effect)}. Until a person approves it, claim what the old code does now."


def _diff(asked: DraftChange, brief: Brief, old: Files) -> str:
    paths = [edit.path.removeprefix("./") for edit in asked.edits]
    before = dict(old.unmasked_texts([path for path in paths if path in brief.task.source and old.has(path)]))
    after = dict(before)
    for path, edit in zip(paths, asked.edits, strict=True):
        if path not in before:
            raise ToolRefused(f"{path} is not this task's old code, which is all that a change may edit.")
        was, now = (old.unmasked(text.replace("\r\n", "\n"), path) for text in (edit.old, edit.new))
        if after[path].count(was) != 1:
            raise ToolRefused(f"`old` must stand exactly once in {path}. Copy it exactly, with the lines around it.")
        after[path] = after[path].replace(was, now)
    diff = "".join(write_diff(path, before[path], after[path]) for path in before)
    if not diff:
        raise ToolRefused("The edits change nothing.")
    return diff
