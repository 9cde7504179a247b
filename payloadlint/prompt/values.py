"""What placeholders and arguments stand for on one tick."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from payloadlint.config.settings import NEVER
from payloadlint.payload.model import FIELDS, TIME_FIELDS, Query, field_named
from payloadlint.shell.placeholders import PLACEHOLDER, placeholder_name
from payloadlint.text.times import DAY, local_time, utc_time

_ARGUMENT = (
    r"(?P<escape>\\?)\$(?:(?P<bare>[1-9]\d{0,3}(?![.,]?\d)|@|ARGUMENTS\b)"
    r"|\{(?P<braced>[1-9]\d{0,3}|@|ARGUMENTS)"
    r"(?::-(?P<default>[^{}\n]{0,500})|:(?P<first>\d{1,4})(?::(?P<count>\d{1,4}))?)?\})"
)
# An awk program shown to the agent keeps its own $1.
_AWK = r"(?P<awk>\bawk [^'\n]{0,40}(?:'.?' )?'[^'\n]{0,500}')"


class Frame(NamedTuple):
    """The frame's values, in the order of `FIELDS`."""

    now: float
    cycle: int
    last_action: float | None
    last_dispatch: float | None
    no_change: int
    no_push: int
    park_threshold: int


class Values(NamedTuple):
    frame: Frame
    variables: Mapping[str, str]
    arguments: Sequence[str]
    query_frames: Mapping[Query, Frame] = {}  # a query may ask from earlier times than the prompt's frame shows

    def for_query(self, query: Query) -> "Values":
        return self._replace(frame=self.query_frames.get(query, self.frame))

    def field(self, name: str) -> str | None:
        """Return the frame field that a placeholder names, if it names one."""
        if name == "timestamp" and name not in self.variables:
            return "last-action-timestamp"
        return field_named(name)

    def in_prose(self, name: str) -> str | None:
        field = self.field(name)
        if field is None:
            return self.variables.get(name)
        value = self.frame[FIELDS.index(field)]
        if field == "park-threshold" and value == NEVER:
            return "never"
        return local_time(value) if field in TIME_FIELDS else str(value)

    def moment(self, name: str) -> float | None:
        """Return the time that a placeholder stands for in a command, where `never` would be of no use."""
        field = self.field(name)
        if field is None or field not in TIME_FIELDS:
            return None
        value = self.frame[FIELDS.index(field)]
        return self.frame.now - DAY if value is None else value

    def in_command(self, name: str) -> str | None:
        # UTC, so that comparing it as text with an API's timestamps is right in every time zone.
        moment = self.moment(name)
        return self.in_prose(name) if moment is None else utc_time(moment)

    def fill_prose(self, text: str) -> str:
        """Fill the placeholders and arguments in one pass, so that a value is never itself read for placeholders."""
        if "$" not in text:
            return PLACEHOLDER.sub(self._placeholder, text)
        return re.sub(f"{PLACEHOLDER.pattern}|{_AWK}|{_ARGUMENT}", self._any, text)

    def _placeholder(self, match: re.Match[str]) -> str:
        value = self.in_prose(placeholder_name(match))
        return match[0] if value is None else value

    def _any(self, match: re.Match[str]) -> str:
        if match["awk"]:
            return PLACEHOLDER.sub(self._placeholder, match[0])
        name = match["bare"] or match["braced"]
        if not name:
            return self._placeholder(match)
        if match["escape"]:
            return match[0][1:] if self.arguments else match[0]
        chosen = self.arguments[int(name) - 1 : int(name)] if name.isdigit() else self.arguments
        if match["first"]:
            chosen = chosen[max(int(match["first"]), 1) - 1 :][: int(match["count"] or len(chosen))]
        if match["default"] is not None:
            return " ".join(chosen) or match["default"]
        # With nothing to put there, `$5` is more likely a price than an argument.
        literal = not chosen and (name.isdigit() or (name == "@" and not self.arguments))
        return match[0] if literal else " ".join(chosen)
