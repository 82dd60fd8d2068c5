"""Usage: query.py SIDE. A list in the input is a table's rows, and anything else is a parameter of the query."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

query = Path(f"{sys.argv[1]}_code/code.sql").read_text()
schema = Path("harness/schema.sql").read_text()


def rows(given):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(schema)
        for table, content in given.items():
            if isinstance(content, list):
                for row in content:
                    marks = ", ".join("?" * len(row))
                    database.execute(f"insert into {table} ({', '.join(row)}) values ({marks})", list(row.values()))
        return database.execute(query, given).fetchall()


for line in sys.stdin:
    case = json.loads(line)
    try:
        answer = {"output": rows(case["input"])}
    except Exception as error:
        answer = {"fault": repr(error)}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
