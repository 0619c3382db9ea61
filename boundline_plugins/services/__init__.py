"""Plugins that the core and other plugins ask for by protocol."""
