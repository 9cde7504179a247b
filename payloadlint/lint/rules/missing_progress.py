"""A monitor with no `progress` command can never reset its counters."""

from collections.abc import Iterator

from payloadlint.lint.problems import Problem
from payloadlint.lint.reading import Reading
from payloadlint.payload.model import MONITOR_FIELDS


def check(reading: Reading) -> Iterator[Problem]:
    payload = reading.payload
    if payload.kind == "monitor" and payload.progress is None and payload.host.name == "payloadlint":
        yield Problem(
            "warning",
            next((field.label for field in payload.frame if field.name in MONITOR_FIELDS), reading.first_words()),
            "this monitor has no `progress` command, so it parks however much gets done",
            "under `payloadlint:` in the front matter, add a command that prints an id for each finished piece of "
            "work: `progress: gh pr list --state merged --limit 100 --json number --jq '.[].number'`",
        )
