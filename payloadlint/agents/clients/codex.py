"""This reads `codex exec --json`, which reports no cost."""

from payloadlint.agents.reply import CUT_SHORT, Event, Reply, at, count, describe_call, of_type, text_at

_NOT_CALLS = ("agent_message", "reasoning", "todo_list", "error")


def read(events: list[Event]) -> Reply | None:
    """Read the last message as the reply. A command that its sandbox stops may leave no event at all."""
    is_ours = any(text_at(event, "type").startswith(("thread.", "turn.", "item.")) for event in events)
    if not is_ours and not all(event.keys() == {"type", "message"} and event["type"] == "error" for event in events):
        return None
    items = [event["item"] for event in of_type(events, "item.completed") if isinstance(event.get("item"), dict)]
    messages = of_type(items, "agent_message")
    calls = [item for item in items if item.get("type") not in _NOT_CALLS]
    denied = tuple(describe_call("shell", call) for call in calls if _was_denied(call))
    turns = of_type(events, "turn.completed")
    errors = [
        text_at(event, "error", "message") or text_at(event, "message") or event["type"]
        for event in of_type(events, "turn.failed", "error")
    ]
    if turns:
        # It reports a dropped stream as an error, and then goes on.
        errors = [error for error in errors if not error.startswith("Reconnecting")]
    elif not errors:
        errors = [CUT_SHORT]
    return Reply(
        text_at(messages[-1], "text") if messages else "",
        error=errors[-1] if errors else None,
        tokens=count(at(turn, "usage", name) for turn in turns for name in ("input_tokens", "output_tokens")),
        denied=denied,
        acted=len(calls) > len(denied) if calls else None,
    )


def _was_denied(call: Event) -> bool:
    """A command whose approval is refused counts as failed, but it has neither an exit code nor output."""
    never_ran = call.get("exit_code", 0) is None and not call.get("aggregated_output")
    return call.get("status") == "declined" or (call.get("status") == "failed" and never_ran)
