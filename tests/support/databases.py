"""Projects whose sides have a database."""

import json
from functools import cache
from tempfile import TemporaryDirectory

import tomlkit

from likewise.verifier.search.documents import dump
from tests.support.ports import cases_file, make_oracle

ENGINES = ("sqlite", "duckdb", "postgres")


@cache
def _home():
    """One for all tests of a process, so that `initdb` runs once."""
    return TemporaryDirectory(prefix="likewise-tests-")


def sql_side(path, engine, **database):
    return {"sql": path, "database": {"engine": engine, "schema": ["schema.sql"], **database}}


def database_oracle(folder, old, new, files, inputs=({},), *, source="old.sql", settings=None, **verify):
    table = {"old": old, "new": new, "cases": "cases.jsonl", "mutants": 0, "holdout": 0, **verify}
    config = tomlkit.dumps({"goal": "Port it", "source": [source], "write": ["new.*"], "verify": table})
    (folder / "home").symlink_to(_home().name)
    own = {"likewise.toml": config, "cases.jsonl": cases_file(inputs)}
    return make_oracle(folder, own | files, **(settings or {}))


def answers(oracle, *inputs):
    """Of the old side, in one process."""
    return [json.loads(answer) for answer in oracle.ask([dump(given) for given in inputs])]


def query_answers(folder, engine, schema, query, *inputs, settings=None, **database):
    side = sql_side("old.sql", engine, **database)
    oracle = database_oracle(folder, side, side, {"schema.sql": schema, "old.sql": query}, settings=settings)
    return answers(oracle, *(inputs or [{}]))
