from likewise.base.settings import Settings
from likewise.llm.chat import ModelRequest, Signature, Step
from likewise.llm.model import open_model

TOOLS = [Signature("finish", "End.", {"type": "object", "properties": {}})]


def request(role="coder", exchanges=()):
    return ModelRequest(Step("税 tax", role, 1, 1), "Rules", TOOLS, "Go", list(exchanges), 500)


def ask(server, role="coder", exchanges=(), **changes):
    """As a worker that has just started would."""
    return open_model(Settings(**server.settings | changes)).complete(request(role, exchanges))
