"""This writes the agent command that hints suggest. Unattended, a client may do only what that line grants."""

from collections.abc import Sequence

_EDIT_AND_COMMIT = ("Edit", "Write", "Bash(git add *)", "Bash(git commit *)")


def suggested_command(allowed: Sequence[str] = _EDIT_AND_COMMIT) -> str:
    """Return a line that grants Claude Code these tools and no others. Only its JSON names denials and the cost."""
    return f'claude -p --output-format json --allowedTools "{",".join(allowed)}"' if allowed else "claude -p"
