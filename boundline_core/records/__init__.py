"""Plain data and protocols: what passes between the core and its plugins."""
