"""Tables, as far as their DDL says which rows can occur."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlglot import exp

from likewise.verifier.kinds.database.definitions import NAME, QUALIFIED, bare
from likewise.verifier.kinds.database.parsing import bracketed, parse
from likewise.verifier.kinds.database.rows.column_types import Column, typed
from likewise.verifier.kinds.database.statements import Statement, without_comments

_MOST_FIXED = 50_000  # rows that are read of one table
_CREATE = re.compile(
    rf"(?is)create\s+(?:or\s+replace\s+|unlogged\s+)?table\s+(?:if\s+not\s+exists\s+)?({QUALIFIED})\s*\("
)
_ALTER = re.compile(rf"(?is)alter\s+table\s+(?:if\s+exists\s+)?(?:only\s+)?({QUALIFIED})\s+(.*)")
_INDEX = re.compile(rf"(?is)create\s+unique\s+index\b.*?\bon\s+(?:only\s+)?({QUALIFIED})")
_TYPE = re.compile(rf"(?is)create\s+(?:type|domain)\s+({QUALIFIED})\s+(?:as\s+)?(.*)")
_FILLS = re.compile(rf"(?is)(?:copy|insert\s+(?:or\s+\w+\s+)?into)\s+({QUALIFIED})\s*(\()?")
_PARTITION = re.compile(
    rf"(?is)(?:create\s+table\s+({QUALIFIED})\s+partition\s+of\s+({QUALIFIED})|alter\s+table\s+(?:only\s+)?({QUALIFIED})"
    rf"\s+attach\s+partition\s+({QUALIFIED}))\s+(?:for\s+values\s+(?:from\s*\((.*?)\)\s*to\s*\((.*?)\)|in\s*\((.*)\)))?"
)
_CONSTRAINT = re.compile(r"(?i)(?:constraint\s+\S+\s+)?(?:primary\s+key|foreign\s+key|unique\b|check\b|exclude\b)")


class ForeignKey(NamedTuple):
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]  # empty: its primary key


@dataclass
class Table:
    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    primary_key: tuple[str, ...] = ()
    unique: list[tuple[str, ...]] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    checks: list[exp.Expr] = field(default_factory=list)
    fixed: list[dict[str, Any]] = field(default_factory=list)  # the rows that the schema puts in
    partitioned_by: str = ""
    partitions: list[str] = field(default_factory=list)  # a condition for each


class SchemaReader:
    """Each column and constraint is parsed alone, so that one which sqlglot cannot read costs only itself."""

    def __init__(self, engine: str) -> None:
        self._engine = engine
        self._types: dict[str, str] = {}  # of the user's own: what follows AS
        self._tables: dict[str, Table] = {}
        self._parent_of: dict[str, str] = {}  # by partition

    def read(self, statements: list[Statement]) -> dict[str, Table]:
        for statement in statements:
            self._statement(without_comments(statement.text), statement.data)
        tables = {name: table for name, table in self._tables.items() if name not in self._parent_of}
        for table in tables.values():
            known = [key for key in table.foreign_keys if key.parent in tables]
            keys = [key._replace(parent_columns=key.parent_columns or tables[key.parent].primary_key) for key in known]
            table.foreign_keys = [key for key in dict.fromkeys(keys) if len(key.columns) == len(key.parent_columns)]
            table.unique = [key for key in dict.fromkeys(table.unique) if table.columns.keys() >= set(key)]
            if table.partitions and (check := parse(" OR ".join(table.partitions[:100]), self._engine)):
                table.checks.append(check)
        return tables

    def _table(self, name: str) -> Table:
        """What a partition is given counts for the whole."""
        return self._tables.get(self._parent_of.get(bare(name), bare(name)), Table(""))

    def _statement(self, text: str, data: str | None) -> None:
        if found := _PARTITION.match(text):
            self._partition(found)
        elif found := _CREATE.match(text):
            self._create(found[1], text)
        elif found := _ALTER.match(text):
            for action in bracketed(f"({found[2]})"):
                self._alter(self._table(found[1]), action)
        elif (found := _INDEX.match(text)) and not re.search(r"(?i)\)\s*where\b", text):
            table = self._table(found[1])
            named = [[bare(word) for word in re.findall(NAME, part)] for part in bracketed(text)]
            table.unique.append(tuple(next((w for w in words if w in table.columns), "") for words in named))
        elif found := _TYPE.match(text):
            self._types[bare(found[1])] = found[2]
        elif found := _FILLS.match(text):
            table = self._table(found[1])
            names = [bare(name) for name in bracketed(text)] if found[2] else list(table.columns)
            self._fill(table, names, text, data)

    def _create(self, name: str, text: str) -> None:
        table = self._tables[bare(name)] = Table(bare(name))
        if inherited := re.search(rf"(?i)\binherits\s*\(\s*({QUALIFIED})", text):
            table.columns |= self._table(inherited[1]).columns
        if key := re.search(rf"(?i)\)\s*partition\s+by\s+(?:range|list)\s*\(\s*({NAME})\s*\)", text):
            table.partitioned_by = key[1]
        for item in bracketed(text):
            self._item(table, item)

    def _partition(self, found: re.Match[str]) -> None:
        table = self._table(found[2] or found[3])
        self._parent_of[bare(found[1] or found[4])] = table.name
        key, low, high, listed = table.partitioned_by, found[5], found[6], found[7]
        if key and listed:
            table.partitions.append(f"{key} IN ({listed})")
        elif key and low:
            table.partitions.append(f"{key} >= {low} AND {key} < {high}")
        else:
            table.partitions.insert(0, "TRUE")

    def _alter(self, table: Table, action: str) -> None:
        if added := re.match(r"(?is)add\s+(?:column\s+)?(?:if\s+not\s+exists\s+)?(.*?)(?:\s+not\s+valid)?\Z", action):
            self._item(table, added[1])
        elif dropped := re.match(rf"(?i)drop\s+column\s+(?:if\s+exists\s+)?({NAME})", action):
            table.columns.pop(bare(dropped[1]), None)
        elif altered := re.match(
            rf"(?i)alter\s+(?:column\s+)?({NAME})\s+(?:(set|drop)\s+not\s+null|set\s+def|add)", action
        ):
            column = table.columns.get(bare(altered[1]), Column(""))
            if altered[2]:
                column.nullable = altered[2].lower() == "drop"
            else:
                column.has_default = True

    def _item(self, table: Table, text: str) -> None:
        text = re.sub(r"(?i)\s+(?:on\s+conflict\s+\w+|(?:not\s+)?deferrable|initially\s+\w+)", "", text)
        tree = parse(f"CREATE TABLE t ({text})", self._engine)
        item = tree.this.expressions[0] if isinstance(tree, exp.Create) and tree.this.expressions else exp.Null()
        own: tuple[str, ...] = ()
        if not _CONSTRAINT.match(text) and (name := re.match(NAME, text)):
            own = (bare(name[0]),)
            table.columns[own[0]] = self._column(table, own[0], text[name.end() :].strip())
        for node in item.walk():
            _constrain(table, node, own)

    def _column(self, table: Table, name: str, declared: str) -> Column:
        type_name = re.match(QUALIFIED, declared)
        if type_name and bare(type_name[0]) in self._types:
            domain = self._types[bare(type_name[0])]
            for check in re.finditer(r"(?i)\bcheck\s*\(", domain):
                condition = re.sub(r"(?i)\bvalue\b", f'"{name}"', bracketed(domain[check.start() :])[0])
                table.checks += filter(None, [parse(condition, self._engine)])
            declared = domain + declared[type_name.end() :]
        return typed(name, declared, self._engine)

    def _fill(self, table: Table, names: list[str], text: str, data: str | None) -> None:
        if len(table.fixed) >= _MOST_FIXED or not table.columns.keys() >= set(names):
            return
        rows: list[list[Any]] = []
        if data is not None:
            lines = data.split("\n", _MOST_FIXED)[:-1]
            rows = [[None if cell == "\\N" else cell for cell in line.split("\t")] for line in lines]
        elif (tree := parse(text, self._engine)) and isinstance(tree.expression, exp.Values):
            rows = [[_constant(cell) for cell in row.expressions] for row in tree.expression.expressions]
        columns = [table.columns[name] for name in names]
        for row in rows:
            fixed = {column.name: column.read(cell) for column, cell in zip(columns, row, strict=False)}
            table.fixed.append(dict.fromkeys(table.primary_key[:1], len(table.fixed) + 1) | fixed)


def _constant(node: exp.Expr) -> str | None:
    literal = node.find(exp.Literal, exp.Boolean)
    if literal is None:
        return None
    return "-" * isinstance(node, exp.Neg) + str(literal.this)


def _names(nodes: list[exp.Expr]) -> tuple[str, ...]:
    return tuple((node.find(exp.Identifier) or node).name.lower() for node in nodes)


def _constrain(table: Table, node: exp.Expr, own: tuple[str, ...]) -> None:
    """`own` is the column whose definition holds the node, if any."""
    if isinstance(node, exp.PrimaryKey | exp.PrimaryKeyColumnConstraint):
        table.primary_key = own or _names(node.expressions)
        table.unique.append(table.primary_key)
        for name in table.columns.keys() & table.primary_key:
            table.columns[name].nullable = False
    elif isinstance(node, exp.UniqueColumnConstraint):
        table.unique.append(own or _names(node.this.expressions))
    elif isinstance(node, exp.CheckColumnConstraint | exp.Check):
        table.checks.append(node.this)
    elif isinstance(node, exp.Reference) and node.parent and (parent := node.find(exp.Table)):
        columns = own or _names(node.parent.expressions)
        table.foreign_keys.append(ForeignKey(columns, parent.name.lower(), _names(node.this.expressions)))
