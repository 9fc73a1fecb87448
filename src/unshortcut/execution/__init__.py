"""The cache, the runner and its executors."""
