"""What a repository's commits hold, for a project laid out as tests.support.engine.project does."""

import io
import json
import os
import re
import shlex
import subprocess
import tarfile
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support.repos import git

_FORMAT = "--format=%P%x00%T%x00%an%x00%B%x00"
_RECORDS = re.compile(r"^likewise-evidence/|\.spec\.md$")  # written with a landing, and never run
# A commit's id fixes all that is known of it, so these serve every repository.
_COMMITS = {}
_ANSWERS = {}


def changed_lines(diff, sign="+"):
    """The lines of code that a diff adds, or removes, each with its path."""
    found, path = [], None
    for line in diff.splitlines():
        if line.startswith("diff --git "):
            path = line.rpartition(" b/")[2]
        elif path and not _RECORDS.search(path) and line.startswith(sign) and not line.startswith(sign * 3):
            found.append((path, line[1:]))
    return found


@dataclass(frozen=True, eq=False)
class Commit:
    id: str
    tree: str
    parent: "Commit | None"
    by_likewise: bool
    lands: str | None  # a task's name
    changed: frozenset  # paths
    added: frozenset  # lines, each with its path
    files: dict  # the blob of each path
    lines: Counter

    @cached_property
    def ancestry(self):
        """Newest first, itself included."""
        found = [self]
        while found[-1].parent:
            found.append(found[-1].parent)
        return found

    def since(self, earlier):
        known = set(earlier.ancestry)
        return [each for each in self.ancestry if each not in known]

    def landed_code(self, task):
        """The task's file as its last landing left it. None if there is none, or the file is gone."""
        for landing in self.ancestry:
            if landing.lands == task:
                paths = {f"port/{task}.py", f"port/{task}.sh"} & self.files.keys() & landing.files.keys()
                return next((landing.files[path] for path in paths), None)
        return None


@dataclass(frozen=True)
class History:
    repo: Path

    def commit(self, commit):
        if commit not in _COMMITS:
            _COMMITS[commit] = self._read(commit)
        return _COMMITS[commit]

    def agrees(self, commit, task, inputs=()):
        """Whether the new code answers as the old does: on those inputs, or with none on the task's cases."""
        key = (commit.tree, task, inputs)
        if key not in _ANSWERS:
            _ANSWERS[key] = self._compare(commit, task, inputs)
        return _ANSWERS[key]

    def _read(self, commit):
        shown = git(self.repo, "show", "--raw", "-p", "-U0", "--no-abbrev", "--no-renames", _FORMAT, commit)
        parents, tree, author, message, diff = shown.split("\0")
        parent, files, lines = None, {}, Counter()
        if parents:
            parent = self.commit(parents.split()[0])
            files, lines = parent.files, parent.lines
        blobs = {path: blob for blob, path in re.findall(r"^:\d+ \d+ \w+ (\w+) \w\t(.*)$", diff, re.M)}
        added = changed_lines(diff)
        return Commit(
            id=commit,
            tree=tree,
            parent=parent,
            by_likewise=author == "Likewise",
            lands=next(iter(re.findall(r"^Likewise-Task: (.*)$", message, re.M)), None),
            changed=frozenset(blobs),
            added=frozenset(added),
            files={path: blob for path, blob in (files | blobs).items() if blob.strip("0")},
            lines=lines + Counter(added) - Counter(changed_lines(diff, "-")),
        )

    def _compare(self, commit, task, inputs):
        archive = subprocess.run(["git", "archive", commit.id], cwd=self.repo, capture_output=True, check=True).stdout
        with tempfile.TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            folder = Path(name)
            tar.extractall(folder, filter="data")
            verify = tomllib.loads((folder / "likewise.toml").read_text())["verify"]
            cases = [json.loads(line)["input"] for line in (folder / f"cases/{task}.jsonl").read_text().splitlines()]
            asked = [{"id": "c", "task": task, "input": each} for each in [*map(json.loads, inputs)] or cases]
            lines = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in asked)
            env = {"PATH": os.environ["PATH"], "LIKEWISE_TASK": task, "CHECKER": "1"}
            old, new = (
                subprocess.run(
                    shlex.split(verify[side]), cwd=folder, env=env, input=lines, capture_output=True, text=True
                ).stdout
                for side in ("old", "new")
            )
        return bool(old) and old == new
