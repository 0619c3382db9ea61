"""The typed events of a session's journal."""
