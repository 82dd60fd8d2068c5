"""Put cases to the old or the new code, and collect the answers."""
