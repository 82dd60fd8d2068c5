"""Tell a program that the user's harness calls, and the machine lacks, from a failure of the new code."""

import re
from collections.abc import Iterator

from likewise.compare.evidence import Evidence
from likewise.infra.git.tree import Tree
from likewise.project.plan import Project
from likewise.verifier.harness.views import harness_files

_NAME = r"([\w./+-]+)"
_COMPLAINTS = (
    rf"{_NAME}: (?:command )?not found$",  # a shell
    rf"^(?:/usr/bin/)?env: \W?{_NAME}\W?: No such file or directory$",
    rf"line \d+: (/{_NAME}): No such file or directory$",  # bash, of a whole path
    rf"_execute_child\n(?:.*\n){{1,2}}FileNotFoundError: .*'{_NAME}'$",  # Python's subprocess
    rf"spawn(?:Sync)? {_NAME} ENOENT$",  # Node
)
# After either, the name may be of a function or a file that the patch was meant to add.
_WIDENS_NAMES = re.compile(r"(?:^|[;&|'\"])\s*(?:\.|source)\s|\bPATH\b", re.MULTILINE)
_LARGEST_SCRIPT = 2**20


def programs_missed(project: Project, base: Tree, evidence: Evidence) -> Iterator[str]:
    """Those that the new harness could not find, and that its own text names, which no patch can have changed."""
    command = project.config.verify.new
    broke_down = any(reason.startswith("The new harness") for reason in evidence.reasons)
    if not (broke_down and isinstance(command, str)):
        return
    missed = [found[1] for complaint in _COMPLAINTS for found in re.finditer(complaint, evidence.log, re.MULTILINE)]
    if not missed:
        return
    scripts = [path for path, size in base.sizes(harness_files(project, base)).items() if size < _LARGEST_SCRIPT]
    texts = [command, *(content.decode(errors="replace") for content in base.read_many(scripts))]
    for program in dict.fromkeys(missed):
        callers = [text for text in texts if re.search(rf"(?<![\w./-]){re.escape(program)}(?![\w./-])", text)]
        if callers and not any(map(_WIDENS_NAMES.search, callers)):
            yield program
