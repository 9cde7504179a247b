"""Durations and timestamps, as users write and read them."""

import re
from datetime import UTC, datetime

MINUTE = 60
HOUR = 3600
DAY = 86400
_UNITS = {"ms": 0.001, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY}
_PART = r"(\d{1,9}(?:\.\d{1,9})?)(ms|s|m|h|d)"


def parse_duration(text: str) -> float:
    """Return the seconds in a duration such as `90s`, `1h30m` or a bare number."""
    compact = text.strip().lower()
    if compact.replace(".", "", 1).isdecimal():
        compact += "s"
    if not re.fullmatch(f"(?:{_PART}){{1,5}}", compact):
        raise ValueError(f"`{text[:40]}` is not a duration; write one such as 30s, 15m, 1h30m or 2d")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, compact))


def format_duration(seconds: float) -> str:
    """Format a duration in its two largest units, such as `1h30m`."""
    if seconds < MINUTE:
        return f"{round(seconds, 2):g}s"
    days, rest = divmod(round(seconds), DAY)
    hours, rest = divmod(rest, HOUR)
    parts = [(days, "d"), (hours, "h"), (rest // MINUTE, "m"), (rest % MINUTE, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return "".join(f"{amount}{unit}" for amount, unit in parts[first : first + 2] if amount)


def local_time(epoch: float | None) -> str:
    """Format a time as ISO 8601 with the local offset, or as `never` if there is none."""
    if epoch is None:
        return "never"
    return datetime.fromtimestamp(epoch, UTC).astimezone().isoformat(timespec="seconds")


def utc_time(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).isoformat(timespec="seconds")


def end_of_time_named(text: str, now: float) -> float:
    """Return the end of the day, minute or second that a text names. A bare time of day means its last occurrence."""
    parts = re.fullmatch(r"(\d{4}-\d\d-\d\d)?[T ]?(?:(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-][\d:]+)?)?", text.strip())
    fault = ValueError(f"`{text[:40]}` is not a time; write one such as 03:10 or 2026-05-04T03:10")
    if parts is None or not (parts[1] or parts[2]):
        raise fault
    day, hour, minute, second, offset = parts.groups("")
    days = [day] if day else [local_time(now + shift * DAY)[:10] for shift in (1, 0, -1, -2)]
    try:
        moments = [datetime.fromisoformat(f"{one}T{hour:0>2}:{minute:0>2}{second}{offset}").timestamp() for one in days]
    except (ValueError, OverflowError):
        raise fault from None
    start = moments[0] if day else max(moment for moment in moments if moment <= now)
    return start + (1 if second else MINUTE if hour else DAY)
