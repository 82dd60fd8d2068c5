"""The function, or file of functions, that an old side of the kind `call` names."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from likewise.base.errors import BadInput
from likewise.base.text import decode_source, first_few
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

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """A spreadsheet has `Unit Price` for `unit_price`."""
        return {_folded(name): name for function in ("", *self.names) for name in self.parameters.get(function, ())}

    def doubts(self, columns: list[str]) -> list[str]:
        """None where no column is a parameter, since the function then gets the whole row."""
        unknown = [name for name in columns if _folded(name) not in self._spellings and name != "call"]
        if not unknown or len(unknown) == len(columns) or "args" in columns:
            return []
        return [f"{self.path} has no parameter for {first_few(unknown)}. Unless it takes any name, remove those."]

    def addressed(self, document: Any) -> Any:
        """The input with the function that it is for, if it needs one and only one fits. Raises Unusable."""
        if not isinstance(document, dict):
            return document
        document = {self._spellings.get(_folded(key), key): value for key, value in document.items()}
        if self.function != "*" or "call" in document:
            return document
        fitting = [function.name for function in self.functions if _fits(function, document.get("args", document))]
        if len(fitting) != 1:
            raise Unusable(f"records that do not say in `call` which function of {self.path} they are for")
        return {"call": fitting[0], **document}


def _folded(name: str) -> str:
    return re.sub(r"[ _-]", "", name.lower())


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
