"""`opencode run --format json`. It has no closing result, and exits 0 after an error."""

from payloadlint.agents.reply import Event, Reply, at, count, of_type, text_at, total

_TOKENS = (("input",), ("output",), ("reasoning",), ("cache", "read"), ("cache", "write"))


def read(events: list[Event]) -> Reply | None:
    if not any("sessionID" in event for event in of_type(events, "text", "step_start", "step_finish", "error")):
        return None
    steps = [event.get("part") for event in of_type(events, "step_finish")]
    errors = [
        text_at(event, "error", "data", "message") or text_at(event, "error", "name") or "error"
        for event in of_type(events, "error")
    ]
    return Reply(
        "\n".join(text_at(event, "part", "text") for event in of_type(events, "text")),
        error=errors[-1] if errors else None,
        tokens=count(at(step, "tokens", *keys) for step in steps for keys in _TOKENS),
        cost_usd=total(at(step, "cost") for step in steps),
    )
