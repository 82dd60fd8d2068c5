"""The `page` kind: a page in Chromium, used as a person would use it."""
