"""What a checkpoint holds: counters and short words. Content lives in our own tables.

These keys are stored schema. A key added later gets its starting value in START; a renamed one needs a step in
threads/graph_versions.py.
"""

from typing import Final, TypedDict


class State(TypedDict):
    turn: int  # nodes finished; a node stores its effects under it, so that a rerun after a crash finds them
    outcome: str  # of the last node, which picks the edge
    steered: int  # orders taken up
    obeyed: int  # while orders are being obeyed: how many came before them
    spec_version: int
    spec_round: int  # conversations about the spec or the plan; one that gets stuck gives no version
    attempt: int
    round: int  # coding rounds; one that ends in a question gives no attempt
    retries: int  # on this spec version
    replans: int
    replans_forgiven: int  # those before a person last stepped in, which do not count towards the cap
    signature: str  # of the last failure
    trouble: str  # why it escalates
    detail: str
    stopped_at: str  # the node that escalated
    checked: int  # how far the run's final regression has come
    checked_on: str  # and on which commit


class Update(TypedDict, total=False):
    turn: int
    outcome: str
    steered: int
    obeyed: int
    spec_version: int
    spec_round: int
    attempt: int
    round: int
    retries: int
    replans: int
    replans_forgiven: int
    signature: str
    trouble: str
    detail: str
    stopped_at: str
    checked: int
    checked_on: str


FINISHED: Final = "finished"

START = State(
    turn=0,
    outcome="start",
    steered=0,
    obeyed=0,
    spec_version=0,
    spec_round=0,
    attempt=0,
    round=0,
    retries=0,
    replans=0,
    replans_forgiven=0,
    signature="",
    trouble="",
    detail="",
    stopped_at="",
    checked=0,
    checked_on="",
)
