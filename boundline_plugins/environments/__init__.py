"""Giving a private checkout its own installed packages and build folders."""
