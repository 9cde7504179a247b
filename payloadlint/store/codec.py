"""The loop's records as JSON text."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from payloadlint.store.schema import (
    BatchItem,
    Escalation,
    ItemTrouble,
    LoggedTick,
    Loop,
    Memory,
    Notice,
    Outcome,
    PendingTick,
    RememberedOutcome,
    Result,
    Spending,
    StuckItem,
    Verification,
)

Stored = TypeVar("Stored", bound=NamedTuple)
# The fields whose stored name is not the one that the code uses.
_STORED_NAMES = {"pending": "flight", "notified": "told", "log_number": "entry", "awaited_log_number": "awaited_entry"}
_CODE_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}


class UnknownField(Exception):
    """A record from a later version."""


def encode(record: NamedTuple) -> str:
    return json.dumps(_fields(record))


def decode(shape: type[Stored], text: str) -> Stored:
    stored = json.loads(text)
    if shape is Loop and "escalation_untold" in stored:
        stored = _loop_from_format_2(stored)
    return _record(shape, stored)


def _loop_from_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 kept flags for what the owner had not been told, and only the agent's last escalation."""
    is_untold = stored.pop("escalation_untold")
    words = stored.pop("escalation", "") or stored["claim"]
    if is_untold or stored["parked"] == "agent":
        stored["escalations"] = [[stored["clock"], words.removeprefix("escalate-park").strip(), not is_untold]]
    if stored.pop("recovery_untold", False):
        stored["told"] = {**stored["told"], "failing": stored["clock"]}
    stored["can_stall"] = stored["kind"] == "monitor"
    return {name: value for name, value in stored.items() if name not in ("seen_masked", "situation", "escalated_in")}


def _fields(record: NamedTuple) -> dict[str, Any]:
    fields = {}
    for name, value in record._asdict().items():
        # There are thousands of logged ticks, and most of their fields are empty.
        if not isinstance(record, LoggedTick) or value not in (None, ()):
            fields[_STORED_NAMES.get(name, name)] = _fields(value) if isinstance(value, PendingTick) else value
    return fields


def _record(shape: type[Stored], stored: Mapping[str, Any]) -> Stored:
    readers = _READERS.get(shape, {})
    fields = {}
    for stored_name, value in stored.items():
        name = _CODE_NAMES.get(stored_name, stored_name)
        if name not in shape._fields:
            raise UnknownField(stored_name)
        if name in readers and value is not None:
            value = readers[name](value)
        fields[name] = tuple(value) if isinstance(value, list) else value
    make: Callable[..., Stored] = shape
    return make(**fields)


def _each(make: Callable[..., object]) -> Callable[[list[Any]], object]:
    return lambda rows: [make(*row) for row in rows]


_READERS: dict[type, dict[str, Callable[[Any], object]]] = {
    Loop: {
        "pending": lambda fields: _record(PendingTick, fields),
        "outcomes": _each(RememberedOutcome),
        "escalations": _each(Escalation),
        "notices": _each(Notice),
        "set_aside": _each(BatchItem),
        "verification": lambda row: Verification(*row),
        "spending": _each(Spending),
        "stuck": _each(StuckItem),
        "stuck_untold": _each(StuckItem),
    },
    PendingTick: {"outcome": lambda row: Outcome(*row)},
    LoggedTick: {"result": Result},
    Memory: {
        "items": lambda queries: {
            name: {key: tuple(item) for key, item in items.items()} for name, items in queries.items()
        },
        "troubles": lambda troubles: {item: ItemTrouble(*row) for item, row in troubles.items()},
    },
}
