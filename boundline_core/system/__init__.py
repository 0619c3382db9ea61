"""Everything that depends on the platform: child processes and the workspace's lock."""
