"""Markdown code: how to write text as code that it cannot break out of, and which lines stand outside a fence."""

import re
from collections.abc import Iterable, Iterator


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, max(map(len, re.findall("`+", text)), default=0) + 1)


def fenced(text: str, label: str) -> str:
    """Put the text in a fence that is longer than any run of backticks inside it, so that the text cannot close it."""
    ticks = _ticks(text, 3)
    return f"{ticks}{label}\n{text}\n{ticks}"


def code_span(text: str) -> str:
    padding = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}"


def rows_outside_fences(lines: Iterable[str]) -> Iterator[int]:
    """Yield the index of each line that is no part of a code fence. A line comes without its indent or list marker."""
    marker = ""
    for index, line in enumerate(lines):
        if marker:
            closes = line.startswith(marker) and not line.rstrip().strip(marker[0])
            marker = "" if closes else marker
        elif opener := re.match(r"`{3,}+(?!.*`)|~{3,}", line):
            marker = opener[0]
        else:
            yield index
