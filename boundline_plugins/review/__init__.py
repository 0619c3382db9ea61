"""Plugins that give a second opinion: councils, the judge and reasoning profiles."""
