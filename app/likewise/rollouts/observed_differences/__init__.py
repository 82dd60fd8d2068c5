"""Live differences that an intended change may explain."""
