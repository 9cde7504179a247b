"""Taking whole lines out of Markdown, with any table header or status title that they leave empty."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.payload.blocks import is_table_rule
from payloadlint.payload.model import Block, Line, Payload
from payloadlint.payload.steps import label_end
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.scopes import label_scope
from payloadlint.text.splice import Edit, replacement


def rows_under(payload: Payload, passage: Passage) -> range:
    """The rows of a heading's section, a step's lines, an item's nested lines, or the list or table after a lead-in."""
    lines, line = payload.lines, passage.line
    step = next((step for step in payload.steps if step.row == passage.row), None)
    if step and not line.level and label_end(line) > line.content:
        return range(passage.end_row, step.end_row)
    end = passage.end_row
    for row in range(passage.end_row, len(lines)):
        if lines[row].block is not Block.BLANK:
            if not _is_under(passage, lines[row]):
                break
            end = row + 1
            if lines[row].block is Block.MARKUP and row > passage.end_row and not lines[row].text.strip(" -*_"):
                break  # a rule closes the section
    return range(passage.end_row, end)


def _is_under(passage: Passage, line: Line) -> bool:
    above = passage.line
    if above.level:
        return not 0 < line.level <= above.level
    if line.level:
        return False
    indent = len(line.text.expandtabs(4)) - len(line.text.expandtabs(4).lstrip())
    if above.marker:
        return indent > above.indent
    announces = passage.ends_in_colon or above.text.rstrip().endswith("**")
    return announces and (bool(line.marker) or line.block is Block.TABLE or indent > above.indent)


def has_content(payload: Payload, rows: range, gone: set[int]) -> bool:
    """Whether any of these rows will still say something once the `gone` ones are out."""
    return any(row not in gone and payload.source.lines[row].strip(" \t-*_=") for row in rows)


def with_emptied_titles(analysis: Analysis, gone: set[int]) -> set[int]:
    """These rows, and each table header or title such as `Status:` that had only them under it."""
    payload = analysis.payload
    gone = gone | set(_emptied_headers(payload.lines, gone))
    for passage in reversed(analysis.passages):
        is_a_title = passage.line.level or passage.ends_in_colon or passage.line.text.rstrip().endswith("**")
        if not (gone and is_a_title) or label_scope(passage.tokens) is not Scope.STATUS:
            continue
        under = rows_under(payload, passage)
        says_more = len(passage.sentences) > 1 or any(each.is_order or each.conditional for each in passage.sentences)
        if not says_more and not gone.isdisjoint(under) and not has_content(payload, under, gone):
            gone |= set(range(passage.row, under.stop))
    return gone


def _emptied_headers(lines: list[Line], gone: set[int]) -> Iterator[int]:
    for row, line in enumerate(lines):
        if row and line.block is Block.TABLE and is_table_rule(line.text) and row + 1 in gone:
            end = next((end for end in range(row, len(lines)) if lines[end].block is not Block.TABLE), len(lines))
            if gone.issuperset(range(row + 1, end)):
                yield from (row - 1, row)


def row_removals(payload: Payload, gone: set[int]) -> Iterator[Edit]:
    """One edit for each run of rows. Of the blank lines around a run, one stays."""
    texts, starts = payload.source.lines, [*payload.source.starts, len(payload.source.text)]
    top = next((row for row, text in enumerate(texts) if text.strip()), 0)
    end = 0
    for start in sorted(gone):
        if start < end:
            continue
        end = start
        # At the very top, a rule would come to open front matter.
        filler = " \t-" if start <= top else " \t"
        while end < len(texts) and (end in gone or not texts[end].strip(filler)):
            end += 1
        parted = any(not text.strip() for text in texts[start:end])
        after_a_gap = not start or not texts[start - 1].strip() or starts[start] == payload.body_start
        if end == len(texts):
            yield replacement(len(payload.source.text[: starts[start]].rstrip("\n")), starts[end], "\n")
        else:
            yield replacement(starts[start], starts[end], "\n" if parted and not after_a_gap else "")
