"""Each entry of the audit record as a plain sentence. Entries are kept for ever, so any detail may be absent."""

from collections import defaultdict

from likewise.threads.audit import SYSTEM, AuditEntry

# What follows the actor's name. A field is one that `_words` gives, or else a key of the entry's detail.
_DID = {
    "run.started": "started the run{from_commit}{for_whom}",
    "run.paused": "paused the run",
    "run.breaker": "paused the run, because too many tasks were failing",
    "run.resumed": "resumed the run",
    "run.cancelled": "cancelled the run",
    "review.approved": "approved {reviewed}{in_batch}{short_of_quorum}",
    "review.rejected": "rejected {reviewed}{sent_back}",
    "review.answered": "replied on {reviewed}{with_what}",
    "review.applied": "acted on {reviewed}, which was {status}",
    "trial.started": "started a trial of {task}",
    "trial.finished": "finished {by}'s trial of {task}, {trial_outcome}",
    "trial.withdrawn": "withdrew a trial of {task}{with_case}",
    "drift.acknowledged": "acknowledged that the old code of {task} has changed",
    "task.retried": "asked for a retry of {task}",
    "task.restarted": "restarted {task}{from_where}",
    "task.handed_in": "handed in {code} for {task}",
    "task.cancelled": "cancelled {task}",
    "task.landed": "landed {task} on the run's branch{as_commit}",
    "task.reverted": "reverted {task} on the run's branch",
    "rollout.step": "{set_traffic}",
    "rollout.promoted": "promoted the new code of {task}",
    "rollout.drift": "found the traffic of {task} at {percent}%, which it had not set",
    "rollout.rollback_requested": "asked to take traffic off the new code of {task}",
    "rollout.rolled_back": "confirmed that the new code of {task} has no traffic",
    "rollout.rollback_failed": "could not take traffic off the new code of {task}",
    "rollout.frozen": "froze all rollouts",
    "rollout.unfrozen": "lifted the freeze on rollouts",
    "pull_request.opened": "opened pull request {number} for the run",
    "token.created": "made a token for {name}{with_roles}",
    "token.revoked": "revoked a token of {name}",
    "token.linked": "recorded that {name} is the person who signs in as {person}",
    "link.created": "made a sign-in link for {name}",
    "pruned": "pruned the traces and checkpoints of finished runs",
    "audit.masked": "removed logins from the addresses in this record",
}
_REVIEWED = {
    "plan": "the plan of {task}",
    "spec": "the spec of {task}",
    "release": "the release of {task}",
    "pilot": "the pilot of {task}",
    "escalation": "the escalation of {task}",
}
# An escalation is no thing that is approved or rejected: it asks whether to go on.
_DID_ON_ESCALATION = {
    "review.approved": "let {task} try again after an escalation{short_of_quorum}",
    "review.rejected": "gave up on {task} after an escalation",
}
_REPLY_PARTS = {
    "answers": "answers",
    "rulings": "rulings on claims",
    "waivers": "waived differences",
    "guidance": "guidance",
    "cases": "more cases",
    "can_occur": "inputs that can occur",
    "cannot_occur": "inputs that cannot occur",
    "budget": "a new budget",
}
_TRIAL_OUTCOMES = {
    "exact": "in which old and new agreed",
    "tolerated": "in which old and new agreed within a tolerance",
    "waived": "in which old and new differed in a way that is waived",
    "mismatch": "in which old and new differed",
}
_RESTARTS = {"restart_spec": " from its spec", "restart_code": " from its code"}


def sentence(entry: AuditEntry) -> str:
    who = "Likewise" if entry.actor == SYSTEM else entry.actor
    did = _DID.get(entry.action)
    if entry.detail.get("kind") == "escalation":
        did = _DID_ON_ESCALATION.get(entry.action, did)
    if did is None:  # written by a newer release
        return f"{who} recorded “{entry.action}”."
    return f"{who} {did.format_map(_words(entry))}."


def _words(entry: AuditEntry) -> dict[str, object]:
    detail = entry.detail
    task = entry.task_name or entry.task_id or "the run"
    words: dict[str, object] = defaultdict(str, detail)
    words["task"] = task
    words["reviewed"] = _REVIEWED.get(detail.get("kind", ""), "a review of {task}").format(task=task)
    words["from_where"] = _RESTARTS.get(detail.get("action", ""), "")
    words["code"] = "code"
    if commit := detail.get("commit"):
        code = f"commit {commit[:10]}"
        words |= {"code": code, "from_commit": f" from {code}", "as_commit": f" as {code}"}
    if person := detail.get("on_behalf_of"):
        words["for_whom"] = f", on behalf of {person}"
    if roles := detail.get("roles"):
        words["with_roles"] = f" as {' and '.join(roles)}"
    if detail.get("batch"):
        words["in_batch"] = " in a batch"
    if detail.get("status") == "open":
        words["short_of_quorum"] = "; it still needed someone else's approval"
    if detail.get("kind") == "release" and detail.get("target") == "spec":
        words["sent_back"] = ", and sent its spec back"
    if parts := [said for part, said in _REPLY_PARTS.items() if detail.get("reply", {}).get(part)]:
        words["with_what"] = f" with {' and '.join(parts)}"
    words["trial_outcome"] = "which showed nothing"
    if not detail.get("showed_nothing") and detail.get("result") in _TRIAL_OUTCOMES:
        words["trial_outcome"] = _TRIAL_OUTCOMES[detail["result"]]
    if detail.get("case_removed"):
        words["with_case"] = ", and with it the case that it had added"
    words["set_traffic"] = f"ran the new code of {task} in shadow"
    if percent := detail.get("percent"):
        words["set_traffic"] = f"moved {percent}% of traffic to the new code of {task}"
    return words
