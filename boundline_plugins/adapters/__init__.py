"""The bridge to framework adapters, and the built-in adapter."""
