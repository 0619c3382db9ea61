"""The Speckit adapter: a program of its own, which reaches the host only over the V1 wire and its lease."""
