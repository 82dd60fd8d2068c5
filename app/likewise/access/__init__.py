"""Who is calling: roles, tokens and console sessions."""
