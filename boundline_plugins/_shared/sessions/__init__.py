"""What a session's events and initial snapshot say."""
