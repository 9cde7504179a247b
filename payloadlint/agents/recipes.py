"""The agent command that hints suggest. Unattended, a client may do only what its command line grants."""

from collections.abc import Sequence

_EDIT_AND_COMMIT = ("Edit", "Bash(git add *)", "Bash(git commit *)")


def suggested_command(allowed: Sequence[str] = _EDIT_AND_COMMIT) -> str:
    """Claude Code, granted these tools and no others. Only its JSON names denied calls and the cost."""
    return f'claude -p --output-format json --allowedTools "{",".join(allowed)}"' if allowed else "claude -p"
