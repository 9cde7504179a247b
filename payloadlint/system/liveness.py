"""Whether a process that was recorded earlier still runs."""

import contextlib
import os
from typing import NamedTuple

from payloadlint.system import process


class ProcessId(NamedTuple):
    """A process, told apart from a later one with the same number."""

    pid: int
    birth: str


def identify(pid: int) -> ProcessId:
    return ProcessId(pid, _birth(pid) or "")


def is_alive(known: ProcessId) -> bool:
    return _birth(known.pid) == known.birth


def is_of_this_boot(known: ProcessId) -> bool:
    return known.birth.partition(":")[0] == identify(os.getpid()).birth.partition(":")[0]


def _birth(pid: int) -> str | None:
    """When a live process started; None for one that is gone or a zombie."""
    if os.path.exists("/proc/self/stat"):
        fields = process.proc_stat(pid)
        if not fields or fields[0] in "ZX":
            return None
        with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
            return f"{boot.read().strip()}:{fields[19]}"
        return fields[19]
    listing = process.capture(
        ["/bin/ps", "-o", "stat=,lstart=", "-p", str(pid)], timeout=10, limit=1024, env={"TZ": "UTC"}
    )
    state, _, started = listing.stdout.decode(errors="replace").strip().partition(" ")
    return started.strip() if state and state[0] != "Z" else None
