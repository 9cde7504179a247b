"""The agent's process: starting it only once it is on record, and knowing later whether it still runs."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from payloadlint import process

_AGENT_GRACE = 3.0


class Identity(NamedTuple):
    """A process, told apart from a later one with the same number."""

    pid: int
    birth: str


def run_agent(
    argv: Sequence[str],
    prompt: bytes,
    *,
    cwd: str,
    env: Mapping[str, str],
    timeout: float,
    before_start: Callable[[Identity], None],
    stdout: process.Sink,
    stderr: process.Sink,
) -> int | None:
    """Run the agent; None means that it timed out. What it leaves running when it exits by itself lives on.

    The process waits at a gate until `before_start` has recorded it. Were we killed first, the gate would close
    unopened, so no agent ever runs that the next tick does not know of.
    """
    gate, latch = os.pipe()
    gated = [process.bash(), "-p", "-c", f'read -r -u {gate} _ && exec -- "$@" {gate}<&-', "payloadlint", *argv]
    with (
        open(gate, "rb"),
        open(latch, "wb", buffering=0) as opener,
        process.input_file(prompt) as source,
        process.spawn(gated, source, cwd, env, pass_fds=(gate,)) as child,
    ):
        ended: str | None = "cancelled"
        try:
            before_start(identify(child.pid))
            opener.write(b"\n")
            deadline = time.monotonic() + timeout
            ended = process.pump(child, stdout, stderr, lambda: "timeout" if time.monotonic() > deadline else None)
        finally:
            if ended:
                process.end_session(child.pid, _AGENT_GRACE, child.poll)
        if not ended:
            _keep_draining(child)
    return None if ended else process.exit_status(child)


def identify(pid: int) -> Identity:
    return Identity(pid, _birth(pid) or "")


def is_alive(known: Identity) -> bool:
    return _birth(known.pid) == known.birth


def end_orphan(known: Identity) -> None:
    process.end_session(known.pid, _AGENT_GRACE, lambda: None if is_alive(known) else 0)
    for _ in range(100):
        if not is_alive(known):
            return
        time.sleep(0.02)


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


def _keep_draining(child: "subprocess.Popen[bytes]") -> None:
    """A detached worker would die writing to a pipe with no reader, so leave it one, which ends when it does."""
    for pipe in (child.stdout, child.stderr):
        if pipe and not pipe.closed:
            with contextlib.suppress(OSError):
                null = subprocess.DEVNULL
                command = ["/bin/sh", "-c", "exec 3<&0; /bin/cat <&3 &"]
                subprocess.run(command, stdin=pipe, stdout=null, stderr=null, cwd="/", start_new_session=True)
