"""Steps that several nodes share."""
