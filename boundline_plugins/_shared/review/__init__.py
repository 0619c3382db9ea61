"""When a second opinion is due, and under which limits."""
