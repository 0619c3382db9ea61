"""Guardians, second opinions, and the gate that alone can complete a session."""
