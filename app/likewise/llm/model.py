"""Choose between a live model and a replay file."""

from likewise.base.errors import BadInput
from likewise.base.settings import Settings
from likewise.llm.budget import parse_prices
from likewise.llm.chat import Model, ModelReply, ModelRequest, ReplayLabel, Role, Step
from likewise.llm.dialect import Dialect
from likewise.llm.endpoint import NO_MODEL, Endpoint, endpoint_for
from likewise.llm.replay import Replay
from likewise.project.config import Config


def open_model(settings: Settings) -> Model:
    """Safe to share among threads. With no model set, the first call is a Fault."""
    if settings.replay:
        return Replay.load(settings.replay)
    return LiveModel(settings)


def check_model_settings(settings: Settings, config: Config) -> None:
    """Refuse, before any work, settings under which a run of `config` could not call its model."""
    prices = parse_prices(settings.prices)
    if not config.needs_model:
        return
    model = open_model(settings)
    if not settings.has_model:
        raise BadInput(NO_MODEL)
    if not model.replayed and (config.limits.usd or config.limits.run_usd):
        roles: tuple[Role, ...] = ("spec", "coder", "judge")
        unpriced = sorted({model.name(role) for role in roles} - prices.keys())
        if unpriced:
            raise BadInput(no_price(unpriced[0]))


def no_price(model: str) -> str:
    return f"The config limits dollars, but {model} has no price. Add `{model}=input/output` to LIKEWISE_PRICES."


class LiveModel:
    replayed: ReplayLabel | None = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._dialects: dict[Endpoint, Dialect] = {}

    def name(self, role: Role) -> str:
        return endpoint_for(self._settings, role).model

    def can_answer(self, step: Step) -> bool:
        return True

    def complete(self, request: ModelRequest) -> ModelReply:
        # The client takes seconds to import, which a worker that calls no model should not pay.
        from likewise.llm.model_client import complete

        endpoint = endpoint_for(self._settings, request.step.role)
        return complete(endpoint, request, self._settings.model_output, self._dialects)
