"""Exit codes, and the expected failures that carry them."""

from collections.abc import Iterable

FINDINGS = 1
USAGE = 2
QUERY_FAILED = 3
AGENT_FAILED = 4
NO_OUTCOME = 5
PARKED = 6
STATE_DAMAGED = 7
UNVERIFIED = 8

INTERRUPTED = "interrupted by a signal"


class PayloadlintError(Exception):
    """An expected failure: one clear message and the command's exit code."""

    exit_code = USAGE


class InputError(PayloadlintError):
    """Bad usage, unreadable input or bad settings."""


class PlacedError(InputError):
    """Bad input at a known place in a file."""

    def __init__(self, path: str, line: int, column: int, reason: str) -> None:
        super().__init__(path, line, column, reason)
        self.path, self.line, self.column, self.reason = path, line, column, reason

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.reason}"


class LintError(PayloadlintError):
    """The payload has lint errors, so nothing ran."""

    exit_code = FINDINGS


class QueryError(PayloadlintError):
    """A query failed, timed out or printed too much."""

    exit_code = QUERY_FAILED


class ParkedError(PayloadlintError):
    """The loop is parked, so there is no prompt."""

    exit_code = PARKED


class StateError(PayloadlintError):
    """The state database is damaged, newer than this program, or cannot be written."""

    exit_code = STATE_DAMAGED


class Interrupted(BaseException):
    """A signal asked us to stop."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that `name` most likely misspells."""
    from difflib import get_close_matches

    by_folded = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name[:80].lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that is not among the known ones."""
    choices = sorted(known)
    guess = nearest(name, choices)
    advice = f"did you mean `{guess}`?" if guess else f"choose from {', '.join(choices)}"
    return f"unknown {what} `{name[:80]}`; {advice}"


def needs_extra(what: str, extra: str) -> str:
    """It names a path, since the name alone would fetch whatever PyPI has under it."""
    how = f"pipx install --force '/path/to/payloadlint[{extra}]'"
    return f"{what} needs the extra payloadlint[{extra}]; install it from where you got payloadlint, as in: {how}"
