"""One tick, from taking the lock to recording how it ended."""
