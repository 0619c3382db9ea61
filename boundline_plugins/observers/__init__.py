"""Plugins that follow the events."""
