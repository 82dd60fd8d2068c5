"""Who commits, where to, and what happens when the repository will not have it."""

import shutil
import subprocess

import pytest

from likewise.base.errors import BadInput
from likewise.runs import runs
from likewise.runs.repository_checks import check_repository
from tests.support.engine import NO_MODEL, NO_REVIEW, RIGHT, project
from tests.support.repos import add_submodule, git, install_hook, make_repo

ONLY_STAFF = """\
read old new ref
case $new in *[!0]*) ;; *) exit 0 ;; esac
git log -1 --format=%ce $new | grep -q @corp.test || { echo "Not one of our staff"; exit 1; }
"""


def branches(repo):
    return git(repo, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


@pytest.mark.slow
def test_a_branch_called_likewise_is_found_at_the_start_and_another_prefix_gets_past_it(engine):
    git(make_repo(engine.repo, project(**NO_MODEL, **NO_REVIEW)), "branch", "likewise")
    with pytest.raises(BadInput, match=r"has a branch called `likewise`.*LIKEWISE_BRANCH_PREFIX"):
        engine.start()
    engine.configure(branch_prefix="two words/")
    with pytest.raises(BadInput, match="cannot start a branch's name"):
        engine.start()
    assert engine.read(runs.page) == []

    engine.configure(branch_prefix="bots/lw-")
    engine.start().settle()
    assert branches(engine.repo) == [f"bots/lw-{engine.run.id}", "likewise", "main"]


def test_a_hosts_rule_on_committers_is_found_at_the_start_in_the_hosts_words(engine):
    install_hook(make_repo(engine.repo, project(**NO_MODEL)) / ".git", "pre-receive", ONLY_STAFF)
    for refused in (engine.start, lambda: check_repository(engine.ctx.settings, engine.repo / "likewise.toml")):
        with pytest.raises(BadInput, match=r"(?s)LIKEWISE_COMMITTER.*Not one of our staff"):
            refused()

    engine.configure(committer="Migration Bot <bot@corp.test>")
    assert "was accepted" in check_repository(engine.ctx.settings, engine.repo / "likewise.toml")
    assert branches(engine.repo) == ["main"]


def test_a_push_that_is_refused_later_stalls_at_once_in_the_hosts_words(engine):
    engine.start(project(**NO_MODEL, **NO_REVIEW))
    install_hook(engine.repo / ".git", "pre-receive", ONLY_STAFF)

    thread = engine.settle().thread()
    assert (thread.parked, thread.fault_cause) == (True, "git_fault")
    assert "Not one of our staff" in thread.fault_message
    assert engine.events(kind="fault") == []


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
@pytest.mark.slow
def test_a_signed_commit_comes_back_the_same_when_the_branch_and_the_cache_are_lost(engine, tmp_path):
    # An ECDSA signature differs each time, so this commit could not be made again.
    key = tmp_path / "key"
    engine.configure(committer="Bot <bot@corp.test>", signing_key=str(key))
    with pytest.raises(BadInput, match="cannot be signed with LIKEWISE_SIGNING_KEY"):
        engine.start(project(["a", "b"], **NO_MODEL))
    subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", key], check=True)
    (tmp_path / "signers").write_text(f"bot@corp.test {(tmp_path / 'key.pub').read_text()}")
    engine.start().settle().approve("a").settle()
    first = git(engine.repo, "rev-parse", engine.run.branch)

    git(engine.repo, "branch", "-D", engine.run.branch)
    git(engine.repo, "gc", "-q", "--prune=now")
    shutil.rmtree(engine.ctx.settings.cache)
    engine.approve("b").settle()

    trusted = f"gpg.ssh.allowedSignersFile={tmp_path}/signers"
    log = git(engine.repo, "-c", trusted, "log", "--format=%G? %an <%ce>", f"main..{engine.run.branch}")
    assert log.splitlines() == ["G Bot <bot@corp.test>"] * 2
    assert git(engine.repo, "rev-parse", f"{engine.run.branch}^") == first


@pytest.mark.parametrize("write", ["lib/port/**", "**/*.py"])
def test_a_run_that_would_write_in_a_submodule_is_refused(engine, tmp_path, write):
    make_repo(engine.repo, project(**NO_MODEL, source=["legacy/*.py", "lib/*.py"], write=[write]))
    add_submodule(engine.repo, "lib", make_repo(tmp_path / "lib", {"old.py": RIGHT}))
    with pytest.raises(BadInput, match="change the submodule lib"):
        engine.start()
