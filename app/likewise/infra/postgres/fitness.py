"""Whether a Postgres server can hold Likewise's tables. Nothing is changed."""

import psycopg
from psycopg.rows import dict_row

from likewise.base.bundled import bundled
from likewise.base.errors import Unavailable

_FACTS = """
    SELECT current_setting('server_version') AS version, pg_is_in_recovery() AS standby,
           has_schema_privilege(current_schema(), 'CREATE') AS may_create,
           to_regclass('likewise_migrations') IS NOT NULL AS migrated
"""


def describe_database(url: str) -> str:
    """Its version and the state of its schema. Raises Unavailable."""
    try:
        with psycopg.connect(url, row_factory=dict_row, connect_timeout=10) as connection:
            [facts] = connection.execute(_FACTS).fetchall()
            ledger = "SELECT name FROM likewise_migrations WHERE name ~ '^[0-9]'"
            applied = set()
            if facts["migrated"]:
                applied = {row["name"] for row in connection.execute(ledger)}
    except psycopg.Error as error:
        # The text of a malformed address would repeat its password.
        malformed = isinstance(error, psycopg.ProgrammingError) and not error.sqlstate
        cause = "the address is malformed" if malformed else str(error).strip().splitlines()[0]
        raise Unavailable(
            f"Postgres cannot be used: {cause}. Set LIKEWISE_DATABASE_URL to postgresql://user:password@host/name, "
            "or unset it to use the embedded server."
        ) from None
    known = {path.stem for path in bundled("migrations").glob("*.sql")}
    if applied - known:
        raise Unavailable("A newer Likewise has upgraded this database. Upgrade Likewise here too.")
    if facts["standby"]:
        raise Unavailable("This Postgres is a read-only standby. Point LIKEWISE_DATABASE_URL at the primary.")
    if known - applied and not facts["may_create"]:
        raise Unavailable("This Postgres user may not create tables. Grant it CREATE on its schema.")
    if applied == known:
        schema = "up to date"
    elif applied:
        schema = "upgraded at the next start"
    else:
        schema = "created at the next start"
    return f"Postgres {facts['version'].split()[0]}; the schema is {schema}."
