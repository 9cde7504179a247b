"""Splits a payload into passages: its paragraphs, list items, headings and table rows."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache, partial

from payloadlint.payload.blocks import is_table_rule
from payloadlint.payload.model import Block, Line, Payload
from payloadlint.payload.steps import label_end
from payloadlint.prose.grammar.sentences import Sentence, split_sentences
from payloadlint.prose.grammar.tokens import Token, vocabulary
from payloadlint.prose.grammar.wrapping import wraps

# A quote is someone else's words, unless it is a call-out in the author's own voice.
_CALLOUT = r"(?i)\s*+>\s*+(?:[⚠🚨❗ℹ✅❌]|[*\[!]*+(?:note|warning|important|status|update|heads.up|fyi|current|last)\b)"


class Scope(Enum):
    PLAIN = auto()
    STATUS = auto()  # announced as a report of how things stand
    CRITERIA = auto()  # conditions, goals and things to check
    SAMPLE = auto()  # examples, templates and legends
    BANNED = auto()  # things not to do


class Passage:
    __slots__ = (
        "cells", "columns", "direct", "end_row", "heading", "lead", "line", "row", "scope", "sentences", "tokens",
    )  # fmt: skip

    def __init__(self, row: int, end_row: int, line: Line, tokens: list[Token]) -> None:
        self.row = row
        self.end_row = end_row  # exclusive
        self.line = line  # the first one
        self.tokens = tokens
        self.sentences: list[Sentence] = []
        self.scope = Scope.PLAIN
        self.direct = False  # the scope comes from a lead-in or a checklist, which bind tighter than other headings
        self.lead: Passage | None = None
        self.heading: Passage | None = None
        self.cells: Sequence[list[Token]] = ()
        self.columns: Sequence[list[Token]] = ()  # the header's cells, for a row under one

    @property
    def is_bound(self) -> bool:
        """Whether its scope holds whatever its own words say."""
        return self.scope is Scope.SAMPLE or (self.direct and self.scope is not Scope.STATUS)

    @property
    def ends_in_colon(self) -> bool:
        return bool(self.tokens) and self.tokens[-1].text == ":"


def split_passages(payload: Payload) -> Iterator[Passage]:
    lines, words = payload.lines, vocabulary(payload.settings.words)
    text = "\n".join(line.text for line in lines)
    # To tell whether a line wraps it is read, and most lines then turn out to be a passage by themselves.
    read = lru_cache(maxsize=4)(partial(words.tokenize, text))
    columns: Sequence[list[Token]] = ()
    row = 0
    while row < len(lines):
        first, line = row, lines[row]
        row += 1
        if line.block is not Block.TABLE:
            columns = ()
        worded = line.block in (Block.TEXT, Block.HEADING, Block.TABLE) or (
            line.block is Block.QUOTE and _is_callout(lines, first)
        )
        if not worded or (line.block is Block.TABLE and is_table_rule(line.text)):
            continue
        while line.block is Block.TEXT and row < len(lines) and wraps(lines[row - 1], lines[row], read):
            row += 1
        passage = Passage(first, row, line, read(line.start + _first_word(line), lines[row - 1].end))
        if line.block is Block.TABLE:
            passage.cells, passage.columns = _cells(passage.tokens), columns
            if row < len(lines) and is_table_rule(lines[row].text):
                columns = passage.cells
                continue
        passage.sentences = split_sentences(passage.tokens)
        if passage.sentences or line.block is Block.HEADING:
            yield passage


def passage_at_or_above(passages: Sequence[Passage], row: int) -> Passage | None:
    """Return the passage that holds a row, or else the last one before it."""
    place = bisect_right(passages, row, key=lambda passage: passage.row)
    return passages[place - 1] if place else None


def _is_callout(lines: list[Line], row: int) -> bool:
    return any(re.match(_CALLOUT, line.text) for line in lines[max(0, row - 1) : row + 1] if line.block is Block.QUOTE)


def _first_word(line: Line) -> int:
    return line.text.find(">") + 1 if line.block is Block.QUOTE else label_end(line)


def _cells(tokens: list[Token]) -> list[list[Token]]:
    cells: list[list[Token]] = [[]]
    for token in tokens[1:] if tokens and tokens[0].text == "|" else tokens:
        if token.raw == "|":
            cells.append([])
        else:
            cells[-1].append(token)
    return cells if cells[-1] else cells[:-1]
