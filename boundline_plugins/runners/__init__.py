"""Plugins that detect a project's tests and read their results."""
