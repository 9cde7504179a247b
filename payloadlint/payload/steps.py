"""Divides a payload into steps: by `Step N` labels if it has any, or else by numbered items or headings."""

import re

from payloadlint.payload.model import Block, Line, Step

_LABEL = re.compile(
    r"(?:[^\w\s!`\"'(]{1,4}+ ?)?_{0,2}(?i:step|phase)[ \t]{0,3}\d{1,3}(?:\.\d{1,2}|[a-z])?\b[*_]{0,3}+"
    # What makes those words a label, where `Step 1 showed…` is a sentence.
    r"(?!\.\d)[ \t]*+(?:[:.)：—–-]+[*_]{0,3}[ \t]*+|$|(?=[(!A-Z]))"
)
_WORDED = (Block.TEXT, Block.HEADING, Block.QUERY)


def label_end(line: Line) -> int:
    """Return the index at which a line's words begin, after any label such as `Step 1:`."""
    label = _LABEL.match(line.text, line.content)
    return label.end() if label else line.content


def find_steps(lines: list[Line]) -> list[Step]:
    worded = [(row, line) for row, line in enumerate(lines) if line.block in _WORDED]
    rows = [row for row, line in worded if _LABEL.match(line.text, line.content)]
    rows = rows or _numbered(worded) or _sections(lines, worded)
    return [Step(row, end) for row, end in zip(rows, [*rows[1:], len(lines)], strict=False)]


def _numbered(worded: list[tuple[int, Line]]) -> list[int]:
    headings = [row for row, line in worded if line.level and re.match(r"\d{1,2}[.):] ", line.text[line.content :])]
    items = [(row, line) for row, line in worded if line.marker[:1].isdigit()]
    outermost = min((line.indent for _, line in items), default=0)
    return headings or [row for row, line in items if line.indent <= outermost + 1]


def _sections(lines: list[Line], worded: list[tuple[int, Line]]) -> list[int]:
    """Return the rows of the headings that have text of their own, other than the title and the frame's heading."""
    headings = [row for row, line in worded if line.block is Block.HEADING]
    if len(headings) > 1 and all(lines[row].level > lines[headings[0]].level for row in headings[1:]):
        headings = headings[1:]
    return [
        row
        for row, end in zip(headings, [*headings[1:], len(lines)], strict=False)
        if any(line.block not in (Block.BLANK, Block.FRAME, Block.MARKUP) for line in lines[row + 1 : end])
    ]
