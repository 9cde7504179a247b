"""The linter. It reads text and runs nothing."""
