"""The part of the review page where a person tries an input, and the way in which two answers are shown."""
