from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from likewise.base.errors import Unavailable
from likewise.infra.postgres.fitness import describe_database
from likewise.infra.postgres.migrate import migrate

either = pytest.mark.parametrize("use", [migrate, describe_database])


@pytest.fixture
def admin(empty_database_url):
    with psycopg.connect(empty_database_url, autocommit=True) as connection:
        yield connection


@either
@pytest.mark.parametrize("revoked", ["CREATE", "ALL"])
def test_a_user_who_may_not_create_tables_is_given_a_grant_that_works(admin, empty_database_url, use, revoked):
    user = f"App-{uuid4().hex[:8]}"
    admin.execute(f"CREATE ROLE \"{user}\" LOGIN PASSWORD 'p'; REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
    url = make_conninfo(empty_database_url, user=user, password="p")
    try:
        with pytest.raises(Unavailable, match="GRANT") as refusal:
            use(url)
        admin.execute(str(refusal.value).split("`")[1])
        assert use(url)
    finally:
        admin.execute(f'DROP OWNED BY "{user}" CASCADE; DROP ROLE "{user}"')


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_cannot_hold_every_character_is_refused_by_name(admin, empty_database_url, encoding):
    name = f"narrow_{uuid4().hex[:8]}"
    admin.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    try:
        for use in (migrate, describe_database):
            with pytest.raises(Unavailable, match=f"encoded in {encoding}.*createdb --encoding=UTF8"):
                use(make_conninfo(empty_database_url, dbname=name))
    finally:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@either
def test_a_read_only_database_is_named(empty_database_url, use):
    with pytest.raises(Unavailable, match="at the primary"):
        use(make_conninfo(empty_database_url, options="-c default_transaction_read_only=on"))


def test_a_table_of_another_program_in_the_way_is_named(admin, empty_database_url):
    admin.execute("CREATE TABLE runs (id integer)")
    with pytest.raises(Unavailable, match=r'"runs" already exists.*a database of its own'):
        migrate(empty_database_url)
