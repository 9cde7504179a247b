"""This reads Copilot CLI's `--output-format json`, which reports no cost, and at most the output tokens."""

from payloadlint.agents.reply import CUT_SHORT, Event, Reply, at, count, describe_call, members, of_type, text_at


def read(events: list[Event]) -> Reply | None:
    """Read the last message that has text as the reply. One that only asks for a tool has none."""
    messages, errors = of_type(events, "assistant.message"), of_type(events, "session.error")
    statuses = [event["exitCode"] for event in of_type(events, "result") if "exitCode" in event]
    has_begun = bool(of_type(events, "assistant.turn_start"))
    if not (messages or errors or statuses or has_begun):
        return None
    texts = [text for message in messages if (text := text_at(message, "data", "content"))]
    calls = [call for message in messages for call in members(at(message, "data", "toolRequests"))]
    ends = [event.get("data") for event in of_type(events, "tool.execution_complete")]
    denied_ids = {text_at(end, "toolCallId") for end in ends if at(end, "error", "code") == "denied"}
    denied = [call for call in calls if text_at(call, "toolCallId") in denied_ids]
    error = None
    if errors:
        error = text_at(errors[-1], "data", "message") or "session.error"
    elif statuses and statuses[-1]:
        error = f"exit code {statuses[-1]}"
    elif has_begun and not statuses:
        error = CUT_SHORT
    return Reply(
        texts[-1] if texts else "",
        error=error,
        tokens=count(at(message, "data", "outputTokens") for message in messages),
        denied=tuple(describe_call(text_at(call, "name"), at(call, "arguments")) for call in denied),
        acted=len(calls) > len(denied),
    )
