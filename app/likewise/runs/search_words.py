"""What an attempt's search showed, in the words that its event, its review and the coder's check share."""

from likewise.base.text import counted
from likewise.compare.evidence import Evidence


def search_summary(evidence: Evidence) -> str:
    search = evidence.search
    if search is None:
        if evidence.verdict == "pass":
            return "No search ran, so nothing beyond the cases was tried."
        return "No search ran: it starts once the checks pass and the cases agree."
    finds = []
    if evidence.found:
        finds.append(counted(len(evidence.found), "plausible difference"))
    elif evidence.held_out_failures:
        finds.append("a plausible difference near a held-out case")
    if evidence.unusual:
        finds.append(f"{counted(len(evidence.unusual), 'difference')} on unusual input")
    tried = f"Search tried {counted(search.tried, 'made-up input')}"
    if not search.tried:
        summary = "Search tried no input."
    elif finds:
        summary = f"{tried}, and found {' and '.join(finds)}."
    else:
        summary = f"{tried}, and found no plausible difference."
    if not search.complete:
        summary += " It is not complete."
    return f"{summary} {search.left_out}".strip()
