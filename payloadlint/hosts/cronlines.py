"""The lines of a crontab."""

import re
from collections.abc import Iterator

from payloadlint.text.source import Source, Span

_NAME = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)[a-z]*+"
_FIELD = rf"(?:[\d*/,~?#LW-]|{_NAME})++"
# cronie keeps the job of a line that begins with `-` out of the system log.
_SCHEDULE = re.compile(rf"[ \t]*+-?(?:@\w++|[\d*~][\d*/,~-]*+(?:[ \t]++{_FIELD}){{4}})[ \t]++(?=\S)")


def cron_jobs(source: Source) -> Iterator[Span]:
    """What follows the schedule on each recurring line."""
    for start, line in zip(source.starts, source.lines, strict=True):
        if re.match(r"\s*+(?:$|#|[A-Za-z_]\w*+\s*+=|-?@reboot)", line):
            continue
        schedule = _SCHEDULE.match(line)
        if schedule is None:
            raise source.error(start, "invalid crontab line: expected five time fields or @hourly, then the job")
        yield Span(start + schedule.end(), start + len(line.rstrip()))
