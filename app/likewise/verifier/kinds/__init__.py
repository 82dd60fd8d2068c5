"""The kinds of side: each is a shipped harness, and what the verifier needs to know of it."""
