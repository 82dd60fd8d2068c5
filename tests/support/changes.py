"""An intended change to the tiny migration of `engine`: from forty upwards, the result is 77."""

from likewise.base.settings import Settings
from likewise.verifier.changes.unified_diff import write_diff
from likewise.verifier.working_tree import WorkingTree
from tests.support.engine import CLAIM, OLD, project, spec_reply
from tests.support.model_server import call, calls
from tests.support.repos import git

CHANGED_OLD = OLD.replace("    if n >= 10:\n", "    if n >= 40:\n        return 77\n    if n >= 10:\n")
FLAT = {"name": "flat", "why": "Forty and more cost 77", "patch": "changes/flat.patch"}
DRAFT = {
    "name": "flat",
    "why": "Forty and more cost 77",
    "edits": [
        {
            "path": "legacy/main.py",
            "old": "    if n >= 10:",
            "new": "    if n >= 40:\n        return 77\n    if n >= 10:",
        }
    ],
    "inputs": ["40"],
}
FLAT_CLAIM = {
    "id": "flat",
    "text": "From forty it is 77.",
    "citations": [{"path": "legacy/main.py", "quote": "if n >= 40:\n        return 77"}],
}


def flat_port(value=77, start=40):
    return f"run = lambda count: {value} if count >= {start} else 3 * count if count < 10 else 1 + count + count\n"


def with_change(names=("main",), files=None, changed=CHANGED_OLD, **config):
    patch = {FLAT["patch"]: write_diff("legacy/main.py", OLD, changed)}
    return project(names, {**patch, **(files or {})}, **{"change": [FLAT], **config})


def verified(repo, task=None):
    """What `likewise verify` finds, by task. It has no database."""
    working = WorkingTree(repo, "HEAD", Settings(home=repo.parent / "verify-home"))
    return {plan.name: working.verify(plan) for plan in working.choose(task)}


def merged(engine):
    git(engine.repo, "merge", "-q", "--no-edit", engine.run.branch)
    return engine.repo


def drafting(asked):
    """Asks about a bug, then forgets to draft the fix until reminded, and describes it once it is approved."""
    if "A person has approved flat" in asked.text:
        return spec_reply("main", claims=[FLAT_CLAIM])
    if "said to fix this" in asked.last:
        return calls(call("draft_change", **DRAFT), call("finish", summary="Scales a number."))
    if "Fix it" in asked.text:
        return spec_reply("main")
    question = {"id": "big", "text": "Are big orders too dear?", "suspected_bug": True, "citations": CLAIM["citations"]}
    return spec_reply("main", questions=[question])
