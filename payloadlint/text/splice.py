"""Editing text by position."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from payloadlint.text.source import Span


class Edit(NamedTuple):
    span: Span
    text: str


def insertion(offset: int, text: str) -> Edit:
    return Edit(Span(offset, offset), text)


def replacement(start: int, end: int, text: str) -> Edit:
    return Edit(Span(start, end), text)


def spliced(text: str, edits: Iterable[Edit], between: Callable[[str], str] = str) -> str:
    """Apply edits in one pass, and `between` to the text that they leave. Insertions at one place keep their order."""
    pieces, kept = [], 0
    for (start, end), new in sorted(edits, key=lambda edit: edit.span):
        pieces += [between(text[kept:start]), new]
        kept = max(kept, end)
    return "".join([*pieces, between(text[kept:])])
