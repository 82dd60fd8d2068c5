"""Old answers against new ones: differences, evidence and the verdict."""
