"""What every feature needs: values, errors, text, JSON, settings and logs."""
