"""Pauses for people: what they are shown, who may decide, and what a decision does."""
