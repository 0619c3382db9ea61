"""Looking back on sessions, and taking their edits back."""
