"""Readers of schedulers' files. Each returns the recurring, enabled prompts, or None for a file in another format."""
