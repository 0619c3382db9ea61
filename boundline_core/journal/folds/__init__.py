"""What each event does to a session, by topic."""
