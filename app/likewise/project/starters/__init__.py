"""The files that `likewise init` writes."""
