"""Postgres, git and the sandbox."""
