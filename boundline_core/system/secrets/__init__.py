"""Telling what is a secret, and masking it."""
