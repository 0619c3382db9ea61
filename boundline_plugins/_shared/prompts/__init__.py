"""Putting tasks, changes and questions to a model."""
