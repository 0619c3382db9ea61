"""The truth about a session: its events, the state that they fold into, and the saved views of it."""
