"""One module a format. Its `read(source)` gives the recurring, enabled prompts, or None for a foreign file."""
