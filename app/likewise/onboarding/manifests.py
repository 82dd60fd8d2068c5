"""`setup` steps from the manifest that governs a file."""

import json
import re
import shlex
import tomllib
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from likewise.base.globs import escape
from likewise.onboarding.survey import Survey

_PYTHON_2 = re.compile(r"(?m)^#!.*python2|^\s*print +[^\s(=]|^\s*except [\w.]+, *\w+:|\.iteritems\(\)|\bxrange\(")


@dataclass(frozen=True)
class Toolchain:
    """How to run a file once its dependencies are installed."""

    program: str = ""
    setup: list[dict[str, Any]] = field(default_factory=list)


def toolchain(survey: Survey, path: str, *, installing: bool = True) -> Toolchain:
    language = survey.language(path) or ""
    plain = _plain_program(survey, path, language)
    installer = _INSTALLERS.get(language)
    if not installing or installer is None:
        return Toolchain(plain)
    return installer(survey, path, plain) or Toolchain(plain)


def _plain_program(survey: Survey, path: str, language: str) -> str:
    text = survey.text(path)
    if language == "Python":
        return "python2.7" if _PYTHON_2.search(text) and not _is_python_3(text) else "python3"
    if language == "shell":
        return "sh" if re.match(r"#!\S*[/ ]sh\b", text) else "bash"
    programs = {"JavaScript": "node", "TypeScript": "npx tsx", "awk": "awk -f", "Tcl": "tclsh"}
    return programs.get(language, language.lower())


def _is_python_3(text: str) -> bool:
    return bool(re.search(r"(?m)^#!.*python3|\bf[\"']|\bsix\b|\) -> ", text))


def json_manifest(survey: Survey, path: str | None) -> dict[str, Any]:
    try:
        manifest = json.loads(survey.text(path)) if path else {}
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _beside(manifest: str, name: str) -> str:
    return str(PurePosixPath(manifest).parent / name)


def _step(run: str, manifests: list[str], kept: str) -> dict[str, Any]:
    return {"run": run, "cache_on": [f"/{escape(path)}" for path in manifests], "keep": [kept]}


def _folder_option(option: str, manifest: str) -> str:
    folder = str(PurePosixPath(manifest).parent)
    return "" if folder == "." else f" {option} {shlex.quote(folder)}"


def _npm(survey: Survey, path: str, program: str) -> Toolchain | None:
    manifest = survey.nearest(path, "package.json")
    package = json_manifest(survey, manifest)
    # Plain JavaScript runs without the linters and test runners. Anything else is built by its development tools.
    is_plain = survey.language(path) == "JavaScript"
    if not manifest or not (package.get("dependencies") or (package.get("devDependencies") and not is_plain)):
        return None
    lock = _beside(manifest, "package-lock.json")
    run = "npm ci" if survey.has(lock) else "npm install"
    run += " --omit=dev" * is_plain + _folder_option("--prefix", manifest)
    return Toolchain(program, [_step(run, [manifest, *filter(survey.has, [lock])], _beside(manifest, "node_modules"))])


def _pip(survey: Survey, path: str, program: str) -> Toolchain | None:
    manifests, wanted = _requirements(survey, path)
    if not wanted:
        return None
    making = "python3 -m venv .venv" if program == "python3" else f"virtualenv -p {program} .venv"
    installing = shlex.join([".venv/bin/python", "-m", "pip", "install", "-q", *wanted])
    return Toolchain(".venv/bin/python", [_step(making, manifests, ".venv"), _step(installing, manifests, ".venv")])


def _requirements(survey: Survey, path: str) -> tuple[list[str], list[str]]:
    """The manifests, and pip's arguments. The project itself is not installed, or its copy would hide the mutants."""
    if (listed := survey.nearest(path, "requirements.txt")) and re.search(r"(?m)^\s*[\w-]", survey.text(listed)):
        included = re.findall(r"(?m)^-[rc] +(\S+)", survey.text(listed))
        return [listed, *(str(PurePosixPath(listed).parent / name) for name in included)], ["-r", listed]
    for name in ("pyproject.toml", "Pipfile"):
        if (manifest := survey.nearest(path, name)) and (wanted := _declared(survey.text(manifest))):
            return [manifest], wanted
    manifest = survey.nearest(path, "setup.py")
    if manifest and (found := re.search(r"install_requires\s*=\s*\[((?:[^][]|\[\w+\])*)\]", survey.text(manifest))):
        return [manifest], [wanted for _, wanted in re.findall(r"""(["'])(.+?)\1""", found[1])]
    return [], []


class _Declared(BaseModel):
    """Of a pyproject.toml or a Pipfile."""

    listed: list[str] | None = Field(None, validation_alias=AliasPath("project", "dependencies"))
    by_name: dict[str, object] = Field(
        {}, validation_alias=AliasChoices("packages", AliasPath("tool", "poetry", "dependencies"))
    )


def _declared(text: str) -> list[str]:
    try:
        manifest = _Declared.model_validate(tomllib.loads(text))
    except (ValueError, RecursionError):
        return []
    if manifest.listed is not None:
        return manifest.listed
    return [name + _version(version) for name, version in manifest.by_name.items() if name != "python"]


def _version(written: object) -> str:
    """Poetry's and Pipenv's spellings as pip's."""
    if not isinstance(written, str) or written in ("", "*"):
        return ""
    if written[0].isdigit():
        return f"=={written}"
    if caret := re.fullmatch(r"\^((\d{1,9}).*)", written):
        return f">={caret[1]},<{int(caret[2]) + 1}"
    return re.sub(r"^~(?=\d)", "~=", written)


def _maven(survey: Survey, path: str, program: str) -> Toolchain | None:
    manifest = survey.nearest(path, "pom.xml")
    if not manifest:
        return None
    own = re.sub(r"(?s)<(build|dependencyManagement|profiles|reporting)>.*?</\1>", "", survey.text(manifest))
    if all("<scope>test<" in each for each in re.findall(r"(?s)<dependency>.*?</dependency>", own)):
        return None
    run = "mvn -B -q dependency:copy-dependencies -DincludeScope=compile"
    if manifest != "pom.xml":
        up = "../" * manifest.count("/")
        run += f" -f {shlex.quote(manifest)} -DoutputDirectory={up}target/dependency"
    return Toolchain(program, [_step(run, [], "target/dependency") | {"cache_on": ["pom.xml"]}])


def _composer(survey: Survey, path: str, program: str) -> Toolchain | None:
    manifest = survey.nearest(path, "composer.json")
    if not manifest or _beside(manifest, "vendor/autoload.php") in survey.files:
        return None
    # What has no slash in its name is PHP itself or an extension. Classes in a namespace need the autoloader.
    packages = [name for name in json_manifest(survey, manifest).get("require") or () if "/" in name]
    autoloads = any(re.search(r"^namespace |autoload\.php", survey.text(each), re.M) for each in _php_files(survey))
    if not packages and not autoloads:
        return None
    run = "composer install --no-dev --no-interaction --no-scripts" + _folder_option("--working-dir", manifest)
    locks = filter(survey.has, [_beside(manifest, "composer.lock")])
    return Toolchain(program, [_step(run, [manifest, *locks], _beside(manifest, "vendor"))])


def _php_files(survey: Survey) -> list[str]:
    return [path for path in survey.files if path.endswith(".php") and path not in survey.left_out]


def _cpan(survey: Survey, path: str, program: str) -> Toolchain | None:
    if not survey.has("cpanfile"):
        return None
    step = _step("cpanm --notest --installdeps --local-lib local .", ["cpanfile"], "local")
    return Toolchain("perl -Ilocal/lib/perl5", [step])


_INSTALLERS = {
    **dict.fromkeys(("JavaScript", "TypeScript", "HTML"), _npm),
    **{"Python": _pip, "Java": _maven, "PHP": _composer, "Perl": _cpan},
}
