"""Calls to a language model, live or replayed, and what they cost."""
