import secrets

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.rollouts.line.stage import staged


@pytest.fixture(scope="module")
def stage(postgres, tmp_path_factory):
    name = f"line_{secrets.token_hex(6)}"
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0")
    with staged(make_conninfo(postgres, dbname=name), tmp_path_factory.mktemp("line")) as made:
        yield made
