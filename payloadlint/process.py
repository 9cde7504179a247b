"""Starting and ending subprocesses, each in a session of its own."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from payloadlint import signals

Sink = Callable[[bytes], None]
_POLL = 0.05
_CHUNK = 65536
_STDERR_KEPT = 16 * 1024
_QUERY_GRACE = 0.3
# With truncate=head, a command gets this long to end by itself, so that its status still counts.
_DRAIN_SECONDS = 1.0


class Completed(NamedTuple):
    status: int  # 128 + N for signal N
    stdout: bytes
    stderr: bytes  # its end
    size: int  # all that it wrote to stdout
    ended: str | None  # why we ended it: `timeout`, `overflow` or `cancelled`


def bash() -> str:
    return shutil.which("bash") or "/bin/bash"


def capture(
    argv: Sequence[str],
    *,
    timeout: float,
    limit: int,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    keep: str | None = None,
    stdin: bytes = b"",
    cancel: threading.Event | None = None,
    spare_leftovers: bool = False,
) -> Completed:
    """Run a command in a process group of its own, which is gone when this returns.

    At most `limit` bytes are held: the `head` or `tail` that `keep` names. With neither, more ends the command.
    `spare_leftovers` is for commands such as mail(1), which finish their work in the background.
    """
    signals.check()
    out, err = bytearray(), bytearray()
    size = 0
    deadline = time.monotonic() + timeout
    overflowed_at: float | None = None

    def take_stdout(chunk: bytes) -> None:
        nonlocal size, overflowed_at
        size += len(chunk)
        out.extend(chunk)
        if len(out) > limit:
            del out[slice(None, -limit) if keep == "tail" else slice(limit, None)]
            overflowed_at = overflowed_at or time.monotonic()

    def take_stderr(chunk: bytes) -> None:
        err.extend(chunk)
        del err[:-_STDERR_KEPT]

    def reason_to_end() -> str | None:
        now = time.monotonic()
        if overflowed_at and keep != "tail" and (keep is None or now > min(overflowed_at + _DRAIN_SECONDS, deadline)):
            return "overflow"
        return "cancelled" if cancel and cancel.is_set() else "timeout" if now > deadline else None

    with input_file(stdin) as source, spawn(argv, source, cwd, env) as child:
        ended: str | None = "cancelled"
        try:
            ended = pump(child, take_stdout, take_stderr, reason_to_end)
        finally:
            if ended or not spare_leftovers:
                end_session(child.pid, _QUERY_GRACE if ended else 0, child.poll)
    return Completed(exit_status(child), bytes(out), bytes(err), size, ended)


def proc_stat(pid: int | str) -> list[str]:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return []


@contextlib.contextmanager
def input_file(content: bytes) -> Iterator[IO[bytes] | int]:
    """A file rather than a pipe: all of it is there at once, and a child that never reads cannot block us."""
    if not content:
        yield subprocess.DEVNULL
        return
    if hasattr(os, "memfd_create"):
        file: IO[bytes] = open(os.memfd_create("payloadlint"), "w+b")  # noqa: SIM115
    else:
        import tempfile

        file = tempfile.TemporaryFile()  # noqa: SIM115
    with file:
        file.write(content)
        file.seek(0)
        yield file


def spawn(
    argv: Sequence[str],
    stdin: IO[bytes] | int,
    cwd: str | None,
    env: Mapping[str, str] | None,
    pass_fds: tuple[int, ...] = (),
) -> "subprocess.Popen[bytes]":
    # A new session also has no terminal to prompt on.
    pipe = subprocess.PIPE
    return subprocess.Popen(
        argv, stdin=stdin, stdout=pipe, stderr=pipe, cwd=cwd, env=env, start_new_session=True, pass_fds=pass_fds
    )


def exit_status(child: "subprocess.Popen[bytes]") -> int:
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def pump(
    child: "subprocess.Popen[bytes]", stdout: Sink, stderr: Sink, reason_to_end: Callable[[], str | None]
) -> str | None:
    """Pass output on until the child exits. Waiting for its pipes to close would wait for its children too."""
    assert child.stdout and child.stderr
    with selectors.DefaultSelector() as selector:
        for pipe, sink in ((child.stdout, stdout), (child.stderr, stderr)):
            selector.register(pipe, selectors.EVENT_READ, (pipe, sink))

        def read_ready(wait: float) -> bool:
            ready = selector.select(wait)
            for key, _ in ready:
                pipe, sink = key.data
                if chunk := os.read(key.fd, _CHUNK):
                    sink(chunk)
                else:
                    selector.unregister(pipe)
                    pipe.close()
            return bool(ready)

        while child.poll() is None:
            signals.check()
            if reason := reason_to_end():
                return reason
            if selector.get_map():
                read_ready(_POLL)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL)
        # A pipe holds at most 1 MiB, so this empties it even while a leftover child keeps writing.
        for _ in range(32):
            if not selector.get_map() or not read_ready(0):
                break
    return None


def end_session(leader: int, grace: float, poll: Callable[[], int | None]) -> None:
    """TERM, a moment to tidy up, then KILL. With no grace the leader has exited, and only leftovers are killed."""
    groups = {leader}
    if grace:
        # Programs such as timeout(1) move to a group of their own, but stay in the session.
        groups.update(session_members(leader).values())
        _signal(groups, signal.SIGTERM)
    try:
        for _ in range(int(grace / 0.01)):
            if poll() is not None:
                break
            time.sleep(0.01)
    finally:
        _signal(groups, signal.SIGKILL)


def session_members(leader: int) -> dict[int, int]:
    """The live processes of a session, each with its group. Without /proc, none are seen."""
    members = {}
    for name in os.listdir("/proc") if os.path.exists("/proc/self/stat") else ():
        fields = proc_stat(name) if name.isdigit() else []
        if fields and int(fields[3]) == leader and fields[0] not in "ZX":
            members[int(name)] = int(fields[2])
    return members


def _signal(groups: set[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
