"""A side of any kind that has `database`."""

from collections.abc import Iterator
from contextlib import contextmanager

from likewise.infra.sandbox.interface import Launch
from likewise.project.sides import DatabaseTable
from likewise.verifier.kinds.database.launching import for_task, with_database
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.interface import HarnessKind, Site
from likewise.verifier.kinds.shipping import shipped

_ENGINES = {"postgres": "Postgres 18", "sqlite": "SQLite", "duckdb": "DuckDB"}
_ADDRESSES = {
    "postgres": "`DATABASE_URL` (postgresql://...) and the `PG*` variables",
    "sqlite": "`DATABASE_URL`, which is `sqlite:///` and then the file's absolute path",
    "duckdb": "`DATABASE_URL`, which is `duckdb:///` and then the file's absolute path",
}


class WithDatabase(HarnessKind):
    def __init__(self, inner: HarnessKind) -> None:
        super().__init__(inner.side, inner.task)
        assert inner.side.database
        self._inner = inner
        self._database = inner.side.database
        self.search_size = min(inner.search_size, 1000 if self._database.engine == "sqlite" else 300)

    @contextmanager
    def launch(self, site: Site) -> Iterator[Launch]:
        with self._inner.launch(site) as inner:
            launch, database = with_database(inner, site, self._database, self.task)
            options = {"argv": list(inner.argv), "database": database}
            yield shipped(launch, "likewise.verifier.kinds.database.program", options)

    def describe(self) -> str:
        clock = ""
        if self._database.engine == "postgres":
            clock = " In SQL, read the clock with `now()`, which is frozen; `CURRENT_DATE` and its like are not."
        return (
            f"{self._inner.describe()}\n\n{describe_database(self._database, self.task)} The code finds it through "
            f"{_ADDRESSES[self._database.engine]}, and is not handed `tables`. Only what it commits counts.{clock}"
        )

    def programs(self) -> list[str]:
        return self._inner.programs()

    def knowledge(self, context: InputContext) -> InputKnowledge:
        # sqlglot takes a fifth of a second to import, which a project with no database should not pay.
        from likewise.verifier.kinds.database.rows.knowledge import around

        return around(self._inner.knowledge(context), self._database, self.task, context)


def describe_database(database: DatabaseTable, task: str) -> str:
    def listed(paths: list[str]) -> str:
        return ", ".join(f"`{path}`" for path in for_task(paths, task)) or "no file"

    text = f"Each case has a fresh {_ENGINES[database.engine]} database, made from {listed(database.schema_files)}, "
    text += "with the rows of the input's `tables`."
    if database.migrate:
        text += f" Then {listed(database.migrate)} runs, so the code sees the migrated schema."
    if database.observe is None:
        return f"{text} The rows that the code adds to or removes from any table are compared."
    queries = ", ".join(f"`{sql}`" for sql in database.observe.values()) or "none"
    return f"{text} Afterwards the rows of these queries are compared: {queries}."
