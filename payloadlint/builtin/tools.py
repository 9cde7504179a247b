"""Asking gh and git, so that the user's own login and configuration apply."""

import os

from payloadlint.errors import QueryError
from payloadlint.queries.environment import for_queries
from payloadlint.system import process
from payloadlint.text.cleaning import clean

_TIMEOUT = 3600  # seconds; in a tick, the query's own time limit comes first
_MOST_BYTES = 256 << 20


def output_of(program: str, *arguments: str, stdin: str = "") -> str:
    """Return what a program prints. If it fails, raise its own message, and use none of what it printed."""
    try:
        done = process.capture(
            [program, *arguments],
            timeout=_TIMEOUT,
            limit=_MOST_BYTES,
            env=for_queries(os.environ),
            stdin=stdin.encode(),
        )
    except FileNotFoundError:
        raise QueryError(f"{program}: command not found; install it, or add its folder to PATH") from None
    if done.status or done.ended:
        cause = done.ended or clean(done.stderr).strip() or f"exit status {done.status}"
        raise QueryError(f"`{program} {arguments[0]}` failed: {cause}")
    return done.stdout.decode(errors="replace")
