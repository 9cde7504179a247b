"""The state folder, and the lock that keeps a loop to one tick at a time."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from payloadlint.errors import StateError

VARIABLE = "PAYLOADLINT_STATE_DIR"
_RETRY = 0.05


def state_folder() -> str:
    if own := os.environ.get(VARIABLE):
        return os.path.abspath(os.path.expanduser(own))
    base = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.local/state"), "payloadlint")


def make_private(folder: str) -> None:
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error.strerror) from error


def unwritable(path: str, cause: object) -> StateError:
    return StateError(
        f"cannot write the state in {path}: {cause}. Free some space, fix the permissions or set {VARIABLE}"
    )


@contextlib.contextmanager
def loop_lock(loop: str, wait: float) -> Iterator[bool]:
    """Whether the lock was had. No child inherits it, and the kernel drops it if we are killed."""
    folder = os.path.join(state_folder(), "locks")
    make_private(state_folder())
    make_private(folder)
    try:
        handle = os.open(os.path.join(folder, loop), os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise unwritable(folder, error.strerror) from error
    try:
        held = _try_lock(handle)
        for _ in range(int(wait / _RETRY)):
            if held:
                break
            time.sleep(_RETRY)
            held = _try_lock(handle)
        yield held
    finally:
        os.close(handle)


def _try_lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
