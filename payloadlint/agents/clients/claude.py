"""Claude Code's `--output-format json` and `stream-json`. Cursor and Amp print the same shape."""

from payloadlint.agents.reply import CUT_SHORT, Event, Reply, at, count, members, of_type, text_at, total

_BY_MODEL = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_IN_ALL = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def read(events: list[Event]) -> Reply | None:
    results = [event for event in of_type(events, "result") if event.keys() & {"result", "subtype", "is_error"}]
    if not results and "type" not in events[-1] and events[-1].keys() & {"result", "subtype"}:
        results = events[-1:]
    if not results:
        has_begun = any(event.get("subtype") == "init" for event in of_type(events, "system"))
        return Reply("", CUT_SHORT) if has_begun else None
    result = results[-1]  # other events can follow it
    text = text_at(result, "result")
    failed = result.get("is_error") is True or text_at(result, "subtype").startswith("error")
    said = text or "; ".join(map(str, members(result.get("errors")))) or text_at(result, "error")
    # `usage` leaves out subagents.
    tokens = count(at(model, name) for model in members(result.get("modelUsage")) for name in _BY_MODEL)
    return Reply(
        text,
        error=(said or text_at(result, "subtype") or "is_error") if failed else None,
        tokens=count(at(result, "usage", name) for name in _IN_ALL) if tokens is None else tokens,
        cost_usd=total([result.get("total_cost_usd")]),
        denied=tuple(map(_call, members(result.get("permission_denials")))),
    )


def _call(denial: object) -> str:
    tool = text_at(denial, "tool_name") or "a tool"
    what = next(filter(None, (text_at(denial, "tool_input", key) for key in ("command", "file_path", "url"))), "")
    return f"{tool}({what})" if what else tool
