"""The commands of `likewise`, grouped by what they act on."""
