"""Reads an ordinary crontab, and SLICC's, whose lines hold a schedule, a name, an optional target and a message."""

import os
import re
from collections.abc import Iterator

from payloadlint.hosts.drivers import Surroundings, may_call_an_agent, sent_by
from payloadlint.hosts.embedded import LITERAL, Prompt, PromptFile, units
from payloadlint.hosts.paths import folders_around
from payloadlint.shell.limits import require_small
from payloadlint.shell.syntax import parse_script
from payloadlint.text.source import Source, Span

# A system crontab names a user first. Where its path does not show it to be one, the next word may.
_USER = re.compile(r"[a-z][\w-]*[ \t]+(?=(?:cd|cat|echo|printf|sed|envsubst) )")
_ANY_USER = re.compile(r"[a-z_][\w-]*[ \t]+")
_SYSTEM = r"(?:^|/)(?:cron\.d/[^/]+|etc/crontab)$"
_COMMAND = units(r"(\\%|\S)")
_STDIN = units(r"(\\%|[^\s%])")
_SLICC_FIELDS = re.compile(r"(\S+)[ \t]*(?:(?:cone|scoop:\S+)(?:[ \t]+|$))?")
_MONTH_OR_DAY = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)[a-z]*+"
_TIME_FIELD = rf"(?:[\d*/,~?#LW-]|{_MONTH_OR_DAY})++"
# cronie keeps the job of a line that begins with `-` out of the system log.
_SCHEDULE = re.compile(rf"[ \t]*+-?(?:@\w++|[\d*~][\d*/,~-]*+(?:[ \t]++{_TIME_FIELD}){{4}})[ \t]++(?=\S)")


def read_crontab(source: Source) -> Iterator[Prompt | PromptFile]:
    variables = {
        found[1]: Prompt(source, found[3], Span(*found.span(3)), LITERAL, "")
        for found in re.finditer(r"""(?m)^(\w++) ?= ?(["']?)(.*?)\2$""", source.text)
    }
    around = Surroundings((*folders_around(source.path), os.path.expanduser("~")), variables)
    for when, job in _cron_jobs(source):
        if user := (_ANY_USER if re.search(_SYSTEM, source.path) else _USER).match(source.text, *job):
            job = job._replace(start=user.end())
        # cron ends the command at the first bare %, even inside quotes, and sends the rest to standard input.
        command, *stdin = re.split(r"(?<!\\)%", source.text[job.start : job.end])
        end = job.start + len(command)
        code = Prompt(source, command.replace("\\%", "%"), Span(job.start, end), _COMMAND, "")
        if may_call_an_agent(command):
            require_small(command, source, job.start)
            if stdin and parse_script(command).error:
                raise source.error(end, "cron ends the command at this %; write \\% instead")
        piped = Prompt(source, "\n".join(stdin).replace("\\%", "%"), Span(end + 1, job.end), _STDIN, "")
        yield from sent_by(code, around._replace(stdin=piped if stdin else None, when=when))


def read_slicc(source: Source) -> Iterator[Prompt]:
    for when, job in _cron_jobs(source):
        if fields := _SLICC_FIELDS.match(source.text, *job):
            message = Span(fields.end(), job.end)
            prompt = Prompt(source, source.text[message.start : message.end], message, LITERAL, fields[1])
            yield prompt.scheduled(when, "SLICC")


def _cron_jobs(source: Source) -> Iterator[tuple[str, Span]]:
    """Yield the schedule of each recurring line, and the span of what follows it."""
    for start, line in zip(source.starts, source.lines, strict=True):
        if re.match(r"\s*+(?:$|#|[A-Za-z_]\w*+\s*+=|-?@reboot)", line):
            continue
        schedule = _SCHEDULE.match(line)
        if schedule is None:
            raise source.syntax_error(start, "invalid crontab line: expected five time fields or @hourly, then the job")
        yield " ".join(schedule[0].split()).lstrip("-"), Span(start + schedule.end(), start + len(line.rstrip()))
