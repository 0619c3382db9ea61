"""The workspace's files: which of them count, what they hold, and how they are written."""
