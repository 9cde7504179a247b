"""Query forms that only skill hosts run. `render` never does."""

import re
from collections.abc import Iterator

from payloadlint.payload.model import Block, Host, Line, Query
from payloadlint.payload.queries import inline_query
from payloadlint.text.source import Source, Span


def foreign_queries(source: Source, lines: list[Line], host: Host, ours: list[Query]) -> list[Query]:
    if "braces" in host.forms:
        return list(_brace_queries(source))
    taken = {query.span.start for query in ours}
    return [query for query in _unguarded_queries(source, lines, host) if query.span.start not in taken]


def _unguarded_queries(source: Source, lines: list[Line], host: Host) -> Iterator[Query]:
    """``!`cmd` `` inside an ordinary fence or a quote, which stops neither host; for OpenCode, anywhere at all."""
    anywhere = "attached" in host.forms
    for row, line in enumerate(lines):
        embedded = line.block in (Block.FENCE, Block.QUOTE)
        if (embedded or anywhere) and "!`" in line.text:
            for match in re.finditer(r"!`[^`]++`" if anywhere else r"(?<!\S)!`[^`]++`", line.text):
                yield inline_query(source, line, row, Span(*match.span()), 1, "embedded" if embedded else "attached")


def _brace_queries(source: Source) -> Iterator[Query]:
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
