"""The run graph: one thread for each run. Dependencies between tasks live in our tables, not here."""

from langgraph.constants import END, START

from likewise.infra.app_context import Edges
from likewise_graphs.assembly import Workflow
from likewise_graphs.nodes import escalation, obeying, phases, planning, regression, releasing, rolling_out

NODES = {
    "plan": planning.plan,
    "review_plan": planning.review,
    "pilot": phases.pilot,
    "review_pilot": phases.review_pilot,
    "work": phases.work,
    "regress": regression.regress,
    "review_release": releasing.review_run,
    "rollout": rolling_out.roll_out_run,
    "escalate": escalation.escalate_run,
    "steer": obeying.obey_for_run,
    "finish": phases.finish,
}

EDGES: Edges = {
    START: {"start": "plan", "order": "steer"},
    "plan": {"listed": "pilot", "drafted": "review_plan", "flawed": "plan", "escalate": "escalate"},
    "review_plan": {"approved": "pilot", "amend": "plan"},
    "pilot": {"no_pilot": "work", "piloted": "review_pilot"},
    "review_pilot": {"decided": "work", "ask_again": "review_pilot"},
    "work": {"all_ended": "regress"},
    "regress": {"more": "regress", "reopened": "work", "clean": "finish", "releasable": "review_release"},
    "review_release": {"approved": "rollout", "give_up": "finish"},
    "rollout": {"promoted": "finish", "rolled_back": "work", "escalate": "escalate"},
    "escalate": {"amend": "plan", "reopened": "work", "roll_out": "rollout", "give_up": "finish"},
    "steer": {"reopened": "work", "roll_out": "rollout", "give_up": "finish"},
    "finish": {"reopened": "work", "finished": END},
}

WORKFLOW = Workflow(NODES, EDGES)
