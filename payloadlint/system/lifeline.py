"""Ending a query when the tick that started it is killed outright, with nothing stored.

This process holds the writing end of a pipe, and never writes. A small shell in the query's session waits to read from
it, and so wakes only when this process is gone. It then runs this module, which ends that session.
"""

import os
import shlex
import sys
from functools import cache

from payloadlint.system.liveness import ProcessTree


@cache
def descriptor() -> int:
    """The reading end of the pipe, which the query has to inherit."""
    return os.pipe()[0]


def watcher(unwanted: int) -> str:
    """The bash lines that start that small shell. It is no job of the query's, and holds none of its pipes."""
    line = descriptor()
    end_session = shlex.join([sys.executable, "-P", "-m", __name__])
    waiting = f"{{ read -r -u {line}; {end_session} $$; kill -KILL 0; }}"
    return f"( {waiting} & ) </dev/null >/dev/null 2>&1 {unwanted}>&-\nexec {line}<&-\n"


if __name__ == "__main__":
    os.setsid()
    ProcessTree(int(sys.argv[1])).end(grace=0.3)
