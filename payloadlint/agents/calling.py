"""This hands the agent its prompt, passes its reply through, and says how the call ended."""

import re
import sys
import time
from typing import NamedTuple, TextIO

from payloadlint.agents.clients import claude
from payloadlint.agents.command import is_known_client, with_prompt
from payloadlint.agents.lifetime import KILLED_STATUSES, Launch, run_agent
from payloadlint.agents.replies import unwrap
from payloadlint.agents.reply import CUT_SHORT, Reply
from payloadlint.errors import INTERRUPTED, Interrupted
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.masking import KEY_BEGIN, KEY_END, mask

STDOUT_KEPT = 16 * 1024 * 1024
_STDERR_KEPT = 64 * 1024
_LONGEST_LINE = 8 * 1024 * 1024


class Answer(NamedTuple):
    """This is how one call of the agent ended."""

    reply: Reply
    stderr: str
    seconds: float
    failure: str | None = None
    interrupted: bool = False  # it was cut short, and may have acted
    lost: str | None = None  # why the reply could not be passed on


class _Relay:
    """A relay passes a stream on in whole lines, since only those can be masked, and keeps its end."""

    def __init__(self, stream: TextIO, limit: int) -> None:
        self._stream = stream
        self._pending = bytearray()
        self._limit = limit
        self.kept = bytearray()
        self.overflowed = False
        self.error: OSError | None = None

    def __call__(self, chunk: bytes) -> None:
        self.kept += chunk
        self.overflowed |= len(self.kept) > self._limit
        del self.kept[: -self._limit]
        self._pending += chunk
        if len(self._pending) > _LONGEST_LINE:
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


def ask(launch: Launch, prompt: str, scratch: str) -> Answer:
    """Run the agent on this prompt, and judge from its status and its output whether the call failed."""
    # A wrapper may hide which client it starts, so every agent gets these. The user's own values come first.
    environment = {**claude.ONE_TURN, **launch.environment}
    out, err = _Relay(sys.stdout, STDOUT_KEPT), _Relay(sys.stderr, _STDERR_KEPT)
    started = time.monotonic()
    try:
        with with_prompt(launch.command, prompt, launch.cwd, scratch) as (command, stdin):
            status = run_agent(launch._replace(command=command, environment=environment), stdin, out, err)
    except Interrupted:  # what it has said so far is still recorded, and then the signal takes effect
        status = INTERRUPTED
    except OSError as error:
        return Answer(Reply(""), "", 0, f"the agent could not be started: {error}")
    finally:
        out.flush()
        err.flush()
    stderr = err.kept.decode(errors="replace")
    reply = unwrap(out.kept.decode(errors="replace"), stderr, is_whole=not out.overflowed)
    answer = Answer(reply, stderr, time.monotonic() - started)
    if isinstance(status, str):
        return answer._replace(failure=status, interrupted=True)
    if status:
        last_words = reply.error or clean(answer.stderr).strip() or clean(reply.text[-16384:]).strip()
        failure = f"the agent exited with status {status}: {excerpt(last_words[-300:], 300)}".rstrip(": ")
        # Gemini CLI exits with the HTTP status modulo 256, so its 401 would read as a signal.
        has_said_why = reply.error not in (None, CUT_SHORT)
        return answer._replace(failure=failure, interrupted=status in KILLED_STATUSES and not has_said_why)
    if reply.error:
        return answer._replace(failure=f"the agent reported an error: {reply.error}")
    if reply.denied and reply.acted is False:
        return answer._replace(failure="every tool call of the agent was denied")
    if not reply.text.strip() and (reply.is_from_client or is_known_client(launch.command)):
        return answer._replace(failure="the agent's reply is empty")
    lost = out.error and f"the agent ran, but its reply could not be written: {out.error.strerror}"
    return answer._replace(lost=lost or None)
