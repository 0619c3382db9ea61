"""Taking one goal through many repositories."""
