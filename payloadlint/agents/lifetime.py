"""This runs the agent's process. It starts only once it is on record, and a loop never has two.

When an agent exits by itself, what it leaves running is a worker, and lives on. When it is killed or times out, what it
has started may be the real agent behind a wrapper, or a tool call, and is ended too. A daemon lives in either case.
"""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from payloadlint.system import liveness, process, signals
from payloadlint.system.context import VARIABLE
from payloadlint.text.times import format_duration

_GRACE = 3.0
KILLED_STATUSES = range(129, 160)


class Launch(NamedTuple):
    """A launch says how to start an agent, and when to end it."""

    command: Sequence[str]
    cwd: str
    environment: Mapping[str, str]
    timeout: float
    before_start: Callable[[liveness.ProcessId], None]
    lock_trouble: Callable[[], str | None]


def run_agent(launch: Launch, stdin: bytes, stdout: process.Sink, stderr: process.Sink) -> int | str:
    """Run the agent, and return its exit status or the reason why it was ended.

    The process waits at a gate until `before_start` has recorded it. Were we killed first, the gate would close
    unopened, so no agent ever runs that the next tick does not know of.
    """
    gate, latch = os.pipe()
    script = f'read -r -u {gate} _ && exec -- "$@" {gate}<&-'
    gated = [process.bash(), "-p", "-c", script, "payloadlint", *launch.command]
    with (
        open(gate, "rb"),
        open(latch, "wb", buffering=0) as opener,
        process.input_file(stdin) as source,
        process.spawn(gated, source, launch.cwd, {**launch.environment, "PWD": launch.cwd}, pass_fds=(gate,)) as child,
    ):
        has_exited = False
        try:
            launch.before_start(liveness.identify(child.pid))
            signals.check()
            opener.write(b"\n")
            deadline = time.monotonic() + launch.timeout
            if ended := process.pump(child, stdout, stderr, lambda: _reason_to_end(launch, deadline)):
                return ended
            has_exited = process.exit_status(child) not in KILLED_STATUSES
            _keep_draining(child)
            return process.exit_status(child)
        finally:
            if not has_exited:
                liveness.ProcessTree(child.pid).end(_GRACE)


def _reason_to_end(launch: Launch, deadline: float) -> str | None:
    if time.monotonic() > deadline:
        return f"the agent timed out after {format_duration(launch.timeout)} and was ended"
    trouble = launch.lock_trouble()
    return trouble and f"the agent was ended, because {trouble}"


def survivor(agent: tuple[int, str]) -> int | None:
    """Return a process that still runs for a killed tick's agent: the agent, or one that it started."""
    known = liveness.ProcessId(*agent)
    if liveness.is_alive(known):
        return known.pid
    if liveness.identify(known.pid).birth or not liveness.is_of_this_boot(known):
        return None  # the number is someone else's now
    members = liveness.ProcessTree(known.pid).members()
    return next((pid for pid in members if liveness.has_variable(pid, VARIABLE)), None)


def end_orphan(agent: tuple[int, str]) -> None:
    """End whatever is left of an agent whose tick was killed."""
    if survivor(agent):
        liveness.ProcessTree(agent[0]).end(_GRACE)


def _keep_draining(child: "subprocess.Popen[bytes]") -> None:
    """A detached worker would die writing to a pipe with no reader, so leave it one, which ends when it does."""
    for pipe in (child.stdout, child.stderr):
        if pipe and not pipe.closed:
            with contextlib.suppress(OSError):
                null = subprocess.DEVNULL
                command = ["/bin/sh", "-c", "exec 3<&0; /bin/cat <&3 &"]
                subprocess.run(command, stdin=pipe, stdout=null, stderr=null, cwd="/", start_new_session=True)
