"""Query forms that only skill hosts run. `render` never does."""

import re
from collections.abc import Iterator

from payloadlint.payload.model import Block, Line, Query
from payloadlint.payload.queries import inline_query
from payloadlint.text.source import Source, Span


def embedded_queries(source: Source, lines: list[Line]) -> Iterator[Query]:
    """``!`cmd` `` inside an ordinary fence or a quote, which does not stop those hosts."""
    for row, line in enumerate(lines):
        if line.block in (Block.FENCE, Block.QUOTE) and "!`" in line.text:
            for match in re.finditer(r"(?<!\S)!`[^`]++`", line.text):
                yield inline_query(source, line, row, Span(*match.span()), 1, "embedded")


def brace_queries(source: Source) -> Iterator[Query]:
    """Gemini's `!{cmd}`, whose braces balance."""
    start, depth = 0, 0
    for match in re.finditer(r"!?\{|\}", source.text):
        if depth:
            depth += -1 if match[0] == "}" else 1
            if not depth:
                command = source.text[start + 2 : match.start()]
                first, last = source.row(start), source.row(match.start())
                offsets = (start + 2, *source.starts[first + 1 : last + 1])
                yield Query(command, "braces", first + 1, Span(start, match.end()), offsets)
        elif match[0] == "!{":
            start, depth = match.start(), 1
