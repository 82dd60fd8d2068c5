"""The review page: what it says, what it offers, and what its buttons do."""
