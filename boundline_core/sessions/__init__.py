"""Opening, switching, undoing and pruning sessions, and the commands that have none."""
