"""What kind of block each line is in, as mistune reads it."""

import re
from bisect import bisect_right
from functools import cache
from itertools import accumulate
from typing import Any

from mistune import BlockParser, BlockState

from payloadlint.payload.model import Kind, Line

# Raw HTML and link definitions would hide steps, and indentation alone makes no example.
_RULES = ["fenced_code", "atx_heading", "setex_heading", "thematic_break", "block_quote", "list", "blank_line"]
# The start of a line settles its block, and mistune is quadratic on some long lines.
_LINE_LIMIT = 120
_TAG_LINE = re.compile(r"\s*+</?[A-Za-z][\w:-]*+(?:\s[^<>]*+)?/?>\s*$")
_TABLE_RULE = re.compile(r"[ \t|:]*+-[ \t|:-]*+$")


class _State(BlockState):
    """Notes the rows of each block, which mistune's tokens do not have."""

    def __init__(self, parent: "_State | None" = None) -> None:
        super().__init__(parent)
        self.first_row = 0
        self.block_start: int | None = None
        self.found: list[tuple[str, int, int, int]] = parent.found if parent else []

    def process(self, src: str) -> None:
        super().process(src)
        self.starts = [0, *accumulate(len(line) + 1 for line in src.split("\n"))]

    def row(self, offset: int) -> int:
        return self.first_row + bisect_right(self.starts, offset) - 1

    def child_state(self, src: str, lazy_line_starts: set[int] | None = None) -> BlockState:
        child = super().child_state(src, lazy_line_starts)
        assert isinstance(child, _State) and self.block_start is not None
        # mistune drops the first line of an item that holds only its marker.
        bare_marker = self.get_line(self.block_start).strip().lstrip("0123456789") in ("-", "+", "*", ".", ")")
        child.first_row = self.row(self.block_start) + bare_marker
        # The marker line of the next item, if there is one, has just been consumed.
        self.block_start = self.starts[self.row(self.cursor - 1) - self.first_row]
        return child

    def prepend_token(self, token: dict[str, Any]) -> None:
        self.append_token(token)  # _Parser never parses ahead, so nothing has to go first

    def add_paragraph(self, text: str) -> None:
        super().add_paragraph(text)
        self.tokens[-1].setdefault("row", self.row(self.cursor))


class _Parser(BlockParser):
    def compile_sc(self, rules: list[str] | None = None) -> re.Pattern[str]:
        # These are the blocks that end a quote, among which mistune forgets headings.
        return super().compile_sc([*rules, "atx_heading"] if rules and "block_html" in rules else rules)

    def parse_method(self, m: re.Match[str], state: BlockState) -> int | None:
        assert isinstance(state, _State)
        if state.block_start is not None and m.start() > state.block_start:
            # A list or quote has met the block after it. Parsing that from here recurses without bound.
            return m.start()
        outer, state.block_start = state.block_start, m.start()
        end = super().parse_method(m, state)
        state.block_start = outer
        if end and m.lastgroup != "list":
            token: dict[str, Any] = state.last_token()
            rows = state.row(m.start()), state.row(min(end, state.cursor_max) - 1)
            state.found.append((token["type"], token.get("row", rows[0]), rows[1], token.get("attrs", {}).get("level", 0)))
        return end


@cache
def _parser() -> _Parser:
    return _Parser(_RULES, _RULES, max_nested_level=8)


def classify(lines: list[Line]) -> None:
    """Mark headings, quotes, tables and bare markup."""
    state = _State()
    state.process("".join(_outline(line) + "\n" for line in lines))
    _parser().parse(state, _RULES)
    for block, first, last, level in state.found:
        rows = [line for line in lines[first : last + 1] if line.kind not in (Kind.BLANK, Kind.FENCE)]
        if block == "block_quote":
            for line in rows:
                line.kind = Kind.QUOTE
        elif block in ("heading", "thematic_break") and rows:
            rows[-1].kind = Kind.MARKUP
            # Under several lines, `---` is meant as a divider and not as an underline.
            if block == "heading" and len(rows) <= 2:
                rows[0].kind, rows[0].level = Kind.HEADING, level
    _mark_the_rest(lines)


def _outline(line: Line) -> str:
    if line.kind in (Kind.BLANK, Kind.FENCE):
        return ""
    if line.text.lstrip()[0] == "<" and _TAG_LINE.match(line.text):
        line.kind = Kind.MARKUP
        return ""
    text = line.text.rstrip()
    if len(text) > _LINE_LIMIT:
        text = text[:_LINE_LIMIT] + ("x" if text.strip("-=_* ") else "")
    return text


def _mark_the_rest(lines: list[Line]) -> None:
    in_table = False
    for row, line in enumerate(lines):
        if line.kind is Kind.HEADING:
            line.content = len(line.text) - len(line.text[line.content :].lstrip("# \t"))
        if line.kind is not Kind.TEXT:
            in_table = False
        elif line.text.startswith(">", line.content) and line.text[line.content + 1 : line.content + 2] != "=":
            line.kind = Kind.QUOTE
        elif "|" in line.text:
            above_rule = row + 1 < len(lines) and is_table_rule(lines[row + 1].text)
            in_table = in_table or above_rule or line.text.startswith("|", line.content)
            if in_table and not line.text.startswith("!", line.content):
                line.kind = Kind.TABLE
        else:
            in_table = False


def is_table_rule(text: str) -> bool:
    return "|" in text and _TABLE_RULE.match(text) is not None
