"""Hand the agent its prompt, pass its reply through, and say how it ended."""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TextIO

from payloadlint.agents import lifetime
from payloadlint.agents.replies import unwrap
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.masking import KEY_BEGIN, KEY_END, mask
from payloadlint.text.times import format_duration

_KEPT = 8 * 1024 * 1024


class Answer(NamedTuple):
    reply: str
    seconds: float
    failure: str | None = None
    timed_out: bool = False
    lost: str | None = None  # why the reply could not be passed on


class _Relay:
    """Passes a stream on in whole lines, since only those can be masked, and keeps its end."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._pending = bytearray()
        self.kept = bytearray()
        self.error: OSError | None = None

    def __call__(self, chunk: bytes) -> None:
        self.kept += chunk
        del self.kept[:-_KEPT]
        self._pending += chunk
        if len(self._pending) > _KEPT:
            self.flush()
        elif b"\n" in chunk and not self._inside_key():
            self.flush(self._pending.rfind(b"\n") + 1)

    def _inside_key(self) -> bool:
        return len(self._pending) < 65536 and len(re.findall(KEY_BEGIN.encode(), self._pending)) > len(
            re.findall(KEY_END.encode(), self._pending)
        )

    def flush(self, length: int | None = None) -> None:
        text = mask(self._pending[:length].decode(errors="replace"))
        del self._pending[:length]
        # Whoever reads our output may have gone, but the tick must still be recorded.
        try:
            self._stream.write(text)
            self._stream.flush()
        except (BrokenPipeError, AttributeError):
            pass
        except OSError as error:
            self.error = error


def locate(agent: Sequence[str], cwd: str) -> list[str] | str:
    """The command with its program resolved, or why it cannot be."""
    program, search_path = agent[0], os.environ.get("PATH", os.defpath)
    if os.sep in program:
        places = [os.path.abspath(program), os.path.join(cwd, program)]
        found = next(filter(shutil.which, places), None)
        problem = f"the agent {program} is not an executable file"
    else:
        found = shutil.which(program, path=search_path)
        problem = f"the agent {program} was not found on PATH={search_path}"
    return [os.path.abspath(found), *agent[1:]] if found else problem


def ask(
    command: Sequence[str],
    prompt: str,
    cwd: str,
    env: Mapping[str, str],
    timeout: float,
    before_start: Callable[[lifetime.Identity], None],
) -> Answer:
    out, err = _Relay(sys.stdout), _Relay(sys.stderr)
    started = time.monotonic()
    try:
        status = lifetime.run_agent(
            command,
            prompt.encode(errors="replace"),
            cwd=cwd,
            env={**env, "PWD": cwd},
            timeout=timeout,
            before_start=before_start,
            stdout=out,
            stderr=err,
        )
    except OSError as error:
        return Answer("", 0, f"the agent could not be started: {error}")
    finally:
        out.flush()
        err.flush()
    seconds = time.monotonic() - started
    if status is None:
        return Answer(
            "", seconds, f"the agent timed out after {format_duration(timeout)} and was ended", timed_out=True
        )
    reply = unwrap(out.kept.decode(errors="replace"))
    if status:
        last_words = clean(bytes(err.kept[-16384:])).strip() or reply.error or clean(reply.text[-16384:]).strip()
        return Answer(
            "", seconds, f"the agent exited with status {status}: {excerpt(last_words[-300:], 300)}".rstrip(": ")
        )
    lost = f"the agent ran, but its reply could not be written: {out.error.strerror}" if out.error else None
    return Answer(reply.text, seconds, reply.error and f"the agent reported an error: {reply.error}", lost=lost)
