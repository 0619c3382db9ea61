"""Plain helpers that several plugins use."""
