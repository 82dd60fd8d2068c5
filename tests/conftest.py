"""One real Postgres for the session, and a fresh database for each test."""

import os
import secrets

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from likewise.base.settings import Settings
from likewise.infra.postgres.embedded import Server
from likewise.infra.postgres.migrate import migrate
from likewise.wiring import connect


@pytest.fixture(autouse=True, scope="session")
def _no_settings_of_the_developer():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("LIKEWISE_", "OPENAI_"))]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("postgres"))
    server.start("-c fsync=off")
    try:
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute("CREATE DATABASE migrated")
        migrate(make_conninfo(server.url, dbname="migrated"))
        yield server.url
    finally:
        server.stop("immediate")


def _scratch_database(postgres, template):
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    yield make_conninfo(postgres, dbname=name)
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url(postgres):
    yield from _scratch_database(postgres, "migrated")


@pytest.fixture
def empty_database_url(postgres):
    yield from _scratch_database(postgres, "template0")


@pytest.fixture
def settings(database_url, tmp_path):
    return Settings(database_url=database_url, home=tmp_path / "home", repos=[str(tmp_path)])


@pytest.fixture
def ctx(settings):
    with connect(settings) as ctx:
        yield ctx


@pytest.fixture
def database(ctx):
    return ctx.db


def pytest_sessionfinish(session):
    """In CI everything is installed, so a skipped test is a broken set-up."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail if any test is skipped.")


@pytest.fixture
def engine(ctx, tmp_path):
    from tests.support.engine import Engine

    return Engine(ctx, tmp_path)


@pytest.fixture
def model(engine):
    """A loopback model that the engine uses. Set `model.script` to change its answers."""
    from tests.support.engine import capable
    from tests.support.model_server import ModelServer

    with ModelServer(capable()) as server:
        engine.configure(**server.settings)
        yield server


@pytest.fixture
def processes(database_url, tmp_path):
    from tests.support.processes import Processes

    with Processes(tmp_path, LIKEWISE_DATABASE_URL=database_url, LIKEWISE_LEASE_S="4") as started:
        yield started
