"""Tell people and programs what needs them."""
