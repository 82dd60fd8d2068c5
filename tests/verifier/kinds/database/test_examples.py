import sys

import pytest

from tests.support.doc_examples import example_files, verify_files

pytestmark = pytest.mark.slow


def verified(page, folder, **changes):
    """Each change is to whichever file has the text."""
    files = example_files(page)
    changes["small"] = ("[verify]\n", "[verify]\nmutants = 0\nsearch = 60\n")
    for before, after in changes.values():
        files = {path: text.replace(before, after) for path, text in files.items()}
    folder.mkdir()
    return verify_files(files, folder)


def test_the_report_of_the_docs_passes_and_its_remainder_is_found(tmp_path):
    assert verified("kinds/sql.md", tmp_path / "right").verdict == "pass"
    wrong = verified("kinds/sql.md", tmp_path / "wrong", slip=("// 100", "/ 100"))
    assert (wrong.verdict, wrong.found[0].path) == ("fail", "0.euros")


def test_a_procedure_is_compared_with_a_function_on_the_migrated_schema(tmp_path):
    python = ('sell.py:sell"\n', f'sell.py:sell"\nwith = "{sys.executable}"\n')
    assert verified("kinds/database.md", tmp_path / "right", python=python).verdict == "pass"
    wrong = verified("kinds/database.md", tmp_path / "wrong", python=python, slip=("on_hand >= %s", "on_hand > %s"))
    assert wrong.verdict == "fail"
    assert wrong.found
