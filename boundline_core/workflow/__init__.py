"""Carrying a session through its stages."""
