"""This reads `opencode run --format json`, which has no closing result and may exit 0 after an error."""

from payloadlint.agents.reply import Event, Reply, at, count, describe_call, of_type, text_at, total

_TOKENS = (("input",), ("output",), ("reasoning",), ("cache", "read"), ("cache", "write"))
# A tool that is denied outright is not offered, so a call to it finds it unavailable.
_DENIALS = ("The user has specified a rule", "The user rejected permission", "Model tried to call unavailable tool")
_UNFINISHED = {
    "length": "its reply was cut at the model's token limit",
    "content-filter": "the model refused to answer",
    "tool-calls": "it stopped at a tool call, before it gave its answer",
}


def read(events: list[Event]) -> Reply | None:
    """Read all its text as the reply. The last step says whether that reply is whole."""
    progress = of_type(events, "text", "step_start", "step_finish", "error")
    if not any("sessionID" in event for event in progress):
        return None
    steps = [event.get("part") for event in of_type(events, "step_finish")]
    calls = [event.get("part") for event in of_type(events, "tool_use")]
    denied = [call for call in calls if text_at(call, "state", "error").startswith(_DENIALS)]
    errors = [
        text_at(event, "error", "data", "message") or text_at(event, "error", "name") or "error"
        for event in of_type(events, "error")
    ]
    return Reply(
        "\n".join(text_at(event, "part", "text") for event in of_type(events, "text")),
        error=errors[-1] if errors else _UNFINISHED.get(text_at(progress[-1], "part", "reason")),
        tokens=count(at(step, "tokens", *keys) for step in steps for keys in _TOKENS),
        cost_usd=total(at(step, "cost") for step in steps),
        denied=tuple(describe_call(text_at(call, "tool"), at(call, "state", "input")) for call in denied),
        acted=len(calls) > len(denied),
    )
