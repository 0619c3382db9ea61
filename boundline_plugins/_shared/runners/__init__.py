"""Calling test runners and reading their reports."""
