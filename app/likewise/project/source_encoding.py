"""The config's `encoding`: refuse a source that is not in it, and say so when a source's encoding is a guess."""

from collections.abc import Iterable, Iterator

from likewise.base.errors import BadInput
from likewise.base.text import decode_source, first_few, round_trips, unicode_encoding
from likewise.infra.git.tree import Tree

MAX_SOURCE_BYTES = 8 * 1024 * 1024
_BATCH_FILES = 50


def check_encoding(tree: Tree, paths: Iterable[str], encoding: str, config_name: str) -> None:
    for path, data in _legacy_files(tree, paths):
        if round_trips(data, encoding):
            continue
        try:
            written_back = data.decode(encoding).encode(encoding, errors="replace")
            pairs = enumerate(zip(data, written_back, strict=False))
            offset = next((place for place, (was, now) in pairs if was != now), 0)
            problem = f"a character here would be written back as other bytes in {encoding}. Replace it"
        except UnicodeDecodeError as error:
            offset = error.start
            problem = f"this is not {encoding}. Correct `encoding` in {config_name}"
        line = data.count(b"\n", 0, offset) + 1
        raise BadInput(f"{path}, line {line}: {problem}, or save the file as UTF-8.")


def guess_warnings(tree: Tree, paths: Iterable[str], config_name: str) -> list[str]:
    """For a config that states no encoding."""
    guesses = [f"{path} as {decode_source(data)[1]}" for path, data in _legacy_files(tree, paths)]
    if not guesses:
        return []
    return [
        f"The encoding of the old code was guessed: {first_few(guesses)}. "
        f"State it with `encoding` in {config_name}, since a wrong guess garbles the text that the model reads."
    ]


def _legacy_files(tree: Tree, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The text files among `paths` that are not Unicode."""
    readable = [path for path, size in tree.sizes(sorted(paths)).items() if size <= MAX_SOURCE_BYTES]
    for start in range(0, len(readable), _BATCH_FILES):
        batch = readable[start : start + _BATCH_FILES]
        for path, data in zip(batch, tree.read_many(batch), strict=True):
            if b"\0" not in data and not round_trips(data, unicode_encoding(data)):
                yield path, data
