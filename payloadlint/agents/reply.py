"""A reader gives a `Reply`. The helpers here read JSON without trusting its shape, which drifts between versions."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

Event = dict[str, Any]
CUT_SHORT = "its output ended before its result"
_SUBJECT_KEYS = ("command", "file_path", "filePath", "path", "url", "skill")


class Reply(NamedTuple):
    """This is all that an agent's output says about its call."""

    text: str
    error: str | None = None  # the client reported a failure, whatever its exit status
    tokens: int | None = None
    cost_usd: float | None = None
    denied: tuple[str, ...] = ()  # tool calls, as `Tool(what)`
    acted: bool | None = None  # whether any tool call was allowed; None if the output does not show that
    is_from_client: bool = False  # a known client printed it


def describe_call(tool: str, arguments: object) -> str:
    """Name a tool call as `Tool(what)`, where `what` is its command, file or address."""
    subjects = [text for key in _SUBJECT_KEYS if (text := text_at(arguments, key))]
    tool = tool or "a tool"
    return f"{tool}({subjects[0]})" if subjects else tool


def at(value: object, *keys: str) -> Any:
    """Follow the keys through nested objects, and return None where one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *keys: str) -> str:
    """Return the string that the keys lead to, or an empty one."""
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def members(value: object) -> list[Any]:
    """Return the items of a list or the values of an object. Anything else has none."""
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def of_type(events: Iterable[Event], *types: str) -> list[Event]:
    """Return the events whose `type` is one of these."""
    return [event for event in events if event.get("type") in types]


def total(values: Iterable[object]) -> float | None:
    """Add up the values that are plausible amounts. Return None if there are none."""
    amounts = [one for one in values if isinstance(one, int | float) and not isinstance(one, bool) and 0 <= one < 1e15]
    return math.fsum(amounts) if amounts else None


def count(values: Iterable[object]) -> int | None:
    """Add up the values as `total` does, and round the sum."""
    amount = total(values)
    return None if amount is None else round(amount)
