"""Moved to compare/."""

from likewise.compare.input_rulings import ruled_out

__all__ = ["ruled_out"]
