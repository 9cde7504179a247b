"""The one place where subprocesses start and end."""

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

Sink = Callable[[bytes], None]
_POLL = 0.05
_CHUNK = 65536
_STDERR_KEPT = 16 * 1024
_QUERY_GRACE = 0.3
_AGENT_GRACE = 3.0
# With truncate=head, a command gets this long to end by itself, so that its status still counts.
_DRAIN_SECONDS = 1.0


class Completed(NamedTuple):
    status: int  # 128 + N for signal N
    stdout: bytes
    stderr: bytes  # its end
    size: int  # all that it wrote to stdout
    ended: str | None  # why we ended it: `timeout`, `overflow` or `cancelled`


class Identity(NamedTuple):
    """A process, told apart from a later one with the same number."""

    pid: int
    birth: str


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

    with _input_file(stdin) as source, _spawn(argv, source, cwd, env) as child:
        ended: str | None = "cancelled"
        try:
            ended = _pump(child, take_stdout, take_stderr, reason_to_end)
        finally:
            if ended or not spare_leftovers:
                _end_session(child.pid, _QUERY_GRACE if ended else 0, child.poll)
    return Completed(_status(child), bytes(out), bytes(err), size, ended)


def run_agent(
    argv: Sequence[str],
    prompt: bytes,
    *,
    cwd: str,
    env: Mapping[str, str],
    timeout: float,
    before_start: Callable[[Identity], None],
    stdout: Sink,
    stderr: Sink,
) -> int | None:
    """Run the agent; None means that it timed out. What it leaves running when it exits by itself lives on.

    The process waits at a gate until `before_start` has recorded it. Were we killed first, the gate would close
    unopened, so no agent ever runs that the next tick does not know of.
    """
    gate, latch = os.pipe()
    gated = [bash(), "-p", "-c", f'read -r -u {gate} _ && exec -- "$@" {gate}<&-', "payloadlint", *argv]
    with (
        open(gate, "rb"),
        open(latch, "wb", buffering=0) as opener,
        _input_file(prompt) as source,
        _spawn(gated, source, cwd, env, pass_fds=(gate,)) as child,
    ):
        ended: str | None = "cancelled"
        try:
            before_start(identify(child.pid))
            opener.write(b"\n")
            deadline = time.monotonic() + timeout
            ended = _pump(child, stdout, stderr, lambda: "timeout" if time.monotonic() > deadline else None)
        finally:
            if ended:
                _end_session(child.pid, _AGENT_GRACE, child.poll)
        if not ended:
            _keep_draining(child)
    return None if ended else _status(child)


def identify(pid: int) -> Identity:
    return Identity(pid, _birth(pid) or "")


def is_alive(process: Identity) -> bool:
    return _birth(process.pid) == process.birth


def end_orphan(process: Identity) -> None:
    _end_session(process.pid, _AGENT_GRACE, lambda: None if is_alive(process) else 0)
    for _ in range(100):
        if not is_alive(process):
            return
        time.sleep(0.02)


def _birth(pid: int) -> str | None:
    """When a live process started; None for one that is gone or a zombie."""
    if os.path.exists("/proc/self/stat"):
        fields = _proc_stat(pid)
        if not fields or fields[0] in "ZX":
            return None
        with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
            return f"{boot.read().strip()}:{fields[19]}"
        return fields[19]
    listing = capture(["/bin/ps", "-o", "stat=,lstart=", "-p", str(pid)], timeout=10, limit=1024, env={"TZ": "UTC"})
    state, _, started = listing.stdout.decode(errors="replace").strip().partition(" ")
    return started.strip() if state and state[0] != "Z" else None


def _proc_stat(pid: int | str) -> list[str]:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return []


@contextlib.contextmanager
def _input_file(content: bytes) -> Iterator[IO[bytes] | int]:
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


def _spawn(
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


def _status(child: "subprocess.Popen[bytes]") -> int:
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _pump(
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


def _keep_draining(child: "subprocess.Popen[bytes]") -> None:
    """A detached worker would die writing to a pipe with no reader, so leave it one, which ends when it does."""
    for pipe in (child.stdout, child.stderr):
        if pipe and not pipe.closed:
            with contextlib.suppress(OSError):
                null = subprocess.DEVNULL
                command = ["/bin/sh", "-c", "exec 3<&0; /bin/cat <&3 &"]
                subprocess.run(command, stdin=pipe, stdout=null, stderr=null, cwd="/", start_new_session=True)


def _end_session(leader: int, grace: float, poll: Callable[[], int | None]) -> None:
    """TERM, a moment to tidy up, then KILL. With no grace the leader has exited, and only leftovers are killed."""
    groups = {leader}
    if grace:
        # Programs such as timeout(1) move to a group of their own, but stay in the session.
        for name in os.listdir("/proc") if os.path.exists("/proc/self/stat") else ():
            fields = _proc_stat(name) if name.isdigit() else []
            if fields and int(fields[3]) == leader:
                groups.add(int(fields[2]))
        _signal(groups, signal.SIGTERM)
    try:
        for _ in range(int(grace / 0.01)):
            if poll() is not None:
                break
            time.sleep(0.01)
    finally:
        _signal(groups, signal.SIGKILL)


def _signal(groups: set[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
