"""Plugins that do a step: models, coding agents and programs."""
