import sqlite3
from itertools import islice
from random import Random

import pytest

from likewise.project.sides import SideTable
from likewise.verifier.kinds.input_knowledge import InputContext
from likewise.verifier.kinds.sql.first_cases import first_inputs
from likewise.verifier.kinds.sql.kind import Sql
from likewise.verifier.search.oddities import Oddity
from tests.support.databases import query_answers, sql_side

SCHEMA = """
CREATE TABLE plans (code VARCHAR(4) PRIMARY KEY, seats SMALLINT NOT NULL CHECK (seats BETWEEN 1 AND 9));
INSERT INTO plans VALUES ('free', 1);
CREATE TABLE teams (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, plan VARCHAR(4) REFERENCES plans, parent INTEGER REFERENCES teams
);
CREATE TABLE bills (
  team INTEGER NOT NULL, n INTEGER NOT NULL, amount DECIMAL(5, 2) NOT NULL CHECK (amount > 0), issued DATE NOT NULL,
  paid DATE, state TEXT NOT NULL,
  PRIMARY KEY (team, n), FOREIGN KEY (team) REFERENCES teams (id),
  CONSTRAINT later CHECK (paid IS NULL OR paid >= issued), CHECK (state IN ('due', 'paid', 'void'))
);
"""
QUERY = "SELECT name, amount FROM teams JOIN bills ON team = id WHERE state <> 'void' AND issued < '2024-07-01'"


@pytest.fixture(scope="module")
def knowledge():
    files = {"schema.sql": SCHEMA, "old.sql": QUERY}
    context = InputContext(files, files.__getitem__, ["old.sql"], [{}], [])
    return Sql(SideTable.model_validate(sql_side("old.sql", "sqlite")), "main").knowledge(context)


@pytest.fixture(scope="module")
def made(knowledge):
    inputs = list(islice(knowledge.variations({}, "", Random(1)), 200))
    kept = [each for each in inputs if knowledge.repaired(each)]
    assert len(kept) > 190
    return kept


def loaded(document):
    database = sqlite3.connect(":memory:")
    database.executescript(SCHEMA)
    for name, rows in document["tables"].items():
        for row in rows:
            values = [value if value is None or isinstance(value, int) else str(value) for value in row.values()]
            database.execute(f"INSERT INTO {name} ({','.join(row)}) VALUES ({','.join('?' * len(row))})", values)
    assert not database.execute("PRAGMA foreign_key_check").fetchall()
    return database


@pytest.mark.parametrize(
    "wanted",
    [
        "bills WHERE paid IS NULL",
        "bills WHERE state = 'void' AND issued < '2024-07-01'",
        "bills WHERE issued = '2024-07-01' AND state <> 'void'",
        "bills WHERE issued = '2024-06-30'",
        "bills WHERE amount <> round(amount)",
        "bills GROUP BY team HAVING count(*) = 2",
        "bills GROUP BY amount HAVING count(DISTINCT team) > 1",
        "teams WHERE id NOT IN (SELECT team FROM bills)",
        "teams WHERE plan = 'free'",
    ],
)
def test_made_up_rows_keep_the_constraints_and_reach_each_edge(made, wanted):
    assert any(loaded(each).execute(f"SELECT 1 FROM {wanted}").fetchall() for each in made)


def test_shrunk_rows_keep_the_constraints(knowledge, made):
    smaller = [each for document in made[:10] for each in knowledge.simpler(document) if knowledge.repaired(each)]
    assert len(list(map(loaded, smaller))) > 50


def test_the_schema_says_which_rows_can_occur(knowledge):
    assert knowledge.repaired({"tables": {"teams": [{"id": 1, "name": None}]}}) is None
    assert knowledge.repaired({"tables": {"teams": [{"id": 1, "name": "a", "plan": "gold"}]}}) is None
    found = [Oddity("null", "tables.teams.*.plan"), Oddity("null", "args.0")]
    assert knowledge.oddities({}, found) == found[1:]


DUMP = """
CREATE TYPE public.mood AS ENUM ('calm', 'cross');
CREATE DOMAIN public.year AS integer CONSTRAINT year_check CHECK (((VALUE >= 1901) AND (VALUE <= 2155)));
CREATE TABLE public.pets (
    id bigint NOT NULL, mood public.mood NOT NULL, born public.year, tag uuid, weight numeric(3,1) NOT NULL,
    pounds numeric GENERATED ALWAYS AS ((weight * 2.2)) STORED, kind character varying(5) NOT NULL,
    CONSTRAINT k CHECK (((kind)::text = ANY ((ARRAY['cat'::character varying, 'dog'::character varying])::text[])))
);
CREATE TABLE public.meals (pet bigint NOT NULL, at timestamp with time zone NOT NULL) PARTITION BY RANGE (at);
CREATE TABLE public.meals_1 (pet bigint NOT NULL, at timestamp with time zone NOT NULL);
ALTER TABLE ONLY public.meals ATTACH PARTITION public.meals_1 FOR VALUES
    FROM ('2019-01-01 00:00:00+00') TO ('2019-02-01');
ALTER TABLE ONLY public.pets ADD CONSTRAINT pets_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX tags ON public.pets USING btree (tag);
ALTER TABLE ONLY public.meals_1 ADD CONSTRAINT f FOREIGN KEY (pet) REFERENCES public.pets(id) ON DELETE CASCADE;
"""


@pytest.mark.slow
def test_postgres_takes_the_rows_that_are_made_from_a_dump(tmp_path):
    query = "SELECT count(*) AS meals FROM meals JOIN pets ON id = pet WHERE id = :pet"
    side = SideTable.model_validate(sql_side("old.sql", "postgres"))
    inputs = first_inputs(side, "main", {"schema.sql": DUMP, "old.sql": query}.__getitem__, 15)
    found = query_answers(tmp_path, "postgres", DUMP, query, *inputs)
    assert [each for each in found if "output" not in each] == []
    assert any(each["output"][0]["meals"] for each in found)
