"""Plugins that a model may call."""
