"""What a rule reports, and what a user is shown."""

from typing import Literal, NamedTuple

from payloadlint.text.cleaning import excerpt
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit

Severity = Literal["error", "warning"]


class Fix(NamedTuple):
    """The edits that mend a problem. An unsafe fix changes what runs, so it needs `--unsafe-fixes`."""

    edits: tuple[Edit, ...]
    safe: bool = True


class Problem(NamedTuple):
    """What a rule found, placed by offsets into the payload's text."""

    severity: Severity
    span: Span
    message: str
    help: str
    fix: Fix | None = None
    in_report: bool = False  # a line of a status report, which fails `check` even if it is only a warning by itself


class Finding(NamedTuple):
    """A problem as a user is shown it. Lines and columns count from 1, in code points, and the end is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    rule: str
    severity: str
    message: str
    help: str
    fixable: bool
    job: str | None = None
    in_report: bool = False
    unchanged_since: str | None = None  # the day, in UTC, of the commit that last changed a claim's line
    unchanged_commits: int | None = None  # how many commits have followed that one


def quoted(text: str) -> str:
    return f'"{excerpt(text)}"'
