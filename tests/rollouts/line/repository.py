"""The bare repository of a sequence, and what people do to it."""

import shutil
import subprocess

from tests.support.repos import git


class Repository:
    def __init__(self, folder):
        self.path = folder / "repo"
        self.archive = folder / "archive"  # has every commit that there has ever been, for the checker
        self._pristine = folder / "objects"

    def create(self, files):
        for path in (self.path, self.archive):
            git(path.parent, "init", "-q", "--bare", "--template=", "-b", "main", path.name)
        (self.archive / "objects/info/alternates").write_text(f"{self.path}/objects\n")
        git(self.path, "config", "receive.autogc", "false")
        commit = self.commit("main", None, files)
        shutil.copytree(self.path / "objects", self._pristine)
        return commit

    def commit(self, branch, parent, files):
        """A file whose text is None is deleted."""
        lines = [f"commit refs/heads/{branch}", "committer Pat <pat@example.com> 1577836800 +0000", "data 7", "By hand"]
        if parent:
            lines.append(f"from {parent}")
        for path, text in files.items():
            if text is None:
                lines.append(f"D {path}")
            else:
                lines += [f"M 644 inline {path}", f"data {len(text.encode())}", text]
        stream = "\n".join([*lines, ""]).encode()
        subprocess.run(["git", "fast-import", "--quiet", "--force"], cwd=self.path, input=stream, check=True)
        return (self.path / "refs/heads" / branch).read_text().strip()

    def read(self, blob):
        return git(self.archive, "cat-file", "blob", blob) + "\n"

    def lose_branches(self):
        """As deleting every branch but main, and then `git gc --prune=now`."""
        for entry in (self.path / "refs/heads").iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
        shutil.copytree(self.path / "objects", self.archive / "objects", dirs_exist_ok=True, copy_function=_add)
        shutil.rmtree(self.path / "objects")
        shutil.copytree(self._pristine, self.path / "objects")


def _add(source, target):
    try:
        with open(source, "rb") as read, open(target, "xb") as written:  # noqa: PTH123
            written.write(read.read())
    except FileExistsError:
        pass
