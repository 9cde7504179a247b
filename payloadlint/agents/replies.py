"""This finds the reply in what an agent printed. A client's JSON is known by its shape; all else is plain text."""

import json
import re
from functools import partial

from payloadlint.agents.clients import claude, codex, copilot, gemini, opencode
from payloadlint.agents.reply import Event, Reply, of_type
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.jsontext import json_objects

_STRAY_LINES = 3
_SIGN_OF_PROSE = "```|OUTCOME"
_MOST_DENIALS = 10
_TOO_LARGE = "its JSON is too large to read, so whether it succeeded is unknown"


def unwrap(stdout: str, stderr: str = "", is_whole: bool = True) -> Reply:
    """Return the reply in an agent's output. `is_whole` is False if only the end of stdout was kept."""
    if events := _events(stdout):
        for read in (claude.read, codex.read, opencode.read, copilot.read, partial(gemini.read, stderr=stderr)):
            if reply := read(events):
                return _cleaned(reply)
    if not stdout.strip() and (reply := gemini.read_failure(stderr)):
        return _cleaned(reply)
    if not is_whole and not events and re.search(r"\}\s*\]?\s*\Z", stdout[-200:]):
        return Reply("", _TOO_LARGE)
    return Reply(stdout)


def _events(stdout: str) -> list[Event]:
    """Return the JSON events, past any stray lines of a wrapper. Prose that only quotes some JSON has no events."""
    start = re.match(rf"(?:.*\n){{0,{_STRAY_LINES}}}?(?=[{{\[])", stdout)
    if start and (whole := json_objects(stdout[start.end() :])) and not re.search(_SIGN_OF_PROSE, start[0]):
        return whole
    lines = [(line, _event(line)) for line in stdout.split("\n") if line.strip()]
    events = [event for _, event in lines if event]
    others = [line for line, event in lines if not event]
    if not any(re.search(_SIGN_OF_PROSE, line) for line in others):
        return events if len(others) <= max(len(events), _STRAY_LINES) else of_type(events, "result")
    last = lines[-1][1]
    return [last] if last and claude.read([last]) else []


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
    return reply._replace(error=error, denied=tuple(denied)[:_MOST_DENIALS], is_from_client=True)
