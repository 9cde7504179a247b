"""The one model of a payload that the linter and the renderer share, and its parser."""
