"""The packages of a repository, what they depend on, and which of them a command tests."""
