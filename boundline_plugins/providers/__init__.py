"""Plugins that reach a model."""
