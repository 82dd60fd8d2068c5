"""Git, through its command line. Nothing here writes to the user's checkout."""
