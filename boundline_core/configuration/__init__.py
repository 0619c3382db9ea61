"""The settings in force, and which of them this user trusts."""
