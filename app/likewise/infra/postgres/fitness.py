"""Whether a Postgres server can hold Likewise's tables. Nothing is changed."""

import psycopg
from psycopg import sql
from psycopg.rows import dict_row

from likewise.base.bundled import bundled
from likewise.base.errors import Unavailable
from likewise.infra.postgres.database import Tx

STANDBY = "This Postgres is read-only, as a standby is. Point LIKEWISE_DATABASE_URL at the primary."
_FACTS = """
    SELECT current_setting('server_version') AS version, current_setting('transaction_read_only')::bool AS standby,
           has_schema_privilege(current_schema(), 'CREATE') AS may_create,
           to_regclass('likewise_migrations') IS NOT NULL AS migrated
"""


def check_encoding(connection: Tx) -> None:
    """Code and cases hold any character. A database that is already in use stays usable, but SQL_ASCII never is."""
    encoding = connection.info.parameter_status("server_encoding")
    if encoding == "UTF8":
        return
    in_use = connection.execute("SELECT 1 WHERE to_regclass('likewise_migrations') IS NOT NULL").fetchone()
    if encoding == "SQL_ASCII" or not in_use:
        raise Unavailable(
            f"This database is encoded in {encoding}, and Likewise needs UTF8. Make one with "
            "`createdb --encoding=UTF8 --locale=C --template=template0 NAME`, and name it in LIKEWISE_DATABASE_URL."
        )


def grant_advice(connection: Tx) -> str:
    user = sql.Identifier(connection.info.user).as_string(connection)
    return (
        f"Have the database's owner run `GRANT USAGE, CREATE ON SCHEMA public TO {user}`. "
        "Tables that are already there must belong to this user."
    )


def describe_database(url: str) -> str:
    """Its version and the state of its schema. Raises Unavailable."""
    try:
        with psycopg.connect(url, row_factory=dict_row, connect_timeout=10) as connection:
            check_encoding(connection)
            advice = grant_advice(connection)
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
        raise Unavailable(STANDBY)
    if known - applied and not facts["may_create"]:
        raise Unavailable(f"This Postgres user may not create tables. {advice}")
    if applied == known:
        schema = "up to date"
    elif applied:
        schema = "upgraded at the next start"
    else:
        schema = "created at the next start"
    return f"Postgres {facts['version'].split()[0]}; the schema is {schema}."
