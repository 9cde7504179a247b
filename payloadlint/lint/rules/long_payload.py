"""A long payload that reads nothing first is mostly remembered state."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem

_OTHER_RULE = "live-query-first"


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    settings = payload.settings
    other_rule_runs = _OTHER_RULE in (settings.select or [_OTHER_RULE]) and _OTHER_RULE not in settings.ignore
    if payload.host.is_foreign and other_rule_runs:
        return  # one edit mends both, so one finding is enough
    length = payload.source.text[payload.body_start :].strip().count("\n") + 1
    read = "live query" if payload.host.forms else "read of current state"
    if length > settings.max_lines and analysis.opening.fault:
        yield Problem(
            analysis.opening.severity,
            analysis.first_words(analysis.opening.rows.start),
            f"the body has {length} lines, over the limit of {settings.max_lines}, and does not open with a {read}",
            f"put a {read} in the first step, then delete the lines that its output replaces",
        )
