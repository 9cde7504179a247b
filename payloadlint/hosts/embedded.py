"""A prompt inside another file, and the way back to its place there."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from payloadlint.hosts.table import AS_WRITTEN
from payloadlint.payload.model import Driver, Host
from payloadlint.text.source import Source, Span

Units = Callable[[str, Span], list[Span]]
_BLANK_ESCAPE = (
    r"\\(?:[ntrfvNLP_\s]|(?:u00|x)(?:0[9a-dA-D]|1[c-fC-F]|20|85|[aA]0)|u20(?:0[0-9aA]|2[89fF]|5[fF])|u3000|u1680)"
)
_ESCAPE = r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\U\w{8}|\\x\w\w|\\."


def units(pattern: str) -> Units:
    """Make a function that finds where each non-blank character is written. The pattern's first group matches one."""

    def find(text: str, span: Span) -> list[Span]:
        return [Span(*match.span()) for match in re.compile(pattern).finditer(text, *span) if match[1]]

    return find


LITERAL = units(r"(\S)")
ESCAPED = units(rf"{_BLANK_ESCAPE}|({_ESCAPE}|\S)")


class PromptFile(NamedTuple):
    """A prompt that a driver takes from somewhere else, or a script or a payload that it starts."""

    name: str  # as the driver has it
    line: int
    column: int
    paths: tuple[str, ...]  # the files that it can be; none if that could not be worked out
    host: Host | None  # None for what it starts
    driver: Driver

    def sent_by(self, driver: Driver) -> "PromptFile":
        """Return a copy whose driver, and whose host's, is this one."""
        return self._replace(driver=driver, host=self.host and self.host._replace(driver=driver))


class _Excerpt(Source):
    """A text from inside a file, whose errors name their place in that file."""

    def __init__(self, text: str, outer: Source, outer_span: Callable[[Span], Span]) -> None:
        super().__init__(text.replace("\0", "\ufffd"), outer.path)
        self._outer = outer
        self._outer_span = outer_span

    def file_position(self, offset: int) -> tuple[int, int]:
        return self._outer.file_position(self._outer_span(Span(offset, offset + 1)).start)


class Prompt:
    def __init__(
        self, outer: Source, text: str, written: Span, spelling: Units, job: str, host: Host = AS_WRITTEN
    ) -> None:
        self.source: Source = _Excerpt(text, outer, self.outer_span)
        self.job = job
        self.host = host
        self.driver: Driver | None = None
        self._outer = outer
        self._written = written
        self._spelling = spelling

    @cached_property
    def _pairs(self) -> tuple[list[int], list[Span]]:
        """Where each non-blank character is in the prompt and in the file. Escapes and folding keep them in order."""
        inner = [match.start() for match in re.finditer(r"\S", self.source.text)]
        return inner, self._spelling(self._outer.text, self._written)

    def sent_by(self, driver: Driver, host: Host | None = None, job: str | None = None) -> "Prompt":
        """Return a copy of this prompt that knows its driver."""
        copy = Prompt(self._outer, self.source.text, self._written, self._spelling, job or self.job, host or self.host)
        copy.driver = driver
        return copy

    def scheduled(self, when: str, recipient: str) -> "Prompt":
        """Return a copy of this prompt whose driver is the job that it is written in."""
        return self.sent_by(Driver(self.source.path, self.source.file_position(0)[0], when, recipient))

    def inside(self, holder: "Prompt") -> "Prompt":
        """Return this prompt, which was found in the text of `holder`, with its positions in the outer file."""

        def spelling(text: str, span: Span) -> list[Span]:
            return list(map(holder.outer_span, self._pairs[1]))

        return Prompt(holder._outer, self.source.text, holder._written, spelling, self.job, self.host)

    def outer_span(self, span: Span) -> Span:
        inner, outer = self._pairs
        if not outer:
            return self._written
        first = min(bisect_left(inner, span.start), len(outer) - 1)
        last = max(first, min(bisect_left(inner, span.end), len(outer)) - 1)
        return Span(outer[first].start, outer[last].end)


def is_reference(text: str) -> bool:
    """Whether a prompt only names another one: a slash command, a sentinel or a variable."""
    pattern = r"|/[\w:.-]+(?: [^\n]{0,80})?|<<[\w.-]+>>|__\w+__|\$\{\{[^{}]*\}\}|\$\([^()]*\)|\$\{?\w+\}?|-"
    return re.fullmatch(pattern, text.strip()) is not None
