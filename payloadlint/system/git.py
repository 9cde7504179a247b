"""Questions for git, asked so that no program from the repository's own configuration runs."""

import os
from functools import lru_cache

_TIMEOUT = 5  # seconds


@lru_cache(maxsize=64)
def origin_url(root: str) -> str | None:
    """The address of the remote `origin`, or None if there is none or git cannot say."""
    return _ask(root, "config", "--local", "--includes", "--get", "remote.origin.url")


def _ask(root: str, *arguments: str) -> str | None:
    """What git prints in this repository, or None if it is absent or fails.

    Pass only a subcommand that starts no hook, filter, diff driver or file monitor, as `status` and `diff` can.
    """
    import subprocess

    # Inside a commit hook, variables such as GIT_DIR would point git at another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-pager", "-C", root, *arguments]
    try:
        done = subprocess.run(command, env=environment, input=b"", capture_output=True, timeout=_TIMEOUT, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
