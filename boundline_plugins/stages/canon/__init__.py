"""Canon, as an outside program: the `govern` stage and command, and its packets as context."""
