"""What the model providers share: HTTP, errors and message shapes."""
