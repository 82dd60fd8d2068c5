"""Claims about the old code, and the brief that hands a task to whoever codes it."""
