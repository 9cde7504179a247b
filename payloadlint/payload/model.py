"""A parsed payload. Every span is in offsets into `Payload.source.text`."""

import os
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
# Every setting whose value is a command that a tick may run. `check --list-queries` lists them all.
COMMAND_SETTINGS = ("progress", "until", "verify", "notify", "ping")
SLASH_COMMAND = r"\s*/([\w:-]+)(?!\S)"  # at the start of a prompt; the group is its name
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
        self.content = 0  # where in `text` the words begin, after the indent, marker and checkbox
        self.level = 0  # of a heading

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Options(NamedTuple):
    """The options that follow the `!` of a query fence."""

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
    batch: int | None = None  # how many of its items one prompt holds
    layout: str | None = None  # `as=`


class Query(NamedTuple):
    """A command in a payload.

    `form` is `line`, `inline` or `fence`. Skill hosts add `embedded` (where Markdown would hide it), `attached`
    (with no space before it) and `braces`. Claude Code does not run ours if they are `unmatched` by its patterns, or
    are a fence with `options`. A command from the settings has the form `alias`, or the name of its setting.
    """

    command: str
    form: str
    line: int
    span: Span  # all of it, markers included
    offsets: tuple[int, ...]  # where each line of the command starts; none if it is not in this file as written
    options: Options = Options()

    @property
    def is_shown(self) -> bool:
        """Whether the agent sees its output. Only the loop reads that of `progress`, `until` and `verify`."""
        return self.form not in ("progress", "until", "verify")

    @property
    def is_shown_whole(self) -> bool:
        """Whether all that it prints goes into one prompt, and not a batch at a time."""
        return self.is_shown and not self.options.batch

    def locate(self, start: int, end: int) -> Span:
        """Convert offsets in the command to a span of the file."""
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


def is_a_frame(fields: list[Field]) -> bool:
    """Whether these fields make a frame, which takes at least two different ones."""
    return len({field.name for field in fields}) > 1


class Step(NamedTuple):
    row: int
    end_row: int  # exclusive


class Driver(NamedTuple):
    """The crontab line, workflow step, job or script line that hands a prompt to an agent.

    Whatever its file does not say is left empty.
    """

    path: str
    line: int
    when: str = ""  # its schedule, in words
    recipient: str = ""  # the agent's name
    agent: str = ""  # its command, with `{prompt}` or `{prompt-file}` where an argument gave the prompt
    environment: str = ""  # the assignments before that command
    folder: str = ""  # where the agent starts
    every: str = ""
    stop_on: str = ""
    stop_after: int | None = None
    timeout: str | None = None
    notes: tuple[str, ...] = ()  # sentences on how `run_line` differs from it

    def noting(self, note: str) -> "Driver":
        return self._replace(notes=(*self.notes, note))

    def run_line(self, path: str, *options: str, cwd: str | None = None) -> str:
        """Return the `payloadlint run` command that would replace this driver. `cwd` is that of the payload."""
        from shlex import join

        words = ["payloadlint", "run", f"./{path}" if path.startswith("-") else path, *options]
        for field in ("every", "stop_on", "stop_after", "timeout"):
            if value := getattr(self, field):
                words += [f"--{field.replace('_', '-')}", str(value)]
        words.append("--")
        if cwd and self.folder and os.path.realpath(self.folder) != os.path.realpath(cwd):
            words += ["env", "-C", os.path.relpath(os.path.realpath(self.folder), os.path.realpath(cwd))]
        return f"{self.environment} {join(words)} {self.agent or 'YOUR-AGENT'}".lstrip()


class Host(NamedTuple):
    """The program that sends the payload to the agent."""

    name: str = "payloadlint"
    forms: frozenset[str] = RENDERED_FORMS  # the query forms that it runs
    prerun: bool = False  # it runs a script of its own before each tick
    templated: bool = False  # it fills variables or placeholders in the text before sending it
    fragment: bool = False  # this text is sent along with the prompt proper
    driver: Driver | None = None  # of a file that is sent word for word
    identified: bool = False  # the sender is known, and not just supposed from a name such as PROMPT.md

    @property
    def is_foreign(self) -> bool:
        """Whether something other than payloadlint sends the prompt."""
        return self.name != "payloadlint"

    @property
    def leaves_placeholders(self) -> bool:
        """Whether another sender is known to pass `{{name}}` and the like to the agent unfilled."""
        return self.identified and not self.templated


@dataclass
class Payload:
    source: Source
    settings: Settings
    host: Host
    cwd: str
    project_folder: str  # the git root, or else the folder of the settings file or of the payload
    lines: list[Line]
    body_start: int  # just after the front matter
    comments: list[Span]
    queries: list[Query]
    setting_commands: list[Query]  # the aliases, and those of `COMMAND_SETTINGS`
    frame: list[Field]
    steps: list[Step]
    fences: list[range]  # the rows of each ordinary fence
    wrapper: range | None  # the rows of a text fence that holds most of the body
    near_queries: list[Span]  # lines that may have been meant as queries, and are prose

    @property
    def kind(self) -> str:
        """Whether this payload is a `monitor` or a `task`."""
        counts = any(field.name in MONITOR_FIELDS for field in self.frame)
        return self.settings.kind or ("monitor" if counts else "task")

    @property
    def is_plain(self) -> bool:
        """Whether its text is sent word for word, with no query run and nothing filled in."""
        return not self.host.forms

    @property
    def has_frame(self) -> bool:
        return is_a_frame(self.frame)

    @property
    def setting_queries(self) -> list[Query]:
        """The commands in the settings that run as queries do, and so must only read."""
        return [command for command in self.setting_commands if command.form in ("alias", "progress", "until")]

    @property
    def progress(self) -> Query | None:
        return next((query for query in self.setting_queries if query.form == "progress"), None)

    @property
    def until(self) -> Query | None:
        return next((query for query in self.setting_queries if query.form == "until"), None)

    @property
    def verify(self) -> Query | None:
        return next((command for command in self.setting_commands if command.form == "verify"), None)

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
