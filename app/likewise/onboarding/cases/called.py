"""The function, or file of functions, that an old side of the kind `call` names."""

from dataclasses import dataclass
from typing import Any

from likewise.base.errors import BadInput
from likewise.base.text import decode_source
from likewise.onboarding.cases.tally import Unusable
from likewise.onboarding.functions import Function, public_functions
from likewise.onboarding.local_project import LocalProject
from likewise.project.plan import TaskPlan


@dataclass(frozen=True)
class CalledCode:
    path: str
    function: str  # "*" where each input names its own
    functions: list[Function]  # all that the file shows

    @property
    def names(self) -> list[str]:
        if self.function == "*":
            return [function.name for function in self.functions]
        return [self.function]

    @property
    def parameters(self) -> dict[str, list[str]]:
        """Their names, by what an input's `call` says."""
        names = {function.name: [each.name for each in function.parameters] for function in self.functions}
        return names | {"": names.get(self.function, [])}

    def addressed(self, document: Any) -> Any:
        """The input with the function that it is for, if it needs one and only one fits. Raises Unusable."""
        if self.function != "*" or not isinstance(document, dict):
            return document
        arguments = {key: value for key, value in document.items() if key != "call"}
        if "args" not in arguments and "kwargs" not in arguments:
            arguments = {"args": arguments}
        if "call" in document:
            return {"call": document["call"], **arguments}
        fitting = [function.name for function in self.functions if _fits(function, arguments.get("args", []))]
        if len(fitting) != 1:
            raise Unusable(f"records that do not say in `call` which function of {self.path} they are for")
        return {"call": fitting[0], **arguments}


def _fits(function: Function, args: Any) -> bool:
    names = [parameter.name for parameter in function.parameters]
    required = [parameter.name for parameter in function.parameters if parameter.default is None]
    if isinstance(args, dict):
        return set(required) <= args.keys() <= set(names)
    return isinstance(args, list) and len(required) <= len(args) <= len(names)


def called_code(project: LocalProject, task: TaskPlan) -> CalledCode | None:
    side = project.config.verify.old
    if isinstance(side, str) or side.call is None:
        return None
    path, _, function = side.call.replace("{task}", task.name).partition(":")
    try:
        code = decode_source((project.folder / path).read_bytes(), project.config.encoding)[0]
    except OSError as error:
        raise BadInput(f"`verify.old` names {path}, which cannot be read: {error.strerror}. Correct it.") from None
    return CalledCode(path, function, public_functions(path, code))
