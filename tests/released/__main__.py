"""Write this version's snapshots and stored databases into tests/released/VERSION."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.released import further_waits, stored
from tests.released.interfaces import INTERFACES, migrations
from tests.released.versions import FOLDER, current_version


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.released", description=__doc__)
    parser.add_argument("--force", action="store_true", help="Replace the files of a version that is not out yet.")
    force, target = parser.parse_args().force, FOLDER / current_version()
    if target.exists() and not force:
        sys.exit(f"{target} exists. Raise the version in pyproject.toml, or pass --force if this one is not out yet.")
    for name in [name for name in os.environ if name.startswith(("LIKEWISE_", "OPENAI_"))]:
        del os.environ[name]
    os.environ["PATH"] = stored.SEARCH_PATH
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        draft = scratch / "draft"
        draft.mkdir()
        documents = {name: describe() for name, describe in INTERFACES.items()}
        documents["migrations"] = migrations()
        for place, scenes in ((".", stored), (further_waits.FOLDER, further_waits)):
            (draft / place).mkdir(exist_ok=True)
            work = Path(tempfile.mkdtemp(dir=scratch))
            documents[f"{place}/contents"] = stored.write_stored(
                draft / place, work, scenes.pause_runs, scenes.model_script()
            )
        for name, document in documents.items():
            (draft / f"{name}.json").write_text(json.dumps(document, indent=1, sort_keys=True) + "\n")
        shutil.copytree(draft, target, dirs_exist_ok=True)
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()
