"""The kind `call`: one function, run by a program in its own language."""
