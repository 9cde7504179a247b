"""Writes text as Markdown code, between more backticks than it holds."""

import re


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, max(map(len, re.findall("`+", text)), default=0) + 1)


def fenced(text: str, label: str) -> str:
    """Put the text in a fence that is longer than any run of backticks inside it, so that the text cannot close it."""
    ticks = _ticks(text, 3)
    return f"{ticks}{label}\n{text}\n{ticks}"


def code_span(text: str) -> str:
    padding = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}"
