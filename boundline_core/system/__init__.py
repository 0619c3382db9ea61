"""Everything that depends on the platform: child processes, threads, the heap and the workspace's lock."""
