"""Deleting the old code, and verifying against the answers that it left."""
