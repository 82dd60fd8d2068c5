"""Read source code without running it."""
