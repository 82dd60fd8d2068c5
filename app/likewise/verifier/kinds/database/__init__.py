"""A disposable database for a side of any kind."""
