"""Private copies of the user's folder: the pool of them, and keeping one like the original."""
