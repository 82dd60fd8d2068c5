"""SQL text for Postgres: what a dump holds that must not run, the clock, literals and calls."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from likewise.verifier.kinds.database.cells import as_text, literal, untagged
from likewise.verifier.kinds.database.engine import Arguments, Batch
from likewise.verifier.kinds.database.statements import quoted_name, quoted_text, rewritten

# Roles, tablespaces and other databases do not exist here, and no answer depends on them.
_OF_ITS_SERVER = re.compile(
    r"(?is)(?:grant|revoke|comment\s+on|security\s+label|alter\s+default\s+privileges|(?:create|drop|alter)\s+database"
    r"|set\s+(?:session\s+authorization|role|default_tablespace|client_encoding|default_with_oids))\b"
    r"|alter\s.*\sowner\s+to\s+\S+\Z|create\s+schema\s+public\Z"
    r"|create\s+(?:or\s+replace\s+)?(?:procedural\s+)?language\s+plpgsql\b"
    # An approximate index is built at random, and without it a query gives the exact answer.
    r"|create\s+index\s.*\susing\s+(?:hnsw|ivfflat)\b"
)
# Most schemas want only a random UUID of these. A call of anything else in them is a fault that names it.
_RANDOM_UUIDS = {"uuid-ossp": "uuid_generate_v4", "pgcrypto": "gen_random_uuid"}
_EXTENSION = re.compile(
    r"""(?is)create\s+extension\s+(?:if\s+not\s+exists\s+)?"?(?:(uuid-ossp|pgcrypto)|pg_stat_statements|plpgsql)\b"""
    r"(?:.*\bschema\s+(\w+))?"
)
_DATABASE_SETTING = re.compile(r"(?i)\Aalter\s+database\s+\S+\s+set\b")
_CLOCK = r"\b(?P<word>current_(?:date|timestamp|time)|localtime(?:stamp)?)\b(?:\s*\(\s*\d\s*\))?|'now'(?=\s*::)"
_CLOCK_TYPES = {
    "current_date": "date",
    "current_time": "timetz",
    "localtime": "time",
    "localtimestamp": "timestamp",
}


class Signature(NamedTuple):
    is_procedure: bool
    names: Sequence[str]
    modes: Sequence[str]  # as in pg_proc: "o" is OUT, and "t" a column of RETURNS TABLE


def portable(sql: str) -> str | None:
    """A statement of a dump as it can run here, or None if it is left out."""
    sql = _DATABASE_SETTING.sub("ALTER ROLE ALL SET", sql)
    extension = _EXTENSION.match(sql)
    if extension and extension[1]:
        function = f"{extension[2] or 'public'}.{_RANDOM_UUIDS[extension[1].lower()]}()"
        return f"CREATE OR REPLACE FUNCTION {function} RETURNS uuid RETURN pg_catalog.gen_random_uuid()"
    if extension or _OF_ITS_SERVER.match(sql):
        return None
    return sql


def frozen(sql: str) -> str:
    """`now()` is frozen in the server. These are keywords, which only the text can change."""

    def through_now(found: re.Match[str]) -> str:
        return f"(pg_catalog.now()::{_CLOCK_TYPES.get((found['word'] or '').lower(), 'timestamptz')})"

    return rewritten(sql, _CLOCK, through_now, in_bodies=True)


def postgres_literal(value: Any) -> str:
    if isinstance(value, bytes):
        return f"'\\x{value.hex()}'"
    if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
        return quoted_text(_array(value))
    return literal(value)


def _array(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return "{" + ",".join(map(_array, value)) + "}"
    return '"' + as_text(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def inserts(batch: Batch) -> list[str]:
    """Through JSON, so that the column's type decides whether a list is an array."""
    records = [dict(zip(batch.columns, map(_bytes_as_text, row), strict=True)) for row in batch.rows]
    source = f"json_populate_recordset(NULL::{batch.table}, {quoted_text(as_text(records))})"
    return batch.inserts(f"OVERRIDING SYSTEM VALUE SELECT {batch.names} FROM {source}")


def _bytes_as_text(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return value


def argument(value: Any) -> str:
    """With no type of its own, so that it takes the parameter's: `5` would not be a smallint."""
    if isinstance(value, bool | bytes | list) or value is None:
        return postgres_literal(value)
    return quoted_text(as_text(value))


def call(routine: str, signature: Signature, arguments: Arguments) -> str:
    outputs = [at for at, mode in enumerate(signature.modes) if mode == "o" and signature.is_procedure]
    if isinstance(arguments, Mapping):
        names = {name.lower(): name for name in signature.names}
        named = {names.get(name.lower(), name): value for name, value in arguments.items()}
        named = dict.fromkeys(signature.names[at] for at in outputs) | named
        given = [f"{quoted_name(name)} => {argument(untagged(value))}" for name, value in named.items()]
    else:
        given = [argument(untagged(value)) for value in arguments]
        for at in outputs:
            given.insert(at, "NULL")
    if signature.is_procedure:
        return f"CALL {routine}({', '.join(given)})"
    return f"SELECT * FROM {routine}({', '.join(given)})"


def advance(table: str, column: str, default: str | None, sequence: str | None) -> str | None:
    """The statement that moves a column's sequence past its rows. `sequence` is that of an identity column."""
    if found := re.fullmatch(r"nextval\('(.+)'::regclass\)", default or ""):
        sequence = found[1].replace("''", "'")
    if sequence is None:
        return None
    most = f"max({quoted_name(column)})"
    is_behind = f"{most} >= (SELECT last_value FROM {sequence})"
    return f"SELECT setval({quoted_text(sequence)}, {most}) FROM {table} HAVING {is_behind}"
