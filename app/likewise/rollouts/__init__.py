"""Move live traffic to approved code, watch it, and take it back."""
