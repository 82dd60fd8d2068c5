import json
from pathlib import Path

from typer.testing import CliRunner

from likewise.cli.main import app
from tests.support.repos import write_files

SHIP = "def cost(grams, zone='EU'):\n    return grams\n"
CALL = '{ call = "ship.py:cost" }'
HTTP = '{ http = "python3 ship.py {port}" }'


def likewise(*arguments, typed=None):
    return CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False)


def project(side=CALL, files=None, more=""):
    files = files or {"ship.py": SHIP}
    config = (
        f'goal = "g"\nsource = ["/{next(iter(files))}"]\nwrite = ["/port/**"]\n'
        f'[verify]\nold = {side}\nnew = {side}\ncases = "cases/{{task}}.jsonl"\n{more}'
    )
    write_files(Path(), files | {"likewise.toml": config})


def inputs(task="main"):
    return [json.loads(line)["input"] for line in Path(f"cases/{task}.jsonl").read_text().splitlines()]


def imported(content, *options, name="data"):
    """What `cases import` says of this content."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return likewise("cases", "import", name, *options).stdout
