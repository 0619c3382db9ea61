"""What the environment plugins share."""
