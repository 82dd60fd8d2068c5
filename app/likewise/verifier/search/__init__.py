"""New inputs, derived from real ones and from the old code's constants. Expected values never come from here."""
