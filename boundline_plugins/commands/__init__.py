"""Plugins that add a command."""
