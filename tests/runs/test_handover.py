from likewise.runs.handover import task_brief
from tests.support.engine import NO_MODEL, NO_REVIEW, project


def test_brief_has_what_indirect_dependencies_established_after_the_direct_ones(engine):
    chain = [{"name": "b", "after": ["a"]}, {"name": "c", "after": ["b"]}]
    engine.start(project("abc", task=chain, **NO_MODEL, **NO_REVIEW)).settle()
    brief = task_brief(engine.ctx, engine.task("c").id)
    assert [(each.task, each.direct) for each in brief.conclusions] == [("b", True), ("a", False)]
