"""Finding processes again: whether a recorded one still runs, and all that one has started.

psutil is imported where it is used, since a tick that is skipped needs none of this.
"""

import contextlib
import os
import signal
import sys
import time
from pathlib import Path
from typing import NamedTuple

_POLL = 0.02
_TIME_TO_DIE = 2.0  # after SIGKILL


class ProcessId(NamedTuple):
    """A process, told apart from a later one with the same number."""

    pid: int
    birth: str  # empty if it was not running


def identify(pid: int) -> ProcessId:
    return ProcessId(pid, _birth(pid) or "")


def is_alive(known: ProcessId) -> bool:
    return _birth(known.pid) == known.birth


def is_of_this_boot(known: ProcessId) -> bool:
    """True as well on a system that gives its boots no names."""
    return known.birth.startswith(_boot_prefix())


def has_variable(pid: int, name: str) -> bool:
    """Whether a process was started with this variable in its environment."""
    import psutil

    try:
        return name in psutil.Process(pid).environ()
    except psutil.Error:
        return False


def _birth(pid: int) -> str | None:
    """When a live process started; None for one that is gone or a zombie. It is stored, so its form must not change."""
    import psutil

    try:
        booted = psutil.boot_time()
        process = psutil.Process(pid)
        if process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            return None
        started = process.create_time()
    except psutil.Error:
        return None
    if sys.platform != "linux":
        return time.asctime(time.gmtime(started))
    # Linux counts from the boot, and the time of day that this comes to moves whenever the clock is set.
    return f"{_boot_prefix()}{round((started - booted) * os.sysconf('SC_CLK_TCK'))}"


def _boot_prefix() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip() + ":"
    except OSError:
        return ""


class ProcessTree:
    """The processes of a session, their descendants, and the rest of each session that one of those has started.

    A daemon, which has both a session of its own and no parent left in the tree, is no part of it.
    """

    def __init__(self, leader: int) -> None:
        # Remembered, since a session can no longer be traced to the leader once the processes between have ended.
        self._sessions = {leader}

    def members(self) -> list[int]:
        """The numbers of those that are running."""
        import psutil

        others: dict[int, tuple[int, int]] = {}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if pid and pid != os.getpid() and process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
                    others[pid] = process.ppid(), os.getsid(pid)
        members: list[int] = []
        while found := [pid for pid, (up, session) in others.items() if session in self._sessions or up in members]:
            members += found
            self._sessions.update([others.pop(pid)[1] for pid in found])
        return members

    def end(self, grace: float) -> None:
        """Send SIGTERM, give them `grace` seconds to tidy up, and then send SIGKILL until none is left."""
        try:
            if grace and self._signal(signal.SIGTERM):
                self._wait(grace)
        finally:
            for _ in range(int(_TIME_TO_DIE / _POLL)):
                if not self._signal(signal.SIGKILL):
                    break
                time.sleep(_POLL)

    def _wait(self, seconds: float) -> None:
        deadline = time.clock_gettime(time.CLOCK_MONOTONIC) + seconds
        while self.members() and time.clock_gettime(time.CLOCK_MONOTONIC) < deadline:
            time.sleep(_POLL)

    def _signal(self, number: int) -> bool:
        """Signal whole groups, so that a child that is just born gets it too. False if no process is left."""
        groups = set()
        for pid in self.members():
            with contextlib.suppress(OSError):
                groups.add(os.getpgid(pid))
        for group in groups:
            signal_group(group, number)
        return bool(groups)


def signal_group(group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
