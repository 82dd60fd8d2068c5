"""The languages that have a starter, and what can be told about a source file without running it."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Language:
    name: str
    title: str
    suffixes: tuple[str, ...]  # a new file gets the first
    command: str
    harness_suffix: str
    function: str = "(?!)"  # matches a public function's name, then its parameters

    def first_function(self, code: str) -> tuple[str, int] | None:
        """A name to call, and how many arguments it takes."""
        match = re.search(self.function, code, re.MULTILINE)
        if not match:
            return None
        parameters = [each for each in (match[2] or "").split(",") if each.strip() and "=" not in each]
        return match[1], len(parameters)


LANGUAGES = {
    language.name: language
    for language in (
        Language("python", "Python", (".py",), "python3", ".py", r"^def ([a-zA-Z]\w*)\(([^)]*)\)"),
        Language(
            "javascript",
            "JavaScript",
            (".mjs", ".js", ".cjs"),
            "node",
            ".mjs",
            r"^(?:export )?(?:default )?(?:async )?(?:function |const |(?:module\.)?exports\.)([a-zA-Z]\w*)"
            r"(?: *= *(?:async *)?(?:function *)?)? *\(([^)]*)\)",
        ),
        Language(
            "perl", "Perl", (".pm", ".pl"), "perl", ".pl", r"^sub ([a-zA-Z]\w*)\s*(?:(?:\{\s*my\s*)?\(([^)]*)\))?"
        ),
        Language("sql", "SQL", (".sql",), "python3", ".py"),
    )
}


def language_of(path: str) -> Language | None:
    suffix = PurePosixPath(path).suffix.lower()
    return next((language for language in LANGUAGES.values() if suffix in language.suffixes), None)
