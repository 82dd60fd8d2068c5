"""Verify the example on a page of the docs."""

import re
from pathlib import Path

from likewise.base.settings import Settings
from likewise.verifier.working_tree import WorkingTree
from tests.support.repos import make_repo

DOCS = Path(__file__).parents[2] / "docs"
# A line that is only `path`: and then a fenced block.
_FILE = re.compile(r"^`([^`\s]+)`:\n+```\w*\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def example_files(page):
    files = dict(_FILE.findall((DOCS / page).read_text()))
    assert "likewise.toml" in files, f"{page} shows no likewise.toml"
    return files


def verify_files(files, folder):
    """The evidence that `likewise verify` gives for a new repository with one task."""
    repo = make_repo(folder / "repo", files)
    working = WorkingTree(repo, "HEAD", Settings(home=folder / "home"))
    [task] = working.choose(None)
    return working.verify(task).evidence


def verify_example(page, folder, *, verify=""):
    """`verify` is put at the top of that table, such as "mutants = 2\\nsearch = 20" to keep a test short."""
    files = example_files(page)
    files["likewise.toml"] = files["likewise.toml"].replace("[verify]\n", f"[verify]\n{verify}\n")
    return verify_files(files, folder)
