"""What a client's output comes to, and helpers for reading JSON whose shape may drift."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

Event = dict[str, Any]
CUT_SHORT = "its output ended before its result"


class Reply(NamedTuple):
    text: str
    error: str | None = None  # the client reported a failure, whatever its exit status
    tokens: int | None = None
    cost_usd: float | None = None
    denied: tuple[str, ...] = ()  # tool calls, as `Tool(what)`


def at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def members(value: object) -> list[Any]:
    """Of a list or an object."""
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def of_type(events: Iterable[Event], *types: str) -> list[Event]:
    return [event for event in events if event.get("type") in types]


def total(values: Iterable[object]) -> float | None:
    """Of those that are amounts; None if none is."""
    amounts = [one for one in values if isinstance(one, int | float) and not isinstance(one, bool) and 0 <= one < 1e15]
    return math.fsum(amounts) if amounts else None


def count(values: Iterable[object]) -> int | None:
    amount = total(values)
    return None if amount is None else round(amount)
