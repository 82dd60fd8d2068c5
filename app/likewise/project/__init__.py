"""What a user describes in likewise.toml, and the plan of tasks that follows from it."""
