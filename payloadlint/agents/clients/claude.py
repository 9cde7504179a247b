"""This reads Claude Code's `--output-format json` and `stream-json`. Cursor and Amp print the same shape."""

from payloadlint.agents.reply import (
    CUT_SHORT,
    Event,
    Reply,
    at,
    count,
    describe_call,
    members,
    of_type,
    text_at,
    total,
)

# A background task or a wakeup adds a turn, and only `stream-json` names the denied calls of the earlier turns.
ONE_TURN = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_DISABLE_CRON": "1"}
_BY_MODEL = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_IN_ALL = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def read(events: list[Event]) -> Reply | None:
    """Read the result of every turn. Cost and tokens are running totals, so they come from the last."""
    results = [event for event in of_type(events, "result") if event.keys() & {"result", "subtype", "is_error"}]
    if not results and "type" not in events[-1] and events[-1].keys() & {"result", "subtype"}:
        results = events[-1:]
    if not results:
        has_begun = any(event.get("subtype") == "init" for event in of_type(events, "system"))
        return Reply("", CUT_SHORT) if has_begun else None
    last = results[-1]
    texts = [*members(results[0].get("earlier_results")), *(result.get("result") for result in results)]
    errors = [error for result in results if (error := _error(result))]
    denials = [denial for result in results for denial in members(result.get("permission_denials"))]
    # `usage` leaves out subagents.
    tokens = count(at(model, name) for model in members(last.get("modelUsage")) for name in _BY_MODEL)
    return Reply(
        "\n\n".join(text for text in texts if text and isinstance(text, str)),
        error=errors[-1] if errors else None,
        tokens=count(at(last, "usage", name) for name in _IN_ALL) if tokens is None else tokens,
        cost_usd=total([last.get("total_cost_usd")]),
        denied=tuple(describe_call(text_at(denial, "tool_name"), at(denial, "tool_input")) for denial in denials),
        acted=_acted(results),
    )


def _error(result: Event) -> str | None:
    if result.get("is_error") is True or text_at(result, "subtype").startswith("error"):
        said = text_at(result, "result") or "; ".join(map(str, members(result.get("errors"))))
        return said or text_at(result, "error") or text_at(result, "subtype") or "is_error"
    if (command := text_at(result, "local_command")) and not result.get("modelUsage"):
        return f"the prompt was taken for the client's own command /{command}, and never reached the model"
    return None


def _acted(results: list[Event]) -> bool | None:
    allowed = count(number for result in results for number in members(at(result, "tool_calls", "not_refused")))
    if allowed:
        return True
    hides_earlier_turns = results[0].get("result_index")
    return None if allowed is None or hides_earlier_turns else False
