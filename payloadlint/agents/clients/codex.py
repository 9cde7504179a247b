"""`codex exec --json`. It reports no cost."""

from payloadlint.agents.reply import CUT_SHORT, Event, Reply, at, count, of_type, text_at


def read(events: list[Event]) -> Reply | None:
    is_ours = any(text_at(event, "type").startswith(("thread.", "turn.", "item.")) for event in events)
    if not is_ours and not all(event.keys() == {"type", "message"} and event["type"] == "error" for event in events):
        return None
    items = [event["item"] for event in of_type(events, "item.completed") if isinstance(event.get("item"), dict)]
    messages = of_type(items, "agent_message")
    turns = of_type(events, "turn.completed")
    errors = [
        text_at(event, "error", "message") or text_at(event, "message") or event["type"]
        for event in of_type(events, "turn.failed", "error")
    ]
    # It reports a dropped stream as an error, and then goes on.
    errors = [error for error in errors if not (turns and error.startswith("Reconnecting"))]
    return Reply(
        text_at(messages[-1], "text") if messages else "",
        error=errors[-1] if errors else None if turns else CUT_SHORT,
        tokens=count(at(turn, "usage", name) for turn in turns for name in ("input_tokens", "output_tokens")),
        denied=tuple(f"shell({text_at(item, 'command')})" for item in items if item.get("status") == "declined"),
    )
