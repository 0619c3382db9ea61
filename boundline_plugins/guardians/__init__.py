"""Plugins that can say no to a plan, an action or a change."""
