"""Made-up inputs, derived from real ones and from the code's constants. Expected values never come from here."""
