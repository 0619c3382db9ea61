"""Plugins that a workflow lists as its stages."""
