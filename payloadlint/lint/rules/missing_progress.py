"""A monitor with no `progress` command can never reset its counters."""

from collections.abc import Iterator

from payloadlint.config.settings import NEVER
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.payload.model import MONITOR_FIELDS
from payloadlint.reads.subjects import progress_of
from payloadlint.shell.calls import calls_in
from payloadlint.shell.meaning import is_live


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    if payload.kind != "monitor" or payload.host.is_foreign or payload.settings.park_threshold == NEVER:
        return
    if payload.progress is None:
        example = f", such as `progress: {command}`" if (command := progress_of(payload)) else ""
        yield Problem(
            "warning",
            next((field.label for field in payload.frame if field.name in MONITOR_FIELDS), analysis.first_words()),
            "this monitor has no `progress` command, so it parks however much gets done",
            "if it is healthy when nothing happens, write `park-threshold: never` in the frame; otherwise, under "
            "`payloadlint:` in the front matter, set `progress` to a command that prints an id for each finished "
            f"piece of work{example}",
        )
    elif _reads_only_the_clock(payload.progress.command):
        yield Problem(
            "warning",
            payload.progress.span,
            "`progress` only reads the clock, so time passing counts as progress and the loop never parks",
            "print an id for each finished piece of work, such as the numbers of merged PRs",
        )


def _reads_only_the_clock(command: str) -> bool:
    return any(call.program == "date" for call in calls_in(command)) and not is_live(command)
