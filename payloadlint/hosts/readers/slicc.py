"""SLICC's crontab: schedule, name, optional target, message."""

import re
from collections.abc import Iterator

from payloadlint.hosts.cronlines import cron_jobs
from payloadlint.hosts.prompt import LITERAL, Prompt
from payloadlint.text.source import Source, Span

_FIELDS = re.compile(r"(\S+)[ \t]*(?:(?:cone|scoop:\S+)(?:[ \t]+|$))?")


def read(source: Source) -> Iterator[Prompt]:
    for job in cron_jobs(source):
        if fields := _FIELDS.match(source.text, *job):
            message = Span(fields.end(), job.end)
            yield Prompt(source, source.text[message.start : message.end], message, LITERAL, fields[1])
