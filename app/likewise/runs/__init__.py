"""Runs, their tasks, and what each task has produced."""
