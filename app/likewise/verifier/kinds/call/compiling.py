"""Compile Java before a harness starts, so that compiling counts against no case's time. The classes are cached."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from likewise.base.values import digest
from likewise.infra.sandbox.interface import Launch
from likewise.infra.sandbox.toolchains import toolchain_digest
from likewise.verifier.harness.disk import disk_faults
from likewise.verifier.kinds.interface import Site

_RUNNER = Path(__file__).parent / "java"
_JARS = ("lib/*", "libs/*", "target/dependency/*")
_CLASS_PATH_OPTIONS = ("-cp", "-classpath", "--class-path")
_QUICK_START = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xmx1g")
_PACKAGE = re.compile(rb"^(?:\xef\xbb\xbf)?\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_TIMEOUT_S = 600


class _DoesNotCompile(Exception):
    pass


def with_compiled_java(site: Site, interpreter: Sequence[str], path: str) -> Launch:
    """The runner's command. Code that does not compile gives one that fails with what the compiler said."""
    java, jars = _split_class_path(interpreter)
    javac = str(PurePosixPath(java[0]).with_name("javac"))
    try:
        with disk_faults():
            root, name = _root_and_class(site.launch.folder, path)
            own = sorted(_RUNNER.glob("*.java"))
            runner = _compiled(site, [javac, *map(str, own)], [file.read_bytes() for file in own])
            command = [javac, "-parameters", "-sourcepath", root, "-cp", jars, path]
            classes = _compiled(site, command, _compiler_inputs(site.launch, root, jars))
    except _DoesNotCompile as failure:
        return replace(site.launch, argv=["/bin/sh", "-c", 'printf "%s\\n" "$0"; exit 1', str(failure)])
    class_path = f"{runner}:{jars}:{root}:{PurePosixPath(root).parent / 'resources'}"
    argv = [java[0], *_QUICK_START, *java[1:], "-cp", class_path, "likewise.Run", str(classes), name]
    return replace(site.launch, argv=argv, visible=[*site.launch.visible, runner, classes])


def _split_class_path(interpreter: Sequence[str]) -> tuple[list[str], str]:
    for at, word in enumerate(interpreter[:-1]):
        if word in _CLASS_PATH_OPTIONS:
            return [*interpreter[:at], *interpreter[at + 2 :]], interpreter[at + 1]
    return list(interpreter), ":".join(_JARS)


def _root_and_class(folder: Path, path: str) -> tuple[str, str]:
    if not _is_plain_file(folder, folder / path):
        raise _DoesNotCompile(f"{path} is not there yet.")
    declared = _PACKAGE.search((folder / path).read_bytes())
    package = declared[1].decode().split(".") if declared else []
    folders = list(PurePosixPath(path).parent.parts)
    if package and folders[-len(package) :] == package:
        folders = folders[: -len(package)]
    return "/".join(folders) or ".", ".".join([*package, PurePosixPath(path).stem])


def _is_plain_file(folder: Path, file: Path) -> bool:
    return file.is_file() and file.resolve().is_relative_to(folder.resolve())


def _compiler_inputs(launch: Launch, root: str, jars: str) -> list[object]:
    """From the folder and not the tree, because a mutant, and what `setup` made, is only there."""
    folder = launch.folder
    files = [*(folder / root).rglob("*.java")]
    for entry in (folder / name.removesuffix("*") for name in jars.split(":") if not name.startswith("/")):
        files += [entry, *entry.glob("*.jar"), *entry.rglob("*.class"), *entry.rglob("*.java")]
    plain = [file for file in files if _is_plain_file(folder, file)]
    return [{str(file.relative_to(folder)): file.read_bytes() for file in plain}, dict(launch.mounts)]


def _compiled(site: Site, command: list[str], inputs: Sequence[object]) -> Path:
    kept = site.settings.cache / "java" / digest(command, inputs, toolchain_digest())
    if kept.is_dir():
        kept.touch()
        return kept
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=site.launch.folder) as built:
        options = [*(f"-J{option}" for option in _QUICK_START), "-nowarn", "-encoding", "UTF-8", "-d", Path(built).name]
        launch = replace(site.launch, argv=[command[0], *options, *command[1:]], visible=[_RUNNER])
        finished = site.sandbox.run(launch, timeout_s=_TIMEOUT_S)
        if finished.exit_code != 0 or Path(built).is_symlink():
            raise _DoesNotCompile(f"Compilation failed:\n{finished.output[-4000:]}")
        with tempfile.TemporaryDirectory(dir=kept.parent, prefix=".draft-") as draft:
            copy = Path(shutil.copytree(built, Path(draft, "classes"), symlinks=True))
            try:
                copy.rename(kept)
            except OSError:
                if not kept.is_dir():  # else another process compiled the same meanwhile
                    raise
    return kept
