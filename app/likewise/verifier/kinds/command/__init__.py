"""The kind `command`: any program, by its arguments, its input and the files that it leaves."""
