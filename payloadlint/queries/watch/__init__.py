"""Watching a query as bash runs it, to tell whether any command in it failed."""
