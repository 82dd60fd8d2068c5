"""Real git repositories for tests."""

import hashlib
import subprocess
from pathlib import Path


def git(repo, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", *identity, *args], cwd=repo, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(repo, files=None, message="Change"):
    write_files(repo, files or {})
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", message)
    return git(repo, "rev-parse", "HEAD")


def make_repo(folder, files, *init_options):
    Path(folder).mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main", *init_options)
    commit(folder, files, "Start")
    return Path(folder)


def add_submodule(repo, path, source, url=None):
    """Check `source` out at `path`, and commit that with `url` as its address."""
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(source), path)
    git(repo, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
    git(repo, "config", "-f", ".gitmodules", f"submodule.{path}.url", url or str(source))
    return commit(repo)


def in_lfs(path, content):
    """The files of a clone that has `content` in Git LFS, and a pointer to it at `path`."""
    sha256 = hashlib.sha256(content.encode()).hexdigest()
    return {
        ".gitattributes": f"{path} filter=lfs -text\n",
        path: f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {len(content)}\n",
        f".git/lfs/objects/{sha256[:2]}/{sha256[2:4]}/{sha256}": content,
    }


def install_hook(git_folder, name, script):
    hook = Path(git_folder) / "hooks" / name
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)
    return hook
