"""The graphs by the name that a thread's row gives, and their outlines for code that may not import them."""

from likewise.infra.app_context import GraphOutline
from likewise.threads.graph_versions import current_node_names
from likewise_graphs import run, task

WORKFLOWS = {"task": task.WORKFLOW, "run": run.WORKFLOW}


def outline(graph: str) -> GraphOutline:
    workflow = WORKFLOWS[graph]
    traits = {name: node.traits for name, node in workflow.nodes.items()}
    return GraphOutline(traits, workflow.edges, current_node_names(graph))
