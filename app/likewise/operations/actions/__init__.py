"""On-call's actions as the console takes them: say what would move, ask, and then act once."""
