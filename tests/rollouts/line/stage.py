"""One database and one folder for all sequences: a clock that the test moves, and states to go back to."""

import logging
import os
import random
import shutil
import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import psycopg
from psycopg.conninfo import make_conninfo

from likewise.base.settings import Settings
from likewise.infra.postgres import database
from likewise.rollouts import hooks
from likewise.wiring import connect
from tests.rollouts.line.stepped_worker import stepping

# Found ahead of Postgres's own functions. Each reading takes a microsecond, and no other time passes unasked.
_CLOCK = """
    CREATE SEQUENCE clock;
    CREATE FUNCTION now() RETURNS timestamptz LANGUAGE sql
        AS $$ SELECT timestamptz '2020-01-01 00:00Z' + nextval('public.clock') * interval '1 microsecond' $$;
    CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT public.now() $$;
"""
_TABLES = """
    SELECT table_name, string_agg(quote_ident(column_name), ', ') AS columns
    FROM information_schema.columns JOIN pg_tables ON (schemaname, tablename) = (table_schema, table_name)
    WHERE table_schema = 'public' AND is_generated = 'NEVER' AND table_name NOT LIKE '%migrations' GROUP BY 1
"""
_FAR_AHEAD_S = 10**6  # so that nothing which reads the machine's own clock finds a deadline passed


@contextmanager
def staged(empty_database_url, folder):
    # A job that is held must hold no lock, so a wait for one is a deadlock.
    url = make_conninfo(empty_database_url, options="-c search_path=public,pg_catalog -c lock_timeout=60s")
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(_CLOCK)
    settings = Settings(database_url=url, home=folder / "home", repos=[str(folder)], sandbox="off")
    with connect(settings) as ctx:
        stage = Stage(ctx, folder)
        ahead = time.monotonic() + _FAR_AHEAD_S
        with (
            stepping(),
            patch.object(logging.getLogger("psycopg"), "disabled", True),  # it warns of each batch that is fenced off
            patch.object(hooks, "time", SimpleNamespace(monotonic=lambda: ahead + stage.seconds)),
            patch.object(database, "secrets", SimpleNamespace(token_hex=lambda size: stage.ids.randbytes(size).hex())),
        ):
            yield stage


class Stage:
    def __init__(self, ctx, folder):
        self.ctx = ctx
        self.folder = folder / "scene"  # all that is saved with the database
        self.seconds = 0
        self.ids = random.Random()
        self.kept = {}  # for each saved state, whatever its maker gave
        self._saved = folder / "saved"
        self._restoring = {}
        self.folder.mkdir()
        with ctx.db.read() as tx:
            self._tables = {row["table_name"]: row["columns"] for row in tx.execute(_TABLES)}
        self.save("empty", None)

    def move_clock(self, seconds):
        self.seconds += seconds
        with self.ctx.db.read() as tx:
            tx.execute("SELECT setval('clock', nextval('clock') + %s)", (seconds * 10**6,))

    def save(self, name, kept):
        statements = ["SET LOCAL session_replication_role = replica"]  # no triggers, so no foreign keys
        with self.ctx.db.transaction() as tx:
            tx.execute(f"CREATE SCHEMA {name}")
            for table, columns in self._tables.items():
                statements.append(f"DELETE FROM {table}")
                if tx.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
                    tx.execute(f"CREATE TABLE {name}.{table} AS SELECT {columns} FROM {table}")
                    statements.append(f"INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE TABLE {name}.{table}")
            [row] = tx.execute("SELECT nextval('clock') AS ticks")
        statements.append(f"SELECT setval('clock', {row['ticks']})")
        shutil.copytree(self.folder, self._saved / name)
        self._restoring[name] = (";".join(statements), self.seconds)
        self.kept[name] = kept

    def restore(self, name, purpose=""):
        """The same actions then give the same ids and commits."""
        statements, self.seconds = self._restoring[name]
        with self.ctx.db.transaction() as tx:
            tx.execute(statements, prepare=False)
        shutil.rmtree(self.folder)
        shutil.copytree(self._saved / name, self.folder, copy_function=_copy)
        self.ids.seed(name + purpose)


def _copy(source, target):
    if "/objects/" in source:  # git never changes these
        os.link(source, target)
    else:
        shutil.copyfile(source, target)
