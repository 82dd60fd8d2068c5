"""What a command gets from this machine: the toolchains on PATH, and a few harmless variables."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from likewise.base.settings import host_env
from likewise.base.values import digest
from likewise.infra.sandbox.interface import Launch

_SYSTEM_BINS = ("/usr/bin", "/usr/sbin")
_SIGNS_OF_A_PREFIX = ("pyvenv.cfg", "lib", "lib64", "libexec", "versions", "installs")
_SIGNS_OF_A_VERSION_MANAGER = ("shims", "Cellar")
_TOOLCHAIN_VARIABLES = ("PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "PLENV_VERSION", "JAVA_HOME")
# Toolchains that keep their programs under the home folder, away from anything on PATH.
_STORES = {"RUSTUP_HOME": ".rustup", "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright"}
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
_ROUTE_VARIABLES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
    *("PIP_INDEX_URL", "PIP_TRUSTED_HOST", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "NPM_CONFIG_REGISTRY"),
)
_REGISTRY_FILES = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/npmrc", "/etc/uv/uv.toml")
_CREDENTIAL = re.compile(r"@|auth|password|token|key", re.IGNORECASE)
_PIP_CONSTRAINT = re.compile(r"^constraint\s*=\s*(/\S+)", re.MULTILINE)


def search_path() -> str:
    """PATH without relative entries, through which a candidate could stand in for the harness's interpreter."""
    return ":".join(entry for entry in host_env().get("PATH", os.defpath).split(":") if entry.startswith("/"))


def command_env(launch: Launch, *, home: str, temporary: str) -> dict[str, str]:
    host = host_env()
    env = {"PATH": search_path(), "HOME": home, "TMPDIR": temporary, "LANG": "C.UTF-8", "TZ": "UTC"}
    # Python trusts bytecode by size and second, so it could run a file's earlier version in place of a mutant.
    env["PYTHONDONTWRITEBYTECODE"] = "1"
    env |= {name: host[name] for name in _TOOLCHAIN_VARIABLES if name in host} | stores()
    if launch.network:
        # An address with `@` may hold a password, and must be asked for in `env`.
        env |= {name: value for name, value in host.items() if name.upper() in _ROUTE_VARIABLES and "@" not in value}
        env |= certificates()
    return env | dict(launch.env)


def stores() -> dict[str, str]:
    host = host_env()
    found = {name: host.get(name) or str(Path.home() / usual) for name, usual in _STORES.items()}
    found["JAVA_HOME"] = host.get("JAVA_HOME", "")  # Maven prefers it to the `java` on PATH
    return {name: folder for name, folder in found.items() if folder.startswith("/") and os.access(folder, os.X_OK)}


def certificates() -> dict[str, str]:
    host = host_env()
    return {name: host[name] for name in _CERTIFICATE_VARIABLES if host.get(name, "").startswith("/")}


def registry_files() -> list[str]:
    """This machine's settings for package mirrors, unless they may hold a credential."""
    harmless = _without_credentials(_REGISTRY_FILES)
    # pip refuses to run if a constraints file that its settings name is missing.
    constraints = [name for text in harmless.values() for name in _PIP_CONSTRAINT.findall(text)]
    return [*harmless, *filter(lambda name: os.access(name, os.R_OK), constraints)]


def _without_credentials(names: Sequence[str]) -> dict[str, str]:
    texts = {name: Path(name).read_text(errors="replace") for name in names if os.access(name, os.R_OK)}
    return {name: text for name, text in texts.items() if not _CREDENTIAL.search(text)}


def toolchain_digest() -> str:
    """Changes when a program on PATH, or a package of a virtual environment there, is installed or replaced."""
    folders = [Path(entry) for entry in search_path().split(":")]
    folders += [found for folder in folders for found in _site_packages(folder.parent)]
    host = host_env()
    changed = [(str(folder), folder.stat().st_mtime_ns) for folder in folders if _is_folder(folder)]
    # Version managers rewrite their shims in every new shell.
    stable = [entry for entry in changed if not entry[0].endswith("shims")]
    return digest(search_path(), stable, [host.get(name) for name in _TOOLCHAIN_VARIABLES])


def _site_packages(prefix: Path) -> list[Path]:
    if not os.access(prefix / "pyvenv.cfg", os.R_OK):
        return []
    return sorted(prefix.glob("lib/*/site-packages"))


@lru_cache(maxsize=8)
def toolchain_folders(path: str, home: Path) -> list[Path]:
    """The install prefix of each toolchain on `path`, outermost first. Never `home` or a folder that holds it."""
    bins = [Path(entry) for entry in path.split(":") if _is_folder(Path(entry))]
    bins += [target for folder in bins for target in _linked_bins(folder)]
    bins += [base for folder in bins for base in _base_interpreter(folder.parent)]
    found = {shown for folder in set(bins) for each in (folder, folder.resolve()) for shown in _install(each, home)}
    return sorted(folder for folder in found if _is_folder(folder) and not home.is_relative_to(folder.resolve()))


def _is_folder(path: Path) -> bool:
    return os.access(path, os.R_OK | os.X_OK) and path.is_dir()


def _linked_bins(folder: Path) -> set[Path]:
    """Where the links in a folder of programs lead, as pipx and `npm install -g` make them."""
    if str(folder.resolve()) in _SYSTEM_BINS:
        return set()
    targets = (Path(os.path.realpath(link)) for link in folder.iterdir() if link.is_symlink())
    return {target.parent for target in targets if os.access(target, os.X_OK) and target.is_file()}


def _base_interpreter(prefix: Path) -> Iterator[Path]:
    if os.access(prefix / "pyvenv.cfg", os.R_OK):
        for line in (prefix / "pyvenv.cfg").read_text(errors="replace").splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "home" and value.strip().startswith("/"):
                yield Path(value.strip())


def _install(folder: Path, home: Path) -> list[Path]:
    prefix = folder.parent

    def has(*names: str) -> bool:
        return any(os.access(prefix / name, os.F_OK) for name in names)

    if prefix == home / ".local":  # its `share` and `state` hold other programs' secrets
        return [folder, prefix / "lib"]
    if folder.name == ".bin" and prefix.name == "node_modules":
        return [prefix]
    is_checkout = has(".git") and not has(*_SIGNS_OF_A_VERSION_MANAGER)
    is_prefix = folder.name in ("bin", "sbin", "shims") and has(*_SIGNS_OF_A_PREFIX) and not is_checkout
    if is_prefix and not home.is_relative_to(prefix):
        return [prefix]
    return [folder]
