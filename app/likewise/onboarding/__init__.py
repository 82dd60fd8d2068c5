"""From a repository to a first verdict: `likewise init`, and cases from what exists."""
