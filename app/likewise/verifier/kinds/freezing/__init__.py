"""Preloads that stop the clock and seed randomness, each for one language. They read LIKEWISE_NOW and LIKEWISE_SEED."""

FROZEN_AT = "2025-03-14T09:26:53Z"
FROZEN_EPOCH = 1741944413
