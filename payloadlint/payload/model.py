"""A parsed payload. Every span is in offsets into `Payload.source.text`."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.text.source import Source, Span

BASIC_FIELDS = ("now", "cycle", "last-action-timestamp")
MONITOR_FIELDS = (
    "last-genuine-dispatch-time",
    "consecutive-no-change-ticks",
    "consecutive-no-push-ticks",
    "park-threshold",
)
FIELDS = (*BASIC_FIELDS, *MONITOR_FIELDS)
LAST_TIMES = ("last-action-timestamp", "last-genuine-dispatch-time")
TIME_FIELDS = ("now", *LAST_TIMES)
OUTCOMES = ("dispatch", "verify-and-decrement", "escalate-park")
RENDERED_FORMS = frozenset({"line", "inline", "fence"})


class Block(Enum):
    BLANK = auto()  # also front matter and comments
    TEXT = auto()
    HEADING = auto()
    TABLE = auto()
    QUOTE = auto()
    FENCE = auto()  # an ordinary one, with its markers
    QUERY = auto()
    FRAME = auto()
    MARKUP = auto()  # a rule, an underline, or a tag alone on its line


class Line:
    __slots__ = ("block", "checkbox", "content", "indent", "level", "marker", "start", "text")

    def __init__(self, start: int, text: str) -> None:
        self.start = start
        self.text = text  # with comments blanked and odd spaces made plain
        self.block = Block.TEXT if text.strip() else Block.BLANK
        self.indent = 0  # in columns
        self.marker = ""  # a bullet or a number such as `1.`
        self.checkbox = ""  # " " or "x"
        self.content = 0  # where in `text` the words begin, after all of those
        self.level = 0  # of a heading

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Options(NamedTuple):
    """What follows the `!` of a query fence."""

    name: str | None = None
    timeout: float | None = None
    ok: frozenset[int] = frozenset({0})
    retries: int = 0
    max_bytes: int | None = None
    truncate: str | None = None
    optional: bool = False
    queue: bool = False
    watch: bool = True
    key: str | None = None  # the field that its items are known by
    layout: str | None = None  # `as=`


class Query(NamedTuple):
    """A command in a payload.

    `form` is `line`, `inline` or `fence`. Skill hosts add `embedded` (inside an ordinary fence or a quote),
    `attached` (with no space before it) and `braces`; commands from the settings are `progress`, `until` and
    `alias`.
    """

    command: str
    form: str
    line: int
    span: Span  # all of it, markers included
    offsets: tuple[int, ...]  # where each line of the command starts; none if it is not in this file as written
    options: Options = Options()

    @property
    def is_shown(self) -> bool:
        """Whether the agent sees its output. Only the loop reads that of `progress` and `until`."""
        return self.form not in ("progress", "until")

    def locate(self, start: int, end: int) -> Span:
        """Where a stretch of the command stands in the file."""
        if not self.offsets:
            return self.span
        return Span(self._offset(start), self._offset(end))

    def _offset(self, index: int) -> int:
        return self.offsets[self.command.count("\n", 0, index)] + index - self.command.rfind("\n", 0, index) - 1


class Field(NamedTuple):
    """One line of the frame."""

    name: str
    row: int
    label: Span
    value: Span
    literal: bool  # a number or a time, where a placeholder belongs


class Step(NamedTuple):
    row: int
    end_row: int  # exclusive


class Driver(NamedTuple):
    """The crontab line, workflow step or script line that hands a file to an agent."""

    path: str
    line: int
    agent: str  # its command, with `{prompt}` or `{prompt-file}` where an argument gave the prompt

    def run_line(self, path: str) -> str:
        """What to write there so that payloadlint sends the file."""
        from shlex import quote

        return f"payloadlint run {quote(path)} -- {self.agent}"


class Host(NamedTuple):
    """Whatever sends the payload to the agent."""

    name: str = "payloadlint"
    forms: frozenset[str] = RENDERED_FORMS  # the query forms that it runs
    prerun: bool = False  # it runs a script of its own before each tick
    templated: bool = False  # it fills variables or placeholders in the text before sending it
    fragment: bool = False  # this text is sent along with the prompt proper
    driver: Driver | None = None


@dataclass
class Payload:
    source: Source
    settings: Settings
    host: Host
    cwd: str
    lines: list[Line]
    body_start: int  # just after the front matter
    comments: list[Span]
    queries: list[Query]
    setting_queries: list[Query]  # `progress`, `until` and the aliases
    frame: list[Field]
    steps: list[Step]
    fences: list[range]  # the rows of each ordinary fence
    wrapper: range | None  # those of a text fence that holds most of the body; a verbatim host's is read as prose
    near_queries: list[Span]  # lines that may have been meant as queries, and are prose

    @property
    def kind(self) -> str:
        """`monitor` or `task`."""
        counts = any(field.name in MONITOR_FIELDS for field in self.frame)
        return self.settings.kind or ("monitor" if counts else "task")

    @property
    def has_frame(self) -> bool:
        """One line such as `Cycle: 3` is no frame."""
        return len({field.name for field in self.frame}) > 1

    @property
    def progress(self) -> Query | None:
        return next((query for query in self.setting_queries if query.form == "progress"), None)

    @property
    def until(self) -> Query | None:
        return next((query for query in self.setting_queries if query.form == "until"), None)

    @property
    def aliases(self) -> Mapping[str, str]:
        return self.settings.aliases

    def running(self) -> list[Query]:
        """The queries that this payload's host runs."""
        return [query for query in self.queries if query.form in self.host.forms]

    def text_at(self, span: Span) -> str:
        return self.source.text[span.start : span.end]


def field_named(label: str) -> str | None:
    """The frame field that a label or placeholder means, whatever its case and separators."""
    name = "-".join(label.lower().replace("_", " ").replace("-", " ").split())
    return name if name in FIELDS else None
