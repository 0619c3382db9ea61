"""Model requests, commands and file edits, each of them recorded and replayed on resume."""
