"""Saying briefly what has changed since the last complete tick."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from payloadlint.loop.change.digests import unsealed
from payloadlint.loop.change.snapshots import TEXT
from payloadlint.store.schema import Fields, Memory, StuckItem
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.jsontext import as_text
from payloadlint.text.times import MINUTE, format_duration

_MOST_LINES = 20
_MOST_ITEM_LINES = 50
_MOST_KEYS = 1000
_MOST_STUCK_LINES = 10
_MOST_STUCK_KEYS = 50
_LINE_WIDTH = 200
_VALUE_WIDTH = 60
_ABSENT = "(absent)"
_ONLY_MASKED = "(only a masked value changed)"


def differences(before: Memory, after: Memory, news: Iterable[str]) -> str | None:
    """Describe what has changed, or return None if there is nothing to compare with."""
    if before.snapshot is None or after.snapshot is None:
        return None
    lines = ["the payload's own text changed"] if before.snapshot.get(TEXT) != after.snapshot[TEXT] else []
    for name in dict.fromkeys([*after.snapshot, *before.snapshot]):
        old, new = before.snapshot.get(name), after.snapshot.get(name)
        if name != TEXT and (old or "") != (new or "") and (new is not None or not lines):
            became_items = name in after.shown_items and name not in before.shown_items
            if not became_items:
                lines += [f"{name}:", *_changed_lines(old or "", new or "")]
    lines = _at_most(_MOST_LINES, lines) + [f"{name}: new output, shown above" for name in news]
    return "\n".join(filter(None, [clean("\n".join(lines)), item_differences(before, after)]))


def item_differences(before: Memory, after: Memory) -> str:
    lines = []
    for name, items in after.shown_items.items():
        if changed := _changed_items(before.shown_items.get(name, {}), items):
            lines += [f"{name}:", *changed]
    return clean("\n".join(lines))


def describe_stuck(items: Sequence[StuckItem], steady_now: float) -> str:
    """Write a line for the items of one query that stopped at one time, the longest stuck first."""
    lines = []
    is_one_query = len({item.query for item in items}) == 1
    for (query, since), group in groupby(items, lambda item: (item.query, item.since)):
        keys, age = listed((item.key for item in group), _MOST_STUCK_KEYS), rounded_age(steady_now - since)
        lines.append(f"{keys}: unchanged for {age}" + ("" if is_one_query else f" (in {excerpt(query, 40)})"))
    return "\n".join(_at_most(_MOST_STUCK_LINES, lines))


def rounded_age(seconds: float) -> str:
    """Write an age to the minute, so that a dry run and the tick after it give the same prompt."""
    return format_duration(round(seconds / MINUTE) * MINUTE) if seconds >= MINUTE else "<1m"


def shown_key(key: str) -> str:
    return excerpt(clean(unsealed(key)), _LINE_WIDTH)


def listed(keys: Iterable[str], most: int = _MOST_KEYS) -> str:
    shown = list(keys)
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(map(shown_key, shown[:most])) + more


def _changed_items(before: Mapping[str, Fields], after: Mapping[str, Fields]) -> list[str]:
    new, gone = [key for key in after if key not in before], [key for key in before if key not in after]
    lines = [f"{word}: {listed(keys)}" for word, keys in (("new", new), ("gone", gone)) if keys]
    changed = [key for key, fields in after.items() if before.get(key, fields) != fields]
    for done, key in enumerate(changed):
        if len(lines) >= _MOST_ITEM_LINES:
            return [*lines, f"also changed: {listed(changed[done:])}"]
        fields, earlier = after[key], before[key]
        for name in dict.fromkeys([*fields, *earlier]):
            old, now = earlier.get(name, _ABSENT), fields.get(name, _ABSENT)
            if old != now:
                lines.append(f"{shown_key(key)} {shown_key(name)}: {_changed_value(old, now)}")
    return lines


def _changed_value(before: object, after: object) -> str:
    old, new = (unsealed(as_text(value)).replace("\n", "\\n") or '""' for value in (before, after))
    if old == new:
        return _ONLY_MASKED if type(before) is type(after) else f"{before!r} → {after!r}"
    return f"{_differing_part(old, new, _VALUE_WIDTH)} → {_differing_part(new, old, _VALUE_WIDTH)}"


def _changed_lines(before: str, after: str) -> list[str]:
    """Lines are only counted, since a real diff can take quadratic time on output that we do not control."""
    if unsealed(before) == unsealed(after):
        return [_ONLY_MASKED]
    old, new = Counter(unsealed(before).splitlines()), Counter(unsealed(after).splitlines())
    removed, added = list((old - new).elements()), list((new - old).elements())
    room = max(_MOST_LINES // 2, _MOST_LINES - min(len(removed), len(added))) - 2
    lines = []
    for sign, word, own, other in (("-", "removed", removed, added), ("+", "added", added, removed)):
        for line in own[:room]:
            closest = max(other[:room], key=lambda candidate: sum(_shared_ends(line, candidate)), default="")
            lines.append(f"{sign} {_differing_part(line, closest, _LINE_WIDTH)}")
        if len(own) > room:
            lines.append(f"… and {len(own) - room} more {word}")
    return lines or ["(only the order or spacing changed)"]


def _shared_ends(one: str, other: str) -> tuple[int, int]:
    start = _shared_start(one, other)
    return start, _shared_start(one[start:][::-1], other[start:][::-1])


def _shared_start(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 - characters are what is meant


def _differing_part(text: str, other: str, width: int) -> str:
    """A long text is cut down to where it first and last differs from the other, with a little around that."""
    if len(text) <= width:
        return text
    same_start, same_end = _shared_ends(text, other)
    start, end = max(0, same_start - width // 4), min(len(text), len(text) - same_end + width // 4)
    part = text[start:end]
    if len(part) > width:
        part = f"{part[: width // 2]}…{part[-width // 2 :]}"
    return ("…" if start else "") + part + ("…" if end < len(text) else "")


def _at_most(count: int, lines: list[str]) -> list[str]:
    return lines if len(lines) <= count else [*lines[:count], f"… and {len(lines) - count} more lines"]
