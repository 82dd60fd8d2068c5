"""What approvers and on-call engineers do. Each method gives whether it took effect, or raises Likewise's refusal."""

import shutil

from likewise.operations import steering
from likewise.reviews import deciding
from likewise.reviews.trials.starting_trials import start_trial
from likewise.reviews.trials.trial_jobs import run_trial_job
from likewise.rollouts import controlling
from likewise.rollouts.line.live import what_is_live
from likewise.runs import attempts
from likewise.runs.starting import StartRequest, start_run
from tests.rollouts.line import shop
from tests.rollouts.line.history import History, changed_lines


class People:
    def __init__(self, stage, onlooker, repository):
        self._ctx = stage.ctx
        self._state = stage.folder / "state"
        self._onlooker = onlooker
        self._repository = repository
        self._seen = onlooker.seen
        self._note = onlooker.note

    def start(self, builds_on=None, base="same"):
        """`base` is "merged" for a run that starts from the branch of the run that it builds on."""
        request = StartRequest(repo=str(self._repository.path), builds_on=builds_on and self._seen.ids[builds_on])
        if base == "merged":
            if not self._onlooker.branch(builds_on[-1]).exists():
                return False
            head = self._seen.heads[builds_on[-1]]
            (self._repository.path / "refs/heads/merged").write_text(f"{head}\n")
            request = request.model_copy(update={"ref": "merged"})
        self._onlooker.add_run(start_run(self._ctx, request, "starter"))
        return True

    def approve(self, name):
        review = self._seen.reviews.get(name)
        if review is None:
            return False
        shown = "\n".join(review.subject.reasons)
        of_patch = review.kind == "release" and not review.subject.commit
        if of_patch:
            with self._ctx.db.read() as tx:
                shown = attempts.get(tx, review.task_id, review.subject.attempt).patch.decode()
        if review.tier == "high" and review.task_id:
            run_trial_job(self._ctx.db, self._ctx.settings, start_trial(self._ctx, review.id, "approver", "7").id)
        deciding.approve(self._ctx, review.id, "approver", review.digest, "Read it.")
        if review.kind == "release":
            self._note("approved", name[:-1] if of_patch else "-", frozenset(changed_lines(shown)), name[-1])
        return True

    def reject(self, name, plan="right"):
        review = self._seen.reviews[name]
        deciding.reject(self._ctx, review.id, "approver", review.digest, "Not like this.")
        self.plan(name[:-1], plan)
        return True

    def plan(self, task, plan):
        (self._state / f"plan-{task}").write_text(f"{plan}\n")

    def restart(self, name, plan="right", start="generate"):
        flags, reason = self._flags_of(name), self._unique("order")
        steering.restart_task(self._ctx, self._seen.ids[name], "oncall", reason, start)
        self.plan(name[:-1], plan)
        return self._ordered("restart", name, reason, flags)

    def hand_in(self, name):
        task, flags, reason = name[:-1], self._flags_of(name), self._unique("order")
        if not self._has_branch(name[-1]):
            return False
        code = {f"port/{task}.sh": shop.handed_in(self._state, task, reason)}
        commit = self._repository.commit(f"by-hand/{reason}", self._seen.heads[name[-1]], code)
        steering.hand_in(self._ctx, self._seen.ids[name], "engineer", commit, reason)
        return self._ordered("hand-in", name, reason, flags)

    def cancel(self, name):
        if self._seen.statuses[name] == "cancelled":
            return False
        flags = self._flags_of(name)
        steering.cancel_task(self._ctx, self._seen.ids[name], "oncall", "Not needed.")
        return self._ordered("cancel", name, self._unique("order"), flags)

    def cancel_run(self, name, take_back=False):
        unfinished = [task + name[-1] for task in shop.TASKS]
        unfinished = [each for each in unfinished if self._seen.statuses[each] not in ("done", "cancelled")]
        flags = {each: self._flags_of(each) for each in unfinished}
        steering.cancel_run(self._ctx, self._seen.ids[name], "oncall", "Enough.", take_back=take_back)
        for each in unfinished:
            self._ordered("cancel", each, self._unique("order"), flags[each])
        return True

    def roll_back(self, name, plan="right"):
        had_traffic = dict(self._seen.percents)
        view = controlling.roll_back(self._ctx, self._seen.ids[name], "oncall", "Looks wrong.")
        if view.status != "rolling_back" or view.withdrawn:
            return False
        self._note("lower", view.flag, "rollback")
        if view.task and self._seen.statuses[name] == "done":
            self._note("reopened", view.flag, run=name[-1])
        self.plan(name[:-1], plan)
        return bool(had_traffic.get(view.flag))

    def freeze(self, frozen=True):
        if controlling.get_freeze(self._ctx).frozen == frozen:
            return False
        controlling.set_freeze(self._ctx, "oncall", "Year end.", frozen)
        self._note("frozen" if frozen else "unfrozen")
        return True

    def pause(self, name):
        steering.pause_run(self._ctx, self._seen.ids[name], "oncall", "Wait.")
        self._note("paused", run=name[-1])
        return True

    def resume(self, name):
        steering.resume_run(self._ctx, self._seen.ids[name], "oncall", "Go on.")
        self._note("resumed", run=name[-1])
        return True

    def push(self, name, change, task="a"):
        number, stamp = name[-1], self._unique("push")
        if not self._has_branch(number):
            return False
        head = History(self._repository.archive).commit(self._seen.heads[number])
        files = {f"notes/{stamp}": f"{stamp}\n"}
        if change == "undo":
            if head.by_likewise or head.parent is None:
                return False
            before = head.parent.files
            files = {path: before.get(path) and self._repository.read(before[path]) for path in head.changed}
        elif change in ("right", "wrong"):
            code = {"right": shop.RIGHT, "wrong": shop.WRONG}[change]
            files[f"port/{task}.sh"] = f"{code} # {stamp}\n"
        elif change in ("top", "bonus"):
            start, line = {"top": ("# top", f"# top {stamp}"), "bonus": ("BONUS", f"BONUS=3 # {stamp}")}[change]
            lines = self._repository.read(head.files["port/shared.sh"]).splitlines()
            files["port/shared.sh"] = "".join(f"{line if each.startswith(start) else each}\n" for each in lines)
        self._repository.commit(f"likewise/{self._seen.ids[name]}", head.id, files)
        self._onlooker.look_at_branches()
        return True

    def lose_branches(self):
        """And every worker's cache. A run's base is kept by the branch that it was merged into."""
        if (self._repository.path / "refs/heads/merged").exists():
            return False
        self._repository.lose_branches()
        self._onlooker.note("branches-lost")
        shutil.rmtree(self._ctx.settings.cache / "repos", ignore_errors=True)
        return True

    def _has_branch(self, number):
        """Or has yet to need one."""
        moved = any((entry.what, entry.run) == ("head", number) for entry in self._seen.log)
        return self._onlooker.branch(number).exists() or not moved

    def _flags_of(self, name):
        """Those that `likewise live` shows as serving this task's code."""
        run_id = self._seen.ids[f"run{name[-1]}"]
        [project] = what_is_live(self._ctx, run_id).projects
        in_charge = [each for each in project.flags if each.status != "waiting"]
        return [each.flag for each in in_charge if (each.task or each.run) in (self._seen.ids[name], run_id)]

    def _ordered(self, what, name, reason, flags):
        self._note(what, name[:-1], reason, name[-1])
        for flag in flags:
            self._note("lower", flag)
        return True

    def _unique(self, kind):
        return f"{kind}-{len(self._seen.log)}"
