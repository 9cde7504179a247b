"""A long payload that reads nothing first is mostly remembered state."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    length = payload.source.text[payload.body_start :].strip().count("\n") + 1
    read = "live query" if payload.host.forms else "read of current state"
    if length > payload.settings.max_lines and analysis.opening.fault:
        yield Problem(
            analysis.opening.severity,
            analysis.first_words(analysis.opening.rows.start),
            f"the body has {length} lines, over the limit of {payload.settings.max_lines}, "
            f"and does not open with a {read}",
            f"put a {read} in the first step, then delete the lines that its output replaces",
        )
