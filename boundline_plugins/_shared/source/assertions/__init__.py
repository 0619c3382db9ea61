"""What tests assert, in one form for every language, and which new test continues an old one."""
