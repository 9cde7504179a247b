"""mistune's block parser, made to say which rows each block has."""

import re
from bisect import bisect_right
from functools import cache
from itertools import accumulate
from typing import Any

from mistune import BlockParser, BlockState

# Raw HTML and link definitions would hide steps, and indentation alone makes no example.
_RULES = ["fenced_code", "atx_heading", "setex_heading", "thematic_break", "block_quote", "list", "blank_line"]


class _State(BlockState):
    """mistune's parser state, extended to record the rows of each block."""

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
            state.found.append(
                (token["type"], token.get("row", rows[0]), rows[1], token.get("attrs", {}).get("level", 0))
            )
        return end


@cache
def _parser() -> _Parser:
    return _Parser(_RULES, _RULES, max_nested_level=8)


def find_blocks(texts: list[str]) -> list[tuple[str, int, int, int]]:
    """List the type, first row, last row and heading level of each block other than a list or a paragraph."""
    state = _State()
    state.process("".join(text + "\n" for text in texts))
    _parser().parse(state, _RULES)
    return state.found
