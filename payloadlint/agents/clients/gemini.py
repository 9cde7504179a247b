"""This reads Gemini CLI's `--output-format stream-json` and `json`, which report no cost."""

import re

from payloadlint.agents.reply import CUT_SHORT, Event, Reply, at, count, describe_call, members, of_type, text_at
from payloadlint.text.jsontext import json_objects

# A tool that is not granted at all is not registered.
_DENIALS = ("policy_violation", "tool_not_registered")
_DENIAL_LINE = r'(?m)^Error executing tool (\S+): (?:Tool execution denied by policy|Tool "\1" not found)'


def read(events: list[Event], stderr: str = "") -> Reply | None:
    """Read either format. With `json`, only stderr tells a denied call from one that failed."""
    return _read_document(events[-1], stderr) or _read_stream(events)


def read_failure(stderr: str) -> Reply | None:
    """Read the document that `json` prints when the call fails. It ends stderr, below a stack trace."""
    _, opening, rest = f"\n{stderr}".rpartition("\n{\n")
    documents = json_objects(opening + rest) if opening else []
    if documents and documents[-1].keys() >= {"session_id", "error"}:
        return _read_document(documents[-1], stderr)
    return None


def _read_document(document: Event, stderr: str) -> Reply | None:
    has_answer = isinstance(document.get("response"), str) or text_at(document, "error", "message")
    has_our_keys = document.keys() & {"session_id", "stats"} or document.keys() <= {"response", "error"}
    if "type" in document or not (has_answer and has_our_keys):
        return None
    denied = tuple(re.findall(_DENIAL_LINE, stderr))
    calls = count([at(document, "stats", "tools", "totalCalls")])
    return Reply(
        text_at(document, "response"),
        error=_error(document) if document.get("error") else None,
        tokens=count(at(model, "tokens", "total") for model in members(at(document, "stats", "models"))),
        denied=denied,
        acted=None if calls is None else calls > len(denied),
    )


def _read_stream(events: list[Event]) -> Reply | None:
    results = [event for event in of_type(events, "result") if "status" in event]
    if not results:
        return Reply("", CUT_SHORT) if any("role" in event for event in of_type(events, "message")) else None
    pieces = []
    for event in events:
        if event.get("type") == "message" and event.get("role") == "assistant":
            pieces.append(text_at(event, "content") + ("" if event.get("delta") else "\n"))
        elif event.get("type") == "tool_use":  # what is said after it is a new paragraph
            pieces.append("\n")
    calls, ends = of_type(events, "tool_use"), of_type(events, "tool_result")
    denied_ids = {text_at(end, "tool_id") for end in ends if at(end, "error", "type") in _DENIALS}
    denied = [call for call in calls if text_at(call, "tool_id") in denied_ids]
    result = results[-1]
    # A result that has no error of its own comes after an event that gives the message.
    failure = result if result.get("error") else {"error": next(reversed(of_type(events, "error")), None)}
    return Reply(
        "".join(pieces).strip("\n"),
        error=_error(failure) if result["status"] != "success" else None,
        tokens=count([at(result, "stats", "total_tokens")]),
        denied=tuple(describe_call(text_at(call, "tool_name"), call.get("parameters")) for call in denied),
        acted=len(calls) > len(denied),
    )


def _error(holder: Event) -> str:
    return text_at(holder, "error", "message") or text_at(holder, "error") or "error"
