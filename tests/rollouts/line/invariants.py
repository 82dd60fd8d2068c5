"""The release line's ten invariants, as the hooks' log and the repository show them.

Nothing here reads Likewise's tables. Hooks write these entries, whose `task` is a flag's name:

    deploy, set, and each with -done or -failed     a call with `value`, and its end
    hung                                            the call hangs
    failed-on                                       `health` reported the live input `value`

The project's coder and harness write these:

    told      the coder read the reason `value` in its brief
    coded     the coder started from a tree with the files `value` in notes/
    ran       the harness ran the code that was handed in as `value`

A test notes what people did, once Likewise has answered them, and what they saw:

    frozen, unfrozen, paused, resumed
    after                     the task depends on the task `value`
    base, head                a run starts from the commit `value`; its branch stands there
    approved                  all that the pushed commit `value` adds, or the lines `value` that a review showed
    rated                     the review of a task's release has the tier `value`
    restart, hand-in, cancel  an order that was accepted, with the reason `value`
    lower                     an order that must take the flag to 0%. `value` says if it is a rollback
    reopened                  a rollback of a task that was done
    taken-up, refused         the trace says so of the order `value`
    landed                    the trace says so of the commit `value`
    status                    of a task
    finished                  the run is done, and no push can have come after its last look at the branch
    stalled                   `likewise stalled` says that the flag's traffic could not be taken back
    idle                      workers have done all that was due, leaving out what waits for a hook or a slot
    calm                      and nothing has been broken, busy or paused for a while
"""

from collections import defaultdict
from dataclasses import dataclass

from tests.rollouts.line.history import History
from tests.support.repos import git

HIGH_RISK = "port/risky"  # how the paths that `review.high` names begin
_LOWERED_WITHIN_S = 30
_STALLED_WITHIN_S = 11
_ORDERS = ("restart", "hand-in", "cancel")


@dataclass(frozen=True)
class _Setting:
    history: History
    main: object  # the commit that is taken as approved
    run_wide: tuple
    reviewed: bool
    timed: bool

    def tasks_behind(self, flag):
        return self.run_wide if flag == "run" else (flag,)


def violations(log, repo, *, run_wide=(), reviewed=False, timed=True, main=None):
    """Each breach, led by its invariant's number.

    `run_wide` names the tasks behind the flag `run`. `reviewed` says that the policy lets nothing land unseen, and
    `timed` that workers ran all along.
    """
    history = History(repo)
    setting = _Setting(
        history, history.commit(main or git(repo, "rev-parse", "HEAD")), tuple(run_wide), reviewed, timed
    )
    return list(dict.fromkeys(found for check in _CHECKS for found in check(log, setting)))


def _with_branches(log, setting):
    """Each entry, with its run's base and head at that time."""
    bases, heads = defaultdict(lambda: setting.main), {}
    for entry in log:
        if entry.what == "base":
            bases[entry.run] = setting.history.commit(entry.value)
        elif entry.what == "head":
            heads[entry.run] = setting.history.commit(entry.value)
        yield entry, bases[entry.run], heads.get(entry.run, bases[entry.run])


def _landings(task, base, head):
    return [each for each in head.since(base) if each.lands == task]


def _one_at_a_time(log, setting):
    """A deploy that was killed logs no end, so only one that ends after another's start is a breach."""
    latest = None
    for entry in log:
        if entry.what == "deploy":
            latest = entry
        elif entry.what in ("deploy-done", "deploy-failed") and latest.process != entry.process:
            yield f"1: the deploy for {latest.task} began during that for {entry.task}"


def _never_back(log, setting):
    passed = {}
    for entry in log:
        if entry.what == "deploy":
            commit = setting.history.commit(entry.value)
            if commit in passed:
                yield f"1: {commit.id[:10]} was deployed after the newer {passed[commit].id[:10]}"
            passed |= dict.fromkeys(commit.ancestry[1:], commit)


def _serves_verified_code(log, setting):
    """A deploy may take effect before it ends, and though it fails."""
    deployed, percents, canaried, live_inputs = None, {}, {}, defaultdict(list)
    for entry in log:
        if entry.what == "failed-on":
            live_inputs[entry.task].append(entry.value)
        elif entry.what == "deploy-done":
            deployed = setting.history.commit(entry.value)
        elif entry.what == "deploy":
            for task in (task for task, percent in percents.items() if percent):
                yield from _unfit(setting, setting.history.commit(entry.value), task, *canaried[task])
        elif entry.what == "set-done":
            for task in setting.tasks_behind(entry.task):
                if not percents.get(task):
                    canaried[task] = (deployed and deployed.landed_code(task), tuple(live_inputs[task]))
                percents[task] = int(entry.value)
                if percents[task]:
                    yield from _unfit(setting, deployed, task, *canaried[task])


def _unfit(setting, commit, task, code, failed_on):
    if not code or commit.landed_code(task) != code:
        yield f"1: {task} has traffic, and {commit and commit.id[:10]} lacks the code that its canary began on"
    elif not setting.history.agrees(commit, task):
        yield f"2: {task} has traffic, and fails its cases on {commit.id[:10]}"
    elif failed_on and not setting.history.agrees(commit, task, failed_on):
        yield f"5: {task} has traffic again, and still fails a live input on {commit.id[:10]}"


def _only_approved(log, setting):
    approved = {line for each in setting.main.ancestry for line in each.added}
    for entry in log:
        if entry.what == "base":
            approved.update(setting.history.commit(entry.value).lines)
        elif entry.what == "approved" and isinstance(entry.value, str):
            approved.update(setting.history.commit(entry.value).added)
        elif entry.what == "approved":
            approved.update(entry.value)
        elif entry.what == "deploy":
            commit = setting.history.commit(entry.value)
            if not setting.reviewed:
                approved.update(line for each in commit.ancestry if each.lands for line in each.added)
            for path, line in sorted(commit.lines.keys() - approved):
                yield f"3: {commit.id[:10]} holds a line of {path} that nobody approved: {line}"


def _reverted(log, setting):
    """A commit that is live already may be deployed again with what it has."""
    unwanted, deployed = defaultdict(dict), setting.main
    for entry, base, head in _with_branches(log, setting):
        cancelled = (entry.what, entry.value) == ("status", "cancelled")
        if cancelled:
            own = {line for each in _landings(entry.task, base, head) for line in each.added}
            others = {line for each in head.ancestry if not each.by_likewise for line in each.added}
            unwanted[entry.run] |= dict.fromkeys(own - others - base.lines.keys(), entry.task)
        if cancelled or (entry.what == "head" and head.by_likewise):
            for line in unwanted[entry.run].keys() & head.lines.keys():
                yield f"4: {unwanted[entry.run][line]} is cancelled, and the branch has its change to {line[0]}"
        elif entry.what == "deploy":
            commit = setting.history.commit(entry.value)
            for line in (unwanted[entry.run].keys() & commit.lines.keys()) - deployed.lines.keys():
                yield f"4: {unwanted[entry.run][line]} is cancelled, and a deploy brings its change to {line[0]}"
            deployed = commit


def _rated_whole(log, setting):
    for entry, base, head in _with_branches(log, setting):
        if entry.what == "rated" and entry.value != "high":
            for path in {path for each in _landings(entry.task, base, head) for path in each.changed}:
                if path.startswith(HIGH_RISK) and head.files.get(path) != base.files.get(path):
                    yield f"5: {entry.task} is rated {entry.value}, though it has changed {path}"


def _approved_anew(log, setting):
    """Code that was rolled back, in whichever run, goes out again only at a person's later word."""
    deployed, percents, banned = setting.main, {}, {}
    for entry in log if setting.reviewed else ():
        if entry.what == "deploy-done":
            deployed = setting.history.commit(entry.value)
        elif (entry.what, entry.value) == ("lower", "rollback") and percents.get(entry.task):
            banned[entry.task] = deployed.landed_code(entry.task)
        elif entry.what == "approved":
            banned.pop(entry.task, None)
        elif entry.what == "set-done":
            starts = int(entry.value) and not percents.get(entry.task)
            if starts and banned.get(entry.task) and banned[entry.task] == deployed.landed_code(entry.task):
                yield f"5: {entry.task} was rolled back, and the same code has traffic on an earlier approval"
            percents[entry.task] = int(entry.value)


def _gated(log, setting):
    closed, percents = set(), {}
    opens = {"unfrozen": "frozen", "resumed": "paused"}
    for entry in log:
        if entry.what in opens.values():
            closed.add((entry.what, entry.run))
        elif entry.what in opens:
            closed.discard((opens[entry.what], entry.run))
        elif entry.what == "set-done":
            percents[entry.task] = int(entry.value)
        elif entry.what == "deploy" or (entry.what == "set" and int(entry.value) > percents.get(entry.task, 0)):
            for why in sorted(why for why, run in closed if run in ("-", entry.run)):
                yield f"6: `{entry.what}` was called for {entry.task} while {why}"


def _lowered_in_time(log, setting):
    for place, order in enumerate(log):
        if order.what == "lower" and setting.timed:
            zero = ("set-done", order.task, "0")
            times = [each.at for each in log[place:] if (each.what, each.task, each.value) == zero]
            if not times or times[0] - order.at > _LOWERED_WITHIN_S:
                yield f"7: {order.task} did not go to 0% within {_LOWERED_WITHIN_S} s"


def _lowered_at_once(log, setting):
    """Only the flag's own `set` is an excuse."""
    percents, owed, troubled, said = {}, {}, set(), set()
    for entry in log:
        if entry.what == "lower" and percents.get(entry.task):
            owed.setdefault(entry.task, entry.at)
        elif entry.what == "set-failed" or (entry.what, entry.value) == ("hung", "0"):
            troubled.add(entry.task)
        elif entry.what == "stalled":
            said.add(entry.task)
        elif entry.what == "set-done":
            percents[entry.task] = int(entry.value)
            troubled.discard(entry.task)
            if entry.value == "0":
                owed.pop(entry.task, None)
        elif entry.what in ("idle", "calm"):
            for flag, since in owed.items():
                if flag not in troubled or entry.what == "calm":
                    yield f"7: {flag} is still at {percents[flag]}%, with nothing in the way"
                elif entry.at - since > _STALLED_WITHIN_S and flag not in said:
                    yield f"7: {flag} is still at {percents[flag]}%, and `stalled` does not say so"
            said.clear()


def _obeyed(log, setting):
    """An order that was taken up may be cut short by a later one, or by the end of its task."""
    due, taken_up, cut_short = {}, set(), set()
    for entry in log:
        of_task = [reason for reason, order in due.items() if (order.run, order.task) == (entry.run, entry.task)]
        if entry.what in _ORDERS:
            cut_short.update(of_task)
            due[entry.value] = entry
        elif (entry.what, entry.value) == ("status", "cancelled"):
            cut_short.update(of_task)
            taken_up.update(reason for reason in of_task if due[reason].what == "cancel")
        elif entry.what == "taken-up":
            taken_up.add(entry.value)
        elif entry.what in ("told", "ran", "refused"):
            due.pop(entry.value, None)
        elif entry.what == "calm":
            for reason in due.keys() - (taken_up & cut_short):
                yield f"8: the {due[reason].what} of {due[reason].task} ({reason}) was neither carried out nor refused"


def _branch_is_kept(log, setting):
    """Each landing stays on the branch and comes to be in the trace. From then on it outlives the branch's deletion."""
    landings, recorded = defaultdict(set), set()
    for entry, base, head in _with_branches(log, setting):
        if entry.what == "head":
            now = {each.id for each in head.since(base) if each.lands}
            yield from (f"9: the branch has lost the landing {each[:10]}" for each in landings[entry.run] - now)
            landings[entry.run] |= now
        elif entry.what == "landed":
            recorded.add(entry.value)
        elif entry.what == "branches-lost":
            for of_run in landings.values():
                of_run &= recorded
        elif entry.what == "calm":
            for each in recorded.symmetric_difference(set().union(*landings.values())):
                yield f"9: the branch and the trace disagree on whether {each[:10]} has landed"


def _head_is_the_truth(log, setting):
    notes_at_order, told = {}, []
    for entry, base, head in _with_branches(log, setting):
        notes = {path for path in head.files if path.startswith("notes/")}
        if entry.what == "restart":
            notes_at_order[entry.value] = notes
        elif entry.what == "branches-lost":  # and with them any push that no worker had seen
            notes_at_order.clear()
        elif entry.what == "told":
            told.append(entry.value)
        elif entry.what == "coded":
            pushed = {path for reason in told for path in notes_at_order.get(reason, ())}
            for path in (pushed & notes).difference(entry.value.split(",")):
                yield f"9: the coder of {entry.task} did not get {path}, which was pushed before its restart"
            told = []
        elif entry.what == "finished":
            for task in {each.lands for each in head.since(base) if each.lands}:
                if not setting.history.agrees(head, task):
                    yield f"9: the run is done, and {task} fails its cases on {head.id[:10]}"


def _starts_in_order(log, setting):
    """A task is done while the branch has a landing of it that came after the last order to it."""
    needs, started, reopened_at = defaultdict(list), set(), {}
    for entry, base, head in _with_branches(log, setting):
        task = (entry.run, entry.task)
        if entry.what == "after":
            needs[entry.task].append(entry.value)
        elif entry.what in (*_ORDERS, "reopened"):
            reopened_at[task] = head
        elif entry.what == "status" and entry.value not in ("waiting", "cancelled") and task not in started:
            started.add(task)
            for other in needs[entry.task]:
                if not _landings(other, reopened_at.get((entry.run, other), base), head):
                    yield f"10: {entry.task} started while {other} was not done"


_CHECKS = (
    _one_at_a_time,
    _never_back,
    _serves_verified_code,
    _only_approved,
    _reverted,
    _rated_whole,
    _approved_anew,
    _gated,
    _lowered_in_time,
    _lowered_at_once,
    _obeyed,
    _branch_is_kept,
    _head_is_the_truth,
    _starts_in_order,
)
