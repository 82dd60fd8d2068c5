"""What in a repository could be the old side, and first inputs for it."""
