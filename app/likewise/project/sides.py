"""`verify.old` and `verify.new`: a command that speaks the harness protocol, or a table that names a kind."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator

from likewise.project.config_fields import Command, ConfigTable, Location, command_words

KindName = Literal["call", "command", "http", "sql", "page"]
KIND_NAMES: tuple[KindName, ...] = get_args(KindName)

CALL_LANGUAGES = {
    ".py": "Python",
    **dict.fromkeys((".js", ".cjs", ".mjs"), "JavaScript"),
    **dict.fromkeys((".ts", ".cts", ".mts"), "TypeScript"),
    **dict.fromkeys((".pl", ".pm"), "Perl"),
    **dict.fromkeys((".php", ".inc"), "PHP"),
    ".java": "Java",
}
_FUNCTION = re.compile(r"(?:[\w$.:\\]|\{task\})+|\*")
_LOCATION: TypeAdapter[str] = TypeAdapter(Location)
_COMMAND: TypeAdapter[str] = TypeAdapter(Command)


def _function(target: str) -> str:
    path, _, function = target.partition(":")
    if not _FUNCTION.fullmatch(function):
        raise ValueError('give a file and a function in it, such as "legacy/ship.py:cost"')
    if PurePosixPath(path).suffix.lower() not in CALL_LANGUAGES:
        raise ValueError(
            f"`call` runs files that end in {', '.join(CALL_LANGUAGES)}, and {path:.200} does not; "
            "for another language use `command`, or a harness of your own"
        )
    return f"{_LOCATION.validate_python(path)}:{function}"


def _listed(value: object) -> object:
    if isinstance(value, str):
        return [value]
    return value


Files = Annotated[list[Location], BeforeValidator(_listed)]


class DatabaseTable(ConfigTable):
    model_config = ConfigDict(serialize_by_alias=True)

    engine: Literal["postgres", "sqlite", "duckdb"]
    schema_files: Files = Field(default=[], alias="schema")
    migrate: Files = []
    observe: dict[str, str] | None = None  # None: every changed table


class SideTable(ConfigTable):
    model_config = ConfigDict(serialize_by_alias=True)

    call: Annotated[str, AfterValidator(_function)] | None = None
    command: Command | None = None
    http: Command | None = None
    sql: Location | None = None
    page: Command | None = None
    interpreter: Command | None = Field(default=None, alias="with")
    errors: dict[str, str] = {}  # an error's own name, and the kind that it is compared as
    database: DatabaseTable | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        named = [f"`{name}`" for name in KIND_NAMES if getattr(self, name) is not None]
        if not named:
            raise ValueError(f"say how to run this side, with one of the keys {', '.join(KIND_NAMES)}")
        if len(named) > 1:
            raise ValueError(f"a side is of one kind, and this has {' and '.join(named)}; keep one")
        if self.interpreter and self.kind != "call":
            raise ValueError(f"`with` names the interpreter of a `call`; remove it from this `{self.kind}` side")
        if self.errors and self.kind not in ("call", "sql"):
            raise ValueError(f"`errors` maps the errors of `call` and `sql`; remove it from this `{self.kind}` side")
        if self.kind == "sql" and self.database is None:
            raise ValueError('`sql` needs a database; add `database = { engine = "sqlite", schema = ["schema.sql"] }`')
        return self

    @property
    def kind(self) -> KindName:
        return next(name for name in KIND_NAMES if getattr(self, name) is not None)

    @property
    def target(self) -> str:
        """The value of the kind's key, with its placeholders."""
        return str(getattr(self, self.kind))

    def words(self) -> list[str]:
        """All that may name a file, with its placeholders."""
        if self.call:
            words = [self.call.partition(":")[0], *command_words(self.interpreter or "")]
        elif self.sql:
            words = [self.sql.partition(":")[0]]
        else:
            words = command_words(self.target)
        if self.database:
            words += [*self.database.schema_files, *self.database.migrate]
        return words


def _side(value: object) -> object:
    """Choosing here keeps an error from being reported once for each alternative."""
    if isinstance(value, str):
        return _COMMAND.validate_python(value)
    if isinstance(value, dict | SideTable):
        return SideTable.model_validate(value)
    raise ValueError('give a command, or a table such as `{ call = "legacy/ship.py:cost" }`')


SideConfig = Annotated[str | SideTable, BeforeValidator(_side)]


def side_words(side: str | SideTable, task: str) -> list[str]:
    """The words of a side, among which are the paths of its scripts, its code and its database's files."""
    words = command_words(side) if isinstance(side, str) else side.words()
    return [word.replace("{task}", task).removeprefix("./") for word in words]
