"""What git knows of a change."""
