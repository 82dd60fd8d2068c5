"""The sections of a review in the terminal."""
