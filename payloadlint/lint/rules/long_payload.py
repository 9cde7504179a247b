"""A long payload that reads nothing first is mostly remembered state."""

from collections.abc import Iterator

from payloadlint.lint.problems import Problem
from payloadlint.lint.reading import Reading


def check(reading: Reading) -> Iterator[Problem]:
    payload = reading.payload
    length = payload.source.text[payload.body_start :].strip().count("\n") + 1
    if length > payload.settings.max_lines and reading.opening.fault:
        yield Problem(
            "error",
            reading.first_words(reading.opening.rows.start),
            f"the body has {length} lines, over the limit of {payload.settings.max_lines}, "
            "and does not open with a live query",
            "put a live query in the first step, then delete the lines that its output replaces",
        )
