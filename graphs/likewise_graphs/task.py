"""The task graph: one thread for each task. Node names are stored schema; see threads/graph_versions.py."""

from langgraph.constants import END, START

from likewise.infra.app_context import Edges
from likewise_graphs.assembly import Workflow
from likewise_graphs.nodes import (
    coding,
    ending,
    escalation,
    landing,
    obeying,
    releasing,
    rolling_out,
    specifying,
    verifying,
)

NODES = {
    "baseline": verifying.take_baseline,
    "build_spec": specifying.build,
    "review_spec": specifying.review,
    "generate": coding.generate,
    "verify": verifying.verify_attempt,
    "assess": releasing.assess_risk,
    "review_release": releasing.review,
    "land": landing.land,
    "rollout": rolling_out.roll_out,
    "escalate": escalation.escalate,
    "steer": obeying.obey,
    "done": ending.done,
    "cancel": ending.cancel,
}

# Wrong code retries, wrong understanding replans, and a cap ends in a question to a person.
_BACK_TO_SPEC = {"replan": "build_spec", "escalate": "escalate"}
_BACK = {"retry": "generate", **_BACK_TO_SPEC}

# For each node: its outcome, and the node that comes next.
EDGES: Edges = {
    START: {"start": "baseline", "order": "steer"},
    "baseline": {"usable": "build_spec", "reused": "verify", "escalate": "escalate"},
    "build_spec": {"ready": "generate", "needs_people": "review_spec", "escalate": "escalate"},
    "review_spec": {"approved": "generate", "amend": "build_spec", "escalate": "escalate"},
    "generate": {"written": "verify", "question": "review_spec", "escalate": "escalate"},
    "verify": {"pass": "assess", **_BACK},
    "assess": {"cleared": "land", "needs_people": "review_release"},
    "review_release": {"approved": "land", "amend": "build_spec", "verify_again": "verify", **_BACK},
    "land": {
        "roll_out": "rollout",
        "landed": "done",
        "verify_again": "verify",
        "needs_people": "review_release",
        **_BACK,
    },
    "rollout": {"promoted": "done", **_BACK_TO_SPEC},  # a hold suspends this node, and takes no edge
    "escalate": {
        "start_over": "baseline",
        "amend": "build_spec",
        "write": "generate",
        "verify_again": "verify",
        "roll_out": "rollout",
        "give_up": "cancel",
    },
    "steer": {
        "start_over": "baseline",
        "amend": "build_spec",
        "verify_again": "verify",
        "roll_out": "rollout",
        "give_up": "cancel",
        **_BACK,
    },
    "done": {"finished": END},
    "cancel": {"finished": END},
}

WORKFLOW = Workflow(NODES, EDGES)
