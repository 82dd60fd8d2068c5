"""Trials: inputs that an approver runs on the old and the new code."""
