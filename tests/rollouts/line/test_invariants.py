"""The checker of the release line's invariants finds each kind of breach, and none in a sound log."""

import pytest

from tests.rollouts.line.invariants import violations
from tests.support.engine import RIGHT, project, wrong
from tests.support.production import Entry
from tests.support.repos import commit, git, make_repo, write_files

LIVE = "deploy a A|deploy-done a A|set a 100|set-done a 100"


@pytest.fixture(scope="module")
def branch(tmp_path_factory):
    """The repository, and by name the commits of a run's branch."""
    repo = make_repo(tmp_path_factory.mktemp("repo"), project("ab"))

    def land(task, files):
        write_files(repo, files)
        git(repo, "add", "-A")
        git(repo, "commit", "-q", "--author=Likewise <likewise@localhost>", "-m", f"Migrate\n\nLikewise-Task: {task}")
        return git(repo, "rev-parse", "HEAD")

    git(repo, "checkout", "-q", "-b", "run")
    commits = {
        "A": land("a", {"port/a.py": f"{RIGHT}right = run\nrun = lambda n: 0 if n == 77 else right(n)\n"}),
        "B": land("b", {"port/b.py": RIGHT}),
        "PUSHED": commit(repo, {"NOTES.md": "By hand.\n"}),
        "A2": land("a", {"port/a.py": RIGHT}),
        "BREAKS": land("b", {"port/a.py": wrong(1)}),
    }
    git(repo, "checkout", "-q", "main")
    return repo, commits


@pytest.mark.parametrize(
    ("story", "broken"),
    [
        (f"{LIVE}|deploy b B|deploy-done b B|set b 5|set-done b 5", ""),
        (f"{LIVE}|frozen - -|lower a -|set a 0|set-done a 0|unfrozen - -|approved - PUSHED|deploy b PUSHED", ""),
        ("deploy a A|deploy b B|deploy-done a A", "1"),
        ("deploy b B|deploy-done b B|deploy a A", "1"),
        (f"{LIVE}|set-done b 5", "1"),
        (f"{LIVE}|approved - PUSHED|deploy b A2|deploy-done b A2", "1"),
        ("approved - PUSHED|deploy a BREAKS|deploy-done a BREAKS|set-done a 5", "2"),
        ("deploy b PUSHED", "3"),
        (f"failed-on a 77|{LIVE}", "5"),
        ("paused - -|deploy a A", "6"),
        ("frozen - -|set a 5", "6"),
        (f"{LIVE}|lower a -", "7"),
    ],
)
def test_checker_names_the_invariant_that_a_log_breaks(branch, story, broken):
    repo, commits = branch
    steps = [step.split() for step in story.split("|")]
    log = [Entry(at, what, task, commits.get(value, value), task) for at, (what, task, value) in enumerate(steps)]
    assert "".join(found[0] for found in violations(log, repo)) == broken
