"""Real git repositories for the tests that ask about history."""

import os
from unittest import mock


def commit(box, day="2026-01-01"):
    """Commit everything in the working folder, at noon on this day."""
    if not (box.work / ".git").exists():
        box.git("init")
    box.git("add", "-A")
    with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=f"{day}T12:00:00Z"):
        box.git("commit", "--allow-empty", "-m", "Change")


def forbid_git(box):
    """Put a git on the path that only notes that it was asked."""
    box.program("git", f'echo "$*" >> {box.work}/asked; exit 1')
