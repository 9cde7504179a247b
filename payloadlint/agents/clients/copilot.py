"""Copilot CLI's `--output-format json`. It reports output tokens only, and no dollars."""

from payloadlint.agents.reply import Event, Reply, at, count, of_type, text_at


def read(events: list[Event]) -> Reply | None:
    messages, errors = of_type(events, "assistant.message"), of_type(events, "session.error")
    statuses = [event["exitCode"] for event in of_type(events, "result") if "exitCode" in event]
    if not (messages or errors or statuses):
        return None
    # A message that only asks for a tool has no text.
    texts = [text for message in messages if (text := text_at(message, "data", "content"))]
    error = f"exit code {statuses[-1]}" if statuses and statuses[-1] else None
    return Reply(
        texts[-1] if texts else "",
        error=(text_at(errors[-1], "data", "message") or "session.error") if errors else error,
        tokens=count(at(message, "data", "outputTokens") for message in messages),
    )
