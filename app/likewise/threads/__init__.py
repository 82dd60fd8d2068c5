"""LangGraph threads as rows: where each stands, who may drive it, and what has happened to it."""
