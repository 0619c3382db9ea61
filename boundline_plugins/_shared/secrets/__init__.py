"""Finding secrets, and keeping the user's keys."""
