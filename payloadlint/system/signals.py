"""Stopping on a signal. The handler only sets a flag, since an exception from it could land anywhere, even in `Popen`.

Whatever waits does so in short steps, and calls `check` between them.
"""

import contextlib
import os
import select
import signal
import time
from types import FrameType

from payloadlint.errors import Interrupted

_STEP = 0.05
_received: list[int] = []


def install() -> None:
    """Catch those of the stopping signals that this system has and that we were not told to ignore."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(getattr(signal, name), _note)


def received() -> bool:
    return bool(_received)


def check() -> None:
    """Raise `Interrupted` if a signal has come."""
    if _received:
        raise Interrupted(_received[0])


def pause(seconds: float) -> None:
    """Sleep, unless a signal comes."""
    while seconds > 0:
        check()
        time.sleep(min(seconds, _STEP))
        seconds -= _STEP
    check()


def _note(number: int, frame: FrameType | None) -> None:
    _received.append(number)
    # Python takes up a blocked read or write again after a handler, so give it one that cannot block.
    with contextlib.suppress(OSError), open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        for stream in (1, 2):
            if not select.select([], [stream], [], 0)[1]:
                os.dup2(nothing.fileno(), stream)
