"""Whether two versions of a file differ in more than comments and blank space."""

from collections.abc import Iterable

from likewise.infra.git.tree import Tree
from likewise.project.source_encoding import MAX_SOURCE_BYTES
from likewise.verifier.source.source_file import Source, read_source

_INDENTED = ("python", "python 2.x", "yaml", "makefile", "haskell", "coffeescript", "sass")


def same_code(older: Tree, newer: Tree, paths: Iterable[str], encoding: str | None) -> bool:
    differing = sorted(older.changes(newer).keys() & set(paths))
    if any(size > MAX_SOURCE_BYTES for tree in (older, newer) for size in tree.sizes(differing).values()):
        return False
    return all(_code(older, path, encoding) == _code(newer, path, encoding) for path in differing)


def _code(tree: Tree, path: str, encoding: str | None) -> list[object]:
    """What counts of a file. One that is absent has no code, like one that holds only comments."""
    if path not in tree.files():
        return []
    source = read_source(tree, path, encoding)
    # Where comments cannot be told for sure, as in requirements.txt or in data, every byte counts.
    if source.data and (not source.lines or source.language == "unknown" or path.endswith(".txt")):
        return [source.data]
    interpreter = [line for line in source.lines[:1] if line.startswith("#!")]
    return [*interpreter, *(token.text for token in source.tokens), *_nesting(source)]


def _nesting(source: Source) -> list[int]:
    """How deep each line stands, whatever the width of one step."""
    if source.language not in _INDENTED:
        return []
    indents = [len(line) - len(line.lstrip()) for line in source.code_lines if line.strip()]
    return list(map(sorted(set(indents)).index, indents))
