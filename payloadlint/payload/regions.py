"""Fences and comments: the regions in which nothing counts.

CommonMark drops a fence that is indented by four spaces or stands under a wrapper tag. Its author still meant an
example, and an example must never run, so fences are found here, at any depth, before mistune sees the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.payload.model import Block, Line
from payloadlint.text.source import Span
from payloadlint.text.splice import replacement, spliced

_FENCE = re.compile(r"(`{3,}+(?!.*`)|~{3,}+)(.*)")
_MARKER = re.compile(r"(?:(?:[-*+]|\d{1,9}[.)])(?:[ \t]++|$)|[•◦▪‣●·][ \t]*+)")
_CHECKBOX = re.compile(r"\[([ xX])\](?:[ \t]++|$)")
_TICKS = re.compile("`+")
_TEXT_LANGUAGES = ("", "text", "txt", "plain", "plaintext", "prompt", "markdown", "md")


class Fence(NamedTuple):
    rows: range  # with its markers
    info: str
    closed: bool

    @property
    def inner_rows(self) -> range:
        return range(self.rows.start + 1, self.rows.stop - self.closed)


def read_prefix(line: Line) -> None:
    """Set a line's indent, list marker and checkbox."""
    text = line.text
    position = len(text) - len(text.lstrip())
    line.indent = len(text[:position].expandtabs(4)) if position else 0
    line.marker = line.checkbox = ""
    # Most lines open with a letter, and so have none of these.
    if not text[position : position + 1].isalpha():
        while marker := _MARKER.match(text, position):
            line.marker, position = marker[0].strip(), marker.end()
        if checkbox := _CHECKBOX.match(text, position):
            line.checkbox, position = checkbox[1].lower(), checkbox.end()
    line.content = position


def code_spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Yield the start, end and marker length of each code span, in linear time."""
    runs = [match.span() for match in _TICKS.finditer(text)]
    later: dict[int, list[int]] = {}
    for index, (start, end) in reversed(list(enumerate(runs))):
        later.setdefault(end - start, []).append(index)
    resume = 0
    for index, (start, end) in enumerate(runs):
        same_length = later[end - start]
        same_length.pop()
        if index >= resume and same_length and text[start - 1 : start] != "\\":
            resume = same_length[-1] + 1
            yield start, runs[resume - 1][1], end - start


def find_wrapper(lines: list[Line], fences: list[Fence]) -> Fence | None:
    """Find the text fence that holds most of the words, as when a prompt was fenced to be copied."""

    def size(rows: range) -> int:
        return sum(len(lines[row].text.strip()) for row in rows)

    largest = max(fences, key=lambda fence: size(fence.inner_rows), default=None)
    if largest is None or not largest.inner_rows:
        return None
    above = " ".join(line.text for line in lines[max(0, largest.rows.start - 2) : largest.rows.start])
    # Notes on how to use it can outweigh a short prompt.
    share = 3 if re.search(r"(?i)\b(?:paste|copy)\b", above) else 2
    if share * size(largest.inner_rows) <= size(range(len(lines))):
        return None
    first = lines[largest.inner_rows.start].text
    is_text = largest.info.lower() in _TEXT_LANGUAGES or re.match(r"\s*/(?:ralph-)?loop\b", first)
    return largest if is_text else None


def find_regions(lines: list[Line], first_row: int) -> tuple[list[Fence], list[Span]]:
    """Mark fenced lines, blank out comments, and read every other line's prefix."""
    fences: list[Fence] = []
    comments: list[Span] = []
    last_closer = max((row for row, line in enumerate(lines) if "-->" in line.text), default=-1)
    budget = [8 * len(lines)]
    row = first_row
    while row < len(lines):
        line = lines[row]
        if line.block is not Block.TEXT:
            line.content = len(line.text)
            row += 1
            continue
        read_prefix(line)
        if line.text.startswith(("```", "~~~"), line.content) and (opener := _FENCE.match(line.text, line.content)):
            fences.append(_read_fence(lines, row, opener, budget))
            row = fences[-1].rows.stop
            continue
        row = _blank_comments(lines, row, last_closer, comments) if "<!--" in line.text else row + 1
    return fences, comments


def _read_fence(lines: list[Line], row: int, opener: re.Match[str], budget: list[int]) -> Fence:
    info = opener[2].strip()
    deepest = len(lines[row].text[: opener.start()].expandtabs(4)) + 3
    last = None
    if info.lower() in ("markdown", "md") and budget[0] > 0:
        # An example payload holds fences of its own, and authors seldom lengthen the outer one.
        last = _closing_row(lines, row, opener[1], deepest, nest=True)
        budget[0] -= (last or len(lines)) - row
    if last is None:
        last = _closing_row(lines, row, opener[1], deepest, nest=False)
    rows = range(row, len(lines) if last is None else last + 1)
    for inner in rows:
        lines[inner].block = Block.FENCE
    return Fence(rows, info, last is not None)


def _closing_row(lines: list[Line], opening_row: int, marker: str, deepest: int, nest: bool) -> int | None:
    depth = 1
    for row in range(opening_row + 1, len(lines)):
        text = lines[row].text
        stripped = text.strip()
        if stripped.startswith(marker) and len(text[: text.index(marker)].expandtabs(4)) <= deepest:
            if not stripped.strip(marker[0]):
                depth -= 1
            elif nest:
                depth += 1
            if not depth:
                return row
    return None


def _blank_comments(lines: list[Line], row: int, last_closer: int, comments: list[Span]) -> int:
    """Blank the comments that start on a row, and on the rows where they end. Returns the next row to read."""
    position = 0
    while True:
        line = lines[row]
        pieces, searchable, open_at = [], without_code(line, position), None
        kept = 0
        while (start := searchable.find("<!--", position)) >= 0:
            end = line.text.find("-->", start + 2)
            if end < 0:
                # An unclosed `<!--` in mid-sentence is only text.
                if last_closer > row or not searchable[kept or line.content : start].strip():
                    open_at = start
                break
            pieces += [line.text[kept:start], " " * (end + 3 - start)]
            comments.append(Span(line.start + start, line.start + end + 3))
            position = kept = end + 3
        _set_text(line, "".join(pieces) + line.text[kept:open_at])
        if open_at is None:
            return row + 1
        for row in range(row + 1, len(lines)):  # noqa: B020
            position = lines[row].text.find("-->") + 3
            if position > 2:
                break
            _set_text(lines[row], "")
        else:
            comments.append(Span(line.start + open_at, lines[-1].end))
            return len(lines)
        comments.append(Span(line.start + open_at, lines[row].start + position))
        _set_text(lines[row], " " * position + lines[row].text[position:])


def without_code(line: Line, position: int) -> str:
    """Return the line with its code spans, or a query's quoted strings, overwritten, since markup there is text."""
    text = line.text
    if re.match(r"(?:[\w *]{0,20}: +)?![^`\s\[]", text[line.content : line.content + 40]):
        spans = [match.span() for match in re.finditer(r"""'[^']*+'|"(?:[^"\\]|\\.)*+"?|(?<=\S)<!--""", text)]
    else:
        spans = [(start + position, end + position) for start, end, _ in code_spans(text[position:])]
    return spliced(text, (replacement(start, end, "x" * (end - start)) for start, end in spans))


def _set_text(line: Line, text: str) -> None:
    line.text = text.ljust(len(line.text))
    line.block = Block.TEXT if text.strip() else Block.BLANK
    read_prefix(line)
