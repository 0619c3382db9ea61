"""Everything that depends on the platform: child processes, the heap and the workspace's lock."""
