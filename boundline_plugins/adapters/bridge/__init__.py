"""The bridge to framework adapters, and the `adapter` command."""
