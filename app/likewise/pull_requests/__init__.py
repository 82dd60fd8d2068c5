"""One pull request for a run: its text, the hosts that take it, and opening or updating it."""
