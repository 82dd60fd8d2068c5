"""Intended changes: patches to the old code, which then is the oracle."""
