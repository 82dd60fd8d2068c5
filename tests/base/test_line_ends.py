"""A file with mixed line ends, written anew by a coder that sees only LF."""

import pytest

from likewise.base.rewriting import rewritten

ORIGINAL = b"a\r\n\nb\r\n\r\nc\n\nd\r\ne\r\n"


@pytest.mark.parametrize(
    ("plain", "expected"),
    [
        ("a\n\nb\n\nC\n\nd\ne\n", b"a\r\n\nb\r\n\r\nC\n\nd\r\ne\r\n"),
        ("A\n\nB\n\nC\n\nD\nE\n", b"A\r\n\nB\r\n\r\nC\n\nD\r\nE\r\n"),
        ("x\n\na\n\nb\n\nc\n\nd\nE\n", b"x\r\n\r\na\r\n\nb\r\n\r\nc\n\nd\r\nE\r\n"),
        ("b\n\nc\n\nd\n", b"b\r\n\r\nc\n\nd\r\n"),
        ("c\n\nd\ne\na\n\nb\n", b"c\n\nd\r\ne\r\na\r\n\nb\r\n"),
    ],
    ids=["one line changed", "all but the blank lines changed", "lines added", "lines removed", "lines moved"],
)
def test_each_line_keeps_its_own_end_and_a_new_one_gets_the_usual(plain, expected):
    assert rewritten(ORIGINAL, plain) == expected
