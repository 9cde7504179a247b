"""Taking whole lines out of Markdown, so that no empty heading, table or lead-in is left behind."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.payload.blocks import is_table_rule
from payloadlint.payload.model import Block, Line, Payload
from payloadlint.payload.steps import label_end
from payloadlint.prose.grammar.passages import Passage
from payloadlint.rewrite.sentences import instructs
from payloadlint.text.splice import Edit, replacement


def rows_under(payload: Payload, passage: Passage) -> range:
    """A heading's section, a step's lines, an item's nested lines, or the list or table after a lead-in."""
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


def shares_a_comment(payload: Payload, passage: Passage) -> bool:
    """Whether a comment runs into or out of its lines, which then cannot go without leaving half of it."""
    edges = passage.line.start, payload.lines[passage.end_row - 1].end
    return any(span.start < edge < span.end for span in payload.comments for edge in edges)


def has_content(payload: Payload, rows: range, gone: set[int]) -> bool:
    return any(row not in gone and payload.source.lines[row].strip(" \t-*_=") for row in rows)


def with_emptied_parents(analysis: Analysis, gone: set[int]) -> set[int]:
    """These rows, and each header, heading or lead-in that had only them under it."""
    payload = analysis.payload
    gone = gone | set(_emptied_headers(payload.lines, gone))
    for passage in reversed(analysis.passages):
        is_a_title = passage.line.level or passage.ends_in_colon or passage.line.text.rstrip().endswith("**")
        if passage.row in gone or not is_a_title or passage.line.checkbox == " ":
            continue
        under = rows_under(payload, passage)
        orders = not passage.line.level and any(map(instructs, passage.sentences))
        if not orders and not gone.isdisjoint(under) and not has_content(payload, under, gone):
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
            yield replacement(starts[start], starts[end], "\n" * (parted and not after_a_gap))
