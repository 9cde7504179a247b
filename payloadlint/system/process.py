"""Starting and ending subprocesses, each in a session of its own."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from payloadlint.errors import InputError
from payloadlint.system import signals
from payloadlint.system.liveness import ProcessTree, signal_group

Sink = Callable[[bytes], None]
Pipes = dict[int, Sink]  # by descriptor, those that are still open
_IS_POSIX = hasattr(os, "killpg")
_POLL = 0.05
_CHUNK = 65536
_STDERR_KEPT = 16 * 1024
_QUERY_GRACE = 0.3
_ENDLESS_BYTES = 1 << 30
_STILL_PRINTING = 1.0


class Completed(NamedTuple):
    """What a command printed, and how it ended."""

    status: int  # 128 + N for signal N
    stdout: bytes
    stderr: bytes  # its end
    size: int  # all that it wrote to stdout
    digest: str  # of all that it wrote to stdout, if only its head or tail was to be kept
    ended: str | None  # why we ended it: `timeout`, `overflow`, or `endless` for a head that has no end


def require_posix() -> None:
    """Refuse to go on where there are no sessions and process groups, without which a command cannot be ended."""
    if not _IS_POSIX:
        raise InputError("this needs Linux or macOS; on Windows only `check` works, so run the rest under WSL")


def bash() -> str:
    return shutil.which("bash") or "/bin/bash"


class Command:
    """A running command, in a session of its own that is gone once it is closed. `advance` keeps it going.

    At most `limit` bytes are held: the `head` or `tail` that `keep` names. With neither, more ends the command.
    `side` is the reading end of a further pipe, and what to give its data to. `spare_leftovers` is for commands such
    as mail(1), which finish their work in the background.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        timeout: float,
        limit: int,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        keep: str | None = None,
        stdin: bytes = b"",
        side: tuple[int, Sink] | None = None,
        pass_fds: tuple[int, ...] = (),
        spare_leftovers: bool = False,
    ) -> None:
        self._limit, self._keep, self._spare_leftovers = limit, keep, spare_leftovers
        self._out, self._err = bytearray(), bytearray()
        self._size = 0
        self._hash = None
        if keep:
            import hashlib

            self._hash = hashlib.sha256()
        self._closed = False
        self._printed_at = time.monotonic()
        self._deadline = self._printed_at + timeout
        with input_file(stdin) as source:
            self.child = spawn(argv, source, cwd, env, pass_fds)
        self.pipes = _pipes(self.child, self._take_stdout, self._take_stderr) | (dict([side]) if side else {})

    def result(self) -> Completed | None:
        """How the command ended, or None while it is still running and within its limits."""
        ended = self._reason_to_end() if self.child.poll() is None else None
        if self.child.returncode is None and not ended:
            return None
        if not ended:
            _drain(self.pipes)
        self.close()
        # How much of an endless output was read is chance, so it has no digest.
        digest = self._hash.hexdigest() if self._hash and not ended else ""
        return Completed(exit_status(self.child), bytes(self._out), bytes(self._err), self._size, digest, ended)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with self.child:
            if self.child.returncode is None:
                ProcessTree(self.child.pid).end(_QUERY_GRACE)
            elif not self._spare_leftovers:
                if self.pipes:  # whatever still holds one is a leftover, which may be in another group
                    ProcessTree(self.child.pid).end(grace=0)
                signal_group(self.child.pid, signal.SIGKILL)

    def _take_stdout(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._printed_at = time.monotonic()
        if self._hash:
            self._hash.update(chunk)
        if self._keep == "tail":
            self._out += chunk
            del self._out[: -self._limit]
        else:
            self._out += chunk[: self._limit - len(self._out)]

    def _take_stderr(self, chunk: bytes) -> None:
        self._err += chunk
        del self._err[:-_STDERR_KEPT]

    def _reason_to_end(self) -> str | None:
        """A command whose head is kept runs on, so that its status counts, unless it is plain that it has no end."""
        now = time.monotonic()
        if self._size > self._limit:
            if self._keep is None:
                return "overflow"
            still_printing = now > self._deadline and now - self._printed_at < _STILL_PRINTING
            if self._keep == "head" and (still_printing or self._size > self._limit + _ENDLESS_BYTES):
                return "endless"
        return "timeout" if now > self._deadline else None


def advance(commands: Collection[Command]) -> None:
    """Wait a moment for any of the commands to print or to end."""
    signals.check()
    _pass_on([(command.child, command.pipes) for command in commands])


def capture(
    argv: Sequence[str],
    *,
    timeout: float,
    limit: int,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    keep: str | None = None,
    stdin: bytes = b"",
    spare_leftovers: bool = False,
) -> Completed:
    """Run one `Command` to its end."""
    signals.check()
    if not _IS_POSIX:  # `check` still has to ask git for its files there
        ran = subprocess.run(argv, input=stdin, capture_output=True, cwd=cwd, env=env)
        return Completed(ran.returncode, ran.stdout, ran.stderr, len(ran.stdout), "", None)
    command = Command(
        argv, timeout=timeout, limit=limit, cwd=cwd, env=env, keep=keep, stdin=stdin, spare_leftovers=spare_leftovers
    )
    with contextlib.closing(command):
        while (done := command.result()) is None:
            advance([command])
    return done


@contextlib.contextmanager
def input_file(content: bytes) -> Iterator[IO[bytes] | int]:
    """A child's stdin with this content. It is a file and not a pipe, so a child that never reads cannot block us."""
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
    require_posix()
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
    pipes = _pipes(child, stdout, stderr)
    while child.poll() is None:
        signals.check()
        if reason := reason_to_end():
            return reason
        _pass_on([(child, pipes)])
    _drain(pipes)
    return None


def _pipes(child: "subprocess.Popen[bytes]", stdout: Sink, stderr: Sink) -> Pipes:
    assert child.stdout and child.stderr
    return {child.stdout.fileno(): stdout, child.stderr.fileno(): stderr}


def _pass_on(children: Sequence[tuple["subprocess.Popen[bytes]", Pipes]]) -> None:
    # A child that has closed its pipes is about to exit, and nothing will wake us for that.
    silent = [child for child, pipes in children if not pipes]
    if len(silent) == len(children) == 1:
        with contextlib.suppress(subprocess.TimeoutExpired):
            silent[0].wait(_POLL)
    else:
        _read_ready([pipes for _, pipes in children], _POLL / 10 if silent else _POLL)


def _read_ready(owners: Sequence[Pipes], wait: float) -> bool:
    """Read once from each pipe that has data. One that has ended is taken from its owner."""
    with selectors.PollSelector() as selector:
        for pipes in owners:
            for descriptor in pipes:
                selector.register(descriptor, selectors.EVENT_READ, pipes)
        ready = selector.select(wait)
    for key, _ in ready:
        if chunk := os.read(key.fd, _CHUNK):
            key.data[key.fd](chunk)
        else:
            del key.data[key.fd]
    return bool(ready)


def _drain(pipes: Pipes) -> None:
    # A pipe holds at most 1 MiB, so this empties it even while a leftover child keeps writing.
    for _ in range(32):
        if not pipes or not _read_ready([pipes], 0):
            break
