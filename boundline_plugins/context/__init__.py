"""Plugins that offer items for the context pack."""
