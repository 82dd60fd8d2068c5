"""An agent context on real Postgres, git, sandbox and harness, for testing a role without the graph."""

from dataclasses import dataclass, replace
from functools import partial

from likewise.coder import model_calls
from likewise.coder.agent_context import AgentContext
from likewise.coder.writer import write_code
from likewise.compare.feedback import describe_failure
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.database import new_id
from likewise.infra.sandbox import open_sandbox
from likewise.llm.model import open_model
from likewise.project.loading import load_project
from likewise.runs import runs, tasks
from likewise.spec.brief import Brief
from likewise.threads import events
from likewise.verifier.harness.setup import prepared
from likewise.verifier.oracle import Oracle
from likewise.verifier.running_trials import run_trial
from likewise.verifier.source.citations import ground
from likewise.verifier.verify import verify
from likewise.worker.taking import take
from tests.support.repos import make_repo

CONFIG = """
goal = "Move the fee"
source = ["old/fee.py"]
write = ["new/**"]
{top}
[verify]
old = "python3 harness/run.py old"
new = "python3 harness/run.py new"
cases = "cases/all.jsonl"
mutants = 0
{sections}
"""
HARNESS = """import importlib, json, sys
sys.path.insert(0, sys.argv[1])
for line in sys.stdin:
    case = json.loads(line)
    fee = importlib.import_module("fee").fee
    print(json.dumps({"id": case["id"], "output": fee(case["input"]["days"])}), flush=True)
"""
FEE = "def fee(days):\n    # charged every ten days\n    if days > 30:\n        return 50\n    return days // 5 + 1\n"
CASES = "".join(f'{{"id": "case-{days}", "input": {{"days": {days}}}}}\n' for days in range(1, 41, 4))
CLAIM = {
    "id": "cap",
    "text": "After 30 days the fee is 50.",
    "citations": [{"path": "old/fee.py", "quote": "if days > 30:"}],
}


def fee_files(files=None, *, top="", sections=""):
    config = CONFIG.format(top=top, sections=sections)
    own = {"likewise.toml": config, "harness/run.py": HARNESS, "old/fee.py": FEE, "cases/all.jsonl": CASES}
    return own | (files or {})


@dataclass(frozen=True)
class Bench:
    ctx: AgentContext
    brief: Brief
    oracle: Oracle

    def briefed(self, **changes):
        return replace(self, brief=self.brief.model_copy(update=changes))

    def using(self, **changes):
        settings = self.ctx.settings.model_copy(update=changes)
        return replace(self, ctx=replace(self.ctx, settings=settings, model=open_model(settings)))

    def write(self, round=1, start=None):
        return write_code(self.ctx, self.brief, start or self.ctx.base, round, self.try_out)

    def try_out(self, tree):
        evidence = verify(self.oracle, tree, changed=list(self.ctx.base.changes(tree)), visible_only=True)
        return "All agree." if evidence.verdict == "pass" else describe_failure(evidence)

    def spend(self):
        with self.ctx.db.read() as tx:
            return model_calls.spend(tx, self.ctx.run_id)

    def events(self, kind=None):
        with self.ctx.db.read() as tx:
            return [event for event in events.of_thread(tx, self.ctx.thread_id) if kind in (None, event.kind)]

    def results(self):
        return [event.data["text"] for event in self.events("tool.result")]


def make_benches(ctx, files, **changes):
    """One for each task of a new run, each holding its thread's lease."""
    settings = ctx.settings.model_copy(update=changes)
    run_id = new_id("run")
    repo = str(make_repo(settings.home.parent / run_id, files))
    mirror = Mirror(settings.cache, repo)
    commit = mirror.resolve("HEAD")
    base = mirror.tree(commit)
    project, plans = load_project(base, "likewise.toml")
    sandbox, model = open_sandbox(settings), open_model(settings)
    place = {"repo": repo, "ref": "HEAD", "base_commit": commit, "folder": "", "branch": "work"}
    with ctx.db.transaction() as tx:
        runs.create(tx, runs.NewRun(id=run_id, project=project, started_by="tests", **place))
        tasks.create(tx, run_id, plans, {plan.name: {} for plan in plans})
        held = [(task, take(tx, task.id, "tests", 600).lease) for task in tasks.named(tx, run_id, _names(plans))]

    def bench(task, lease):
        oracle = Oracle(project, task.plan, base, sandbox, settings)
        agent = AgentContext(
            *(ctx.db.fenced(lease), settings, model, sandbox, run_id, task.id, project, base),
            ask_old=oracle.ask,
            compare=partial(run_trial, oracle),
            examples=oracle.visible_examples,
            workspace=lambda tree: prepared(project, tree, sandbox, settings, "coder"),
            ground=ground,
        )
        return Bench(agent, Brief(goal=project.config.goal, task=task.plan), oracle)

    return [bench(task, lease) for task, lease in held]


def make_bench(ctx, files=None, **changes):
    return make_benches(ctx, files or fee_files(), **changes)[0]


def _names(plans):
    return [plan.name for plan in plans]
