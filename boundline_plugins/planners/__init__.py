"""Plugins that turn a goal into steps."""
