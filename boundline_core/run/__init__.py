"""Carrying a session through its workflow, and what the plugins are handed on the way."""
