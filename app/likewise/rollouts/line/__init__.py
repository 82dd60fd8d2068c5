"""The release line: the one owner of what is live for a project, across its runs."""
