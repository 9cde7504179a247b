"""The reply inside what an agent printed. A client's JSON is known by its shape, and all else is plain text."""

import json
import re

from payloadlint.agents.clients import claude, codex, copilot, gemini, opencode
from payloadlint.agents.reply import Event, Reply
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.jsontext import json_objects

_READERS = (claude.read, codex.read, opencode.read, copilot.read, gemini.read)
_MOST_DENIALS = 10
_TOO_LARGE = "its JSON is too large to read, so whether it succeeded is unknown"


def unwrap(stdout: str, is_whole: bool = True) -> Reply:
    """`is_whole` is False if only the end of the output was kept."""
    events = _events(stdout)
    for read in _READERS if events else ():
        if reply := read(events):
            return _cleaned(reply)
    # A wrapper may print much of its own before the client's one result.
    last = _event(stdout.rstrip().rpartition("\n")[2])
    if last and (reply := claude.read([last])):
        return _cleaned(reply)
    if not is_whole and re.search(r"""["\d\]}el]\s*\}\s*\]?\s*\Z""", stdout[-200:]) and not events:
        return Reply("", _TOO_LARGE)
    return Reply(stdout)


def _events(stdout: str) -> list[Event]:
    """A few lines of other text may stand among them. Prose that merely quotes some JSON has none."""
    if whole := json_objects(stdout):
        return whole
    lines = [line for line in stdout.split("\n") if line.strip()]
    events = [event for line in lines if (event := _event(line))]
    if len(events) * 2 > len(lines):
        return events
    # After a line or two of warnings, one object that is spread over many.
    spread = re.match(r"(?:.*\n){1,3}?(?=\{\n)", stdout)
    return (spread and json_objects(stdout[spread.end() :])) or []


def _event(line: str) -> Event | None:
    try:
        document = json.loads(line) if line.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None
    event = document[-1] if isinstance(document, list) and document else document
    return event if isinstance(event, dict) else None


def _cleaned(reply: Reply) -> Reply:
    denied = dict.fromkeys(excerpt(clean(call[:4096]), 100) for call in reply.denied)
    error = reply.error and (excerpt(clean(reply.error[:16384]), 300) or "with no message")
    return reply._replace(error=error, denied=tuple(denied)[:_MOST_DENIALS])
