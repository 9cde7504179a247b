"""From any prompt to a payload. `steps.rewritten` is the way in."""
