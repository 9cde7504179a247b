"""Decides whether each line is a heading, a quote, a table row or plain text."""

import re
from itertools import groupby

from payloadlint.payload.model import Block, Line

# The start of a line settles its block, and mistune is quadratic on some long lines.
_LINE_LIMIT = 120
_TAG_LINE = re.compile(r"\s*+</?[A-Za-z][\w:-]*+(?:\s[^<>]*+)?/?>\s*$")
_OPENS_BLOCK = re.compile(r"[#>]|[-=_* \t]++$")
_TABLE_RULE = re.compile(r"[ \t|:]*+-[ \t|:-]*+$")


def classify(lines: list[Line]) -> None:
    """Mark headings, quotes, tables and bare markup."""
    for line in lines:
        if line.text.startswith("<", line.content) and line.block is Block.TEXT and _TAG_LINE.match(line.text):
            line.block = Block.MARKUP
    for is_text, group in groupby(lines, lambda line: line.block is Block.TEXT):
        run = list(group) if is_text else []
        # Parsing is the slow part, and most runs of lines are plainly nothing but paragraphs and list items.
        doubtful = [
            line for line in run if _OPENS_BLOCK.match(line.text, line.content) or line.content == len(line.text)
        ]
        if doubtful:
            only_headings = all(line.text.startswith("#") for line in doubtful)
            _mark_blocks(doubtful if only_headings else run)
    _mark_tables_and_indented_quotes(lines)


def _mark_blocks(lines: list[Line]) -> None:
    from payloadlint.payload.markdown import find_blocks

    for block, first, last, level in find_blocks([_shortened(line) for line in lines]):
        rows = lines[first : last + 1]
        if block == "block_quote":
            for line in rows:
                line.block = Block.QUOTE
        elif block in ("heading", "thematic_break") and rows:
            rows[-1].block = Block.MARKUP
            # Under several lines, `---` is meant as a divider and not as an underline.
            if block == "heading" and len(rows) <= 2:
                rows[0].block, rows[0].level = Block.HEADING, level


def _shortened(line: Line) -> str:
    text = line.text.rstrip()
    if len(text) > _LINE_LIMIT:
        text = text[:_LINE_LIMIT] + ("x" if text.strip("-=_* ") else "")
    return text


def _mark_tables_and_indented_quotes(lines: list[Line]) -> None:
    in_table = False
    for row, line in enumerate(lines):
        if line.block is Block.HEADING:
            line.content = len(line.text) - len(line.text[line.content :].lstrip("# \t"))
        if line.block is not Block.TEXT:
            in_table = False
        elif line.text.startswith(">", line.content) and line.text[line.content + 1 : line.content + 2] != "=":
            line.block = Block.QUOTE
        elif "|" in line.text:
            above_rule = row + 1 < len(lines) and is_table_rule(lines[row + 1].text)
            in_table = in_table or above_rule or line.text.startswith("|", line.content)
            if in_table and not line.text.startswith("!", line.content):
                line.block = Block.TABLE
        else:
            in_table = False


def is_table_rule(text: str) -> bool:
    return "|" in text and _TABLE_RULE.match(text) is not None
