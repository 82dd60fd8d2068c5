"""What the code asks of rows: the tables that it reads, its filters and joins, and its constants."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from likewise.verifier.kinds.database.definitions import Definition, reached, words_in
from likewise.verifier.kinds.database.parsing import argument_in, parameters, parse, queries_in
from likewise.verifier.kinds.database.rows.schema import Table
from likewise.verifier.kinds.database.statements import without_comments

Place = tuple[str, str]  # a table and a column
Parameter = str | int

_MOST_CONSTANTS = 60
_MOST_CHARS = 50_000  # of new code that is parsed
_NUMBER = re.compile(r"(?<![\w$.-])\d{1,12}(?:\.\d{1,6})?(?![\w-])")
_TEXT = re.compile(r"'([^'\n]{0,40})'")


class Aims:
    def __init__(self, tables: Mapping[str, Table], engine: str, definitions: list[Definition]) -> None:
        self._tables = tables
        self._engine = engine
        self._definitions = definitions
        self.read: dict[str, None] = {}  # the tables, in order
        self.words: set[str] = set()
        self.numbers: list[Decimal] = []
        self.texts: list[str] = []
        self.compared: dict[Place, list[Any]] = defaultdict(list)  # the constants that a column meets
        self.filters: dict[Place, list[exp.Expr]] = defaultdict(list)  # of the old code, on that column alone
        self.joined: dict[Place, list[Place]] = defaultdict(list)
        self.parameters: dict[Place, list[Parameter]] = defaultdict(list)
        self.positions: dict[str, int] = {}  # of the parameters that have names
        for table in tables.values():
            for check in table.checks:
                for predicate in check.find_all(exp.Predicate):
                    self._compare(predicate, lambda column, name=table.name: [(name, column.name.lower())])

    def learn(self, text: str, queries: Sequence[str], *, is_old: bool) -> None:
        """`text` is code in any language, and `queries` its statements if it is SQL."""
        definitions = reached([text], self._definitions)
        for definition in definitions if is_old else ():
            for at, (name, _) in enumerate(parameters(definition)):
                self.positions.setdefault(name, at)
        whole = "\n".join([text, *(each.text for each in definitions)])
        self.words |= words_in(whole)
        self.read |= dict.fromkeys(name for name in self._tables if name in self.words)
        numbers = [*self.numbers, *map(Decimal, _NUMBER.findall(whole))]
        self.numbers = list(dict.fromkeys(numbers))[:_MOST_CONSTANTS]
        self.texts = list(dict.fromkeys([*self.texts, *_TEXT.findall(whole)]))[:_MOST_CONSTANTS]
        for sql in (*queries, *(query for each in definitions for query in queries_in(each))):
            if len(sql) < _MOST_CHARS and (tree := parse(without_comments(sql), self._engine)):
                self._learn_query(tree, is_old)

    def parameter_in(self, node: exp.Expr) -> Parameter | None:
        """A placeholder, or a routine's parameter by its name."""
        key = argument_in(node)
        if key is None and isinstance(node, exp.Column) and node.name.lower() in self.positions:
            is_column = any(node.name.lower() in self._tables[name].columns for name in self.read)
            return None if is_column else node.name.lower()
        return key

    def _learn_query(self, tree: exp.Expr, is_old: bool) -> None:
        named: dict[str, list[str]] = defaultdict(list)
        for table in tree.find_all(exp.Table):
            if table.name.lower() in self._tables:
                named[table.alias_or_name.lower()].append(table.name.lower())

        def places(column: exp.Column) -> list[Place]:
            """A column of a subquery is taken for any that has its name."""
            name = column.name.lower()
            tables = named.get(column.table.lower()) or [each for some in named.values() for each in some] or self.read
            return [(table, name) for table in dict.fromkeys(tables) if name in self._tables[table].columns]

        for predicate in tree.find_all(exp.Predicate):
            self._compare(predicate, places)
        for join in tree.find_all(exp.Join):
            for name in join.args.get("using") or ():
                self._join(places(exp.column(name.name)))
        clauses = [
            *(each.this for each in tree.find_all(exp.Where)),
            *(j.args.get("on") for j in tree.find_all(exp.Join)),
        ]
        for condition in (each for clause in clauses if clause and is_old for each in _conjuncts(clause)):
            columns = {each for each in condition.find_all(exp.Column) if self.parameter_in(each) is None}
            if len(columns) == 1 and not condition.find(exp.Select):
                for place in places(columns.pop()):
                    self.filters[place].append(condition)

    def _compare(self, predicate: exp.Expr, places: Any) -> None:
        nodes = list(predicate.walk(prune=lambda node: isinstance(node, exp.Select)))
        if isinstance(predicate, exp.In) and (query := predicate.find(exp.Select)):
            nodes += query.selects[0].walk()
        keys = [key for key in map(self.parameter_in, nodes) if key is not None]
        columns = [node for node in nodes if isinstance(node, exp.Column) and self.parameter_in(node) is None]
        found = [place for column in columns for place in places(column)]
        for place in found:
            self.compared[place] += [_constant(node) for node in nodes if isinstance(node, exp.Literal)]
            self.parameters[place] += keys
        if len(columns) == 2:
            self._join(found)

    def _join(self, places: list[Place]) -> None:
        for place in places:
            self.joined[place] += [other for other in places if other != place]


def _constant(literal: exp.Literal) -> Any:
    if literal.is_string:
        return literal.name
    number = Decimal(literal.name)
    return -number if isinstance(literal.parent, exp.Neg) else number


def _conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        yield from _conjuncts(condition.this)
        yield from _conjuncts(condition.expression)
    else:
        yield condition
