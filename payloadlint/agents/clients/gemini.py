"""Gemini CLI's `--output-format json` and `stream-json`. It reports no cost."""

from payloadlint.agents.reply import CUT_SHORT, Event, Reply, at, count, members, of_type, text_at


def read(events: list[Event]) -> Reply | None:
    last = events[-1]
    has_answer = isinstance(last.get("response"), str) or text_at(last, "error", "message")
    if (
        "type" not in last
        and has_answer
        and (last.keys() & {"session_id", "stats"} or last.keys() <= {"response", "error"})
    ):
        tokens = count(at(model, "tokens", "total") for model in members(at(last, "stats", "models")))
        return Reply(text_at(last, "response"), _error(last) if last.get("error") else None, tokens)
    results = [event for event in of_type(events, "result") if "status" in event]
    if not results:
        return Reply("", CUT_SHORT) if any("role" in event for event in of_type(events, "message")) else None
    pieces = []
    for event in events:
        if event.get("type") == "message" and event.get("role") == "assistant":
            pieces.append(text_at(event, "content") + ("" if event.get("delta") else "\n"))
        elif event.get("type") == "tool_use":  # what is said after it is a new paragraph
            pieces.append("\n")
    result = results[-1]
    error = _error(result) if result["status"] != "success" else None
    return Reply("".join(pieces).strip("\n"), error, count([at(result, "stats", "total_tokens")]))


def _error(holder: Event) -> str:
    return text_at(holder, "error", "message") or text_at(holder, "error") or "error"
