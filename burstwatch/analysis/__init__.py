"""A replay of past posts and what comes of it, for the command `replay` and for Python."""
