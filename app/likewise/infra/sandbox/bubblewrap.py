"""The bubblewrap sandbox: new namespaces that show only system folders, toolchains and the command's own folder."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from likewise.base.errors import Fault
from likewise.infra.sandbox.interface import Finished, Launch
from likewise.infra.sandbox.mount_points import mount_points
from likewise.infra.sandbox.process import MAX_MEMORY_BYTES, Command, ProcessSandbox, Take
from likewise.infra.sandbox.toolchains import (
    certificates,
    command_env,
    registry_files,
    search_path,
    stores,
    toolchain_folders,
)

# One path on every machine and in every run, so that what `setup` built can move and answers that name a file agree.
WORKSPACE = "/workspace"
_HOME = "/tmp/home"
_PROBE_TIMEOUT_S = 60
_NOBODY = 65534
_UBUNTU_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_UBUNTU_CURE = (
    "Ubuntu restricts user namespaces. On the host, not in a container, run "
    "`echo kernel.apparmor_restrict_unprivileged_userns=0 | sudo tee /etc/sysctl.d/60-likewise.conf "
    "&& sudo sysctl --system`, or give bwrap the AppArmor profile in docs/verification.md."
)
# After an install this hook writes to pyenv's shims, which are read-only here, and so makes pip fail.
_PYENV_REHASH = "pyenv.d/exec/pip-rehash"
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/var/cache/fontconfig", "/sys/devices/system/cpu"),
)
# /etc also holds passwords and keys, so only these parts of it are shown.
_ETC = (
    *("alternatives", "ld.so.*", "group", "nsswitch.conf", "hosts", "protocols", "services", "os-release"),
    *("localtime", "timezone", "mime.types", "fonts", "chromium*", "java*", "perl", "python3*", "php", "R", "mono"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "ca-certificates", "gnucobol"),
    *("crypto-policies", "maven/m2.conf", "maven/logging"),
)


class Probe(NamedTuple):
    program: str = ""
    sized: bool = False  # bubblewrap before 0.7 cannot limit a tmpfs
    problem: str | None = None


@cache
def probe(path: str) -> Probe:
    program = shutil.which("bwrap", path=path)
    if program is None:
        return Probe(problem="bubblewrap (`bwrap`) is not installed. It needs Linux: `apt install bubblewrap`.")
    stderr = ""
    for sized in (True, False):
        argv = [program, *_ISOLATION, *_scratch(sized), *_system(), "/bin/sh", "-c", ":"]
        try:
            done = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_TIMEOUT_S)
        except (OSError, subprocess.TimeoutExpired) as error:
            return Probe(problem=f"bubblewrap cannot run here ({error}).")
        if done.returncode == 0:
            return Probe(program, sized)
        stderr = done.stderr.decode(errors="replace").strip()
    return Probe(problem=f"bubblewrap cannot run here ({stderr}). {_cure()}")


def _cure() -> str:
    with suppress(OSError):
        if _UBUNTU_RESTRICTION.read_text().strip() == "1":
            return _UBUNTU_CURE
    return "Allow unprivileged user namespaces; a container also needs the `security_opt` of docker-compose.yml."


class Bubblewrap(ProcessSandbox):
    isolated = True

    def __init__(self, found: Probe, hidden: Sequence[Path], stop: threading.Event | None) -> None:
        super().__init__(stop)
        self._found = found
        self._hidden = hidden

    def _execute(self, launch: Launch, stdin: Iterable[bytes], take: Take | None, timeout_s: float) -> Finished:
        finished = super()._execute(launch, stdin, take, timeout_s)
        # A sandbox that could not be built is not the command's failure. A command can print the same words,
        # so try an empty one to tell which it was.
        if finished.exit_code == 1 and finished.output.startswith("bwrap: "):
            idle = super()._execute(replace(launch, argv=["/bin/sh", "-c", ":"]), [], None, _PROBE_TIMEOUT_S)
            if idle.exit_code != 0:
                raise Fault("harness_fault", f"The sandbox could not be built: {idle.output.strip()}", passing=True)
        return finished

    @contextmanager
    def _command(self, launch: Launch) -> Iterator[Command]:
        argv = [self._found.program, *_ISOLATION, *_scratch(self._found.sized), *_system()]
        argv += self._binds(launch.visible)
        if launch.never_root and os.geteuid() == 0:
            argv += ["--unshare-user", "--uid", str(_NOBODY), "--gid", str(_NOBODY)]
        if launch.network:
            argv += ["--share-net", *_shown("/etc/resolv.conf", *certificates().values(), *registry_files())]
        argv += ["--bind", str(launch.folder), WORKSPACE, "--chdir", WORKSPACE]
        for name, source in sorted(launch.mounts.items()):
            argv += ["--ro-bind", str(source), f"{WORKSPACE}/{name}"]
        with mount_points(launch, as_links=False), tempfile.NamedTemporaryFile(buffering=0) as passwd:
            passwd.write(_accounts())
            argv += ["--ro-bind", passwd.name, "/etc/passwd", "--remount-ro", "/dev"]
            # bubblewrap itself starts with this environment, so /proc/1/environ shows nothing more.
            env = command_env(launch, home=_HOME, temporary="/tmp")
            yield Command([*argv, "--remount-ro", "/", "--", *launch.argv], env)

    @cached_property
    def _masked(self) -> set[Path]:
        return {folder.resolve() for folder in (*self._hidden, Path.home(), *_own_checkout())}

    @cached_property
    def _toolchains(self) -> list[Path]:
        folders = toolchain_folders(f"{search_path()}:{Path(sys.executable).parent}", Path.home())
        return [folder for folder in (*folders, *map(Path, stores().values())) if folder.resolve() not in self._masked]

    def _binds(self, asked_for: Sequence[Path]) -> list[str]:
        """Binds and masks, outermost first: a virtual environment inside a hidden checkout stays usable."""
        shown = dict.fromkeys(map(Path, _SYSTEM), True) | dict.fromkeys(self._masked, False)
        shown |= dict.fromkeys(self._toolchains, True)
        for path in asked_for:
            if path.resolve() not in self._masked:
                shown |= {path: True, path.resolve(): True}
        shown |= {folder / _PYENV_REHASH: False for folder in self._toolchains if (folder / _PYENV_REHASH).is_dir()}
        argv, sealed = [], []
        for folder, show in sorted(shown.items()):
            visible = next((shown[parent] for parent in folder.parents if parent in shown), False)
            if show and not visible and str(folder) not in _SYSTEM:
                argv += _shown(str(folder))
            elif visible and not show and folder.is_dir():
                argv += ["--tmpfs", str(folder)]
                sealed += ["--remount-ro", str(folder)]
        return argv + sealed


@cache
def _accounts() -> bytes:
    """/etc/passwd with the sandbox's home folder. Java, and so Maven and Gradle, look there and not at HOME."""
    names = {0: "root", _NOBODY: "nobody"}
    with suppress(KeyError):
        names[os.getuid()] = pwd.getpwuid(os.getuid()).pw_name
    names.setdefault(os.getuid(), "likewise")  # a container may run under an id that has no name
    return "".join(f"{name}:x:{uid}:{uid}::{_HOME}:/bin/sh\n" for uid, name in names.items()).encode()


def _own_checkout() -> list[Path]:
    """The folder that Likewise was started in, if it holds a project or `.env`; in a container often under /usr."""
    here = Path.cwd()
    if any(os.access(here / name, os.F_OK) for name in (".env", ".git", "likewise.toml")):
        return [here]
    return []


def _scratch(sized: bool) -> list[str]:
    size = ["--size", str(MAX_MEMORY_BYTES)] if sized else []
    return ["--proc", "/proc", "--dev", "/dev", *size, "--tmpfs", "/dev/shm", *size, "--tmpfs", "/tmp", "--dir", _HOME]


@cache
def _system() -> list[str]:
    argv = []
    for folder in map(Path, _SYSTEM):
        if folder.is_symlink():
            argv += ["--symlink", str(folder.readlink()), str(folder)]
        elif folder.exists():
            argv += _shown(str(folder))
    return argv + _shown(*(str(path) for pattern in _ETC for path in sorted(Path("/etc").glob(pattern))))


def _shown(*paths: str) -> list[str]:
    return [word for path in dict.fromkeys(paths) for word in ("--ro-bind-try", path, path)]
