"""A side that is a file of SQL."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Launch
from likewise.project.sides import SideTable
from likewise.verifier.kinds.database.definitions import definitions_in, reached
from likewise.verifier.kinds.database.kind import describe_database
from likewise.verifier.kinds.database.launching import for_task, with_database
from likewise.verifier.kinds.database.statements import split
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.interface import HarnessKind, Site
from likewise.verifier.kinds.serving import CannotRun
from likewise.verifier.kinds.shipping import shipped
from likewise.verifier.source.source_file import read_source

if TYPE_CHECKING:
    from likewise.verifier.kinds.sql.reading import Reading

_SEARCH_SIZES = {"sqlite": 2000, "postgres": 1000, "duckdb": 1000}
_DESCRIPTION = """\
`{path}` holds SQL for {engine}: {what}. An input's `args` fill the placeholders, `:name` or `$1`. {database}

The answer is the rows, as objects by column name in lower case. Their order counts only as far as the old query's \
ORDER BY fixes it, and `order.ties` in an old answer lists the spans that are free. A routine that gives one value \
answers that value, and a statement with no rows answers null. An error's kind is its class in psycopg, such as \
`RaiseException` or `UniqueViolation`."""


class Sql(HarnessKind):
    shapes_both_answers = True

    def __init__(self, side: SideTable, task: str) -> None:
        super().__init__(side, task)
        assert side.database
        self.database = side.database
        self.target = self.target.removeprefix("./")
        self.path, _, self._routine = self.target.partition(":")
        self.schema_paths = for_task([*self.database.schema_files, *self.database.migrate], task)
        self.search_size = _SEARCH_SIZES[self.database.engine]
        if self.database.engine != "sqlite" and (self.database.migrate or self.database.observe is not None):
            self.search_size = 300

    def launch(self, site: Site) -> AbstractContextManager[Launch]:
        launch, database = with_database(site.launch, site, self.database, self.task, [self.path])
        other = site.other if isinstance(site.other, SideTable) and site.other.sql else None
        # Both sides spell their answers as the old query asks.
        if site.side == "new" and other:
            reading = Sql(other, self.task).reading(site.old_tree)
        else:
            reading = self.reading(site.tree)
        options = {
            **reading._asdict(),
            "target": self.target,
            "task": self.task,
            "errors": self.side.errors,
            "against_sql": other is not None,
            "database": database,
        }
        if site.side == "new":
            options["order"] = None
        return nullcontext(shipped(launch, "likewise.verifier.kinds.sql.program", options))

    def reading(self, tree: Tree) -> "Reading":
        # sqlglot takes a fifth of a second to import, which a project with no database should not pay.
        from likewise.verifier.kinds.sql.reading import Reading, read_query

        texts = {path: read_source(tree, path).text for path in (self.path, *self.schema_paths) if path in tree.files()}
        schema = tuple((path, texts.get(path, "")) for path in self.schema_paths)
        try:
            return read_query(self.target, texts.get(self.path, ""), self.task, self.database.engine, schema)
        except CannotRun:  # the harness finds the same, and says so for each case
            return Reading(False, [], [], {})

    def lines_run(self, tree: Tree) -> dict[str, set[int]]:
        if not self._routine or self.path not in tree.files():
            return {}
        statements = list(split(read_source(tree, self.path).text))
        used = reached([self._routine], definitions_in(statements))
        kept = [each for each in statements if set(definitions_in([each])).intersection(used)]
        return {self.path: {each.line + below for each in kept for below in range(each.text.count("\n") + 1)}}

    def describe(self) -> str:
        what = "a query, or the definition of one view, function or procedure, which is then read or called"
        if self._routine:
            what = f"the definition of `{self._routine}`, which is read or called"
        database = describe_database(self.database, self.task)
        return _DESCRIPTION.format(path=self.path, engine=self.database.engine, what=what, database=database)

    def knowledge(self, context: InputContext) -> InputKnowledge:
        from likewise.verifier.kinds.sql.knowledge import SqlKnowledge

        return SqlKnowledge(self.side, self.task, context)
