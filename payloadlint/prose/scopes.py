"""How far a heading or a lead-in reaches, and so the scope of each passage."""

import re
from typing import NamedTuple

from payloadlint.payload.model import Block, Line, Payload
from payloadlint.payload.steps import label_end
from payloadlint.prose.labels import announced_scope, heads_a_checklist
from payloadlint.prose.passages import Passage, Scope, split_passages
from payloadlint.prose.signs import says_now

_SUPPOSING_TAG = r"(?i)\s*<(/?)[\w-]*(?:example|template|format|sample|criteria|_if\b|when|condition|goal|verif|done)"
_LONGEST_TITLE = 8


def read_passages(payload: Payload) -> list[Passage]:
    passages = list(split_passages(payload))
    scopes = _Scopes(payload.lines)
    in_title = True
    for previous, passage, following in zip([None, *passages], passages, [*passages[1:], None], strict=False):
        in_title = in_title and passage.line.level == 1
        scopes.place(passage, previous)
        if passage.line.block is Block.HEADING:
            scopes.open_section(passage, is_title=in_title)
        elif following and _leads_into(passage, passage, following, payload.lines):
            scopes.open_block(passage)
    return passages


class _Section(NamedTuple):
    level: int
    scope: Scope
    is_a_checklist: bool


class _Scopes:
    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._tagged_rows = _rows_in_supposing_tags(lines)
        self._sections: list[_Section] = []
        self._leads: list[tuple[Passage, Scope]] = []

    def place(self, passage: Passage, previous: Passage | None) -> None:
        leads, sections = self._leads, self._sections
        while leads and previous and not _leads_into(leads[-1][0], previous, passage, self._lines):
            leads.pop()
        while sections and 0 < passage.line.level <= sections[-1].level:
            sections.pop()
        if leads:
            passage.lead, passage.scope = leads[-1]
            passage.direct = passage.scope is not Scope.PLAIN
        if not passage.direct and passage.row in self._tagged_rows:
            passage.scope = Scope.SAMPLE
        elif not passage.direct and sections:
            passage.scope = sections[-1].scope
            passage.direct = sections[-1].is_a_checklist and bool(passage.line.marker) and not says_now(passage.tokens)

    def open_section(self, heading: Passage, is_title: bool) -> None:
        own = announced_scope(heading.sentences[-1], titled=True) if heading.sentences else Scope.PLAIN
        # A title names the whole document; and a template may have headings of its own.
        inherits = own is Scope.PLAIN or heading.scope is Scope.SAMPLE or (is_title and own is not Scope.STATUS)
        is_a_checklist = not inherits and own is Scope.CRITERIA and heads_a_checklist(heading.tokens)
        self._sections.append(_Section(heading.line.level, heading.scope if inherits else own, is_a_checklist))
        self._leads.clear()

    def open_block(self, lead: Passage) -> None:
        own = _scope_under(lead)
        if own is None:
            return
        inherits = lead.is_bound or (own is Scope.PLAIN and lead.direct)
        self._leads.append((lead, lead.scope if inherits else own))


def _rows_in_supposing_tags(lines: list[Line]) -> set[int]:
    """Inside `<example>`, `<skip_if>` and the like."""
    rows, inside = set(), False
    for row, line in enumerate(lines):
        if line.block is Block.MARKUP and (tag := re.match(_SUPPOSING_TAG, line.text)):
            inside = not tag[1]
        elif inside:
            rows.add(row)
    return rows


def _leads_into(lead: Passage, previous: Passage, passage: Passage, lines: list[Line]) -> bool:
    """Whether a passage is part of the block that a lead-in announces."""
    line = passage.line
    if lead.line.marker:
        return line.indent > lead.line.indent and label_end(line) == line.content
    if label_end(line) > line.content:
        return False
    if previous is lead:
        return _starts_the_block(lead, passage, lines)
    is_next_lead = not line.marker and line.indent <= lead.line.indent and passage.ends_in_colon
    if line.block is Block.HEADING or is_next_lead:
        return False
    if lines[passage.row - 1].block is not Block.BLANK:
        return bool(line.marker) or not previous.line.marker or line.indent > 0
    return line.indent > lead.line.indent or (bool(line.marker) and line.marker[-1:] == previous.line.marker[-1:])


def _starts_the_block(lead: Passage, passage: Passage, lines: list[Line]) -> bool:
    line = passage.line
    listed = (
        bool(line.marker) or line.block is Block.TABLE or (len(lead.tokens) < 6 and line.block is not Block.HEADING)
    )
    if not (lead.ends_in_colon or listed) or line.indent < lead.line.indent - 1:
        return False
    # A fence or a quote in between was the block.
    return not any(
        other.block in (Block.FENCE, Block.QUOTE, Block.QUERY) for other in lines[lead.row + 1 : passage.row]
    )


def _scope_under(lead: Passage) -> Scope | None:
    """What a passage makes of the block under it, or None if it introduces nothing."""
    line = lead.line
    if not lead.sentences or line.block is Block.TABLE:
        return None
    last, text = lead.sentences[-1], line.text.strip()
    # A short line in bold, or with no full stop, is a title too: `Acceptance criteria`, `Page me if`.
    unfinished = not (last.tokens[-1].any("punct") or line.marker or ":" in text)
    titled = len(lead.tokens) <= _LONGEST_TITLE and (unfinished or text[:2] == "**" == text[-2:])
    if titled or lead.ends_in_colon:
        return announced_scope(last, titled)
    if line.marker or last.tags & {"sample", "criteria"} or "following" in text or "below" in text:
        scope = announced_scope(last, titled=False)
        return scope if scope is not Scope.STATUS and (line.marker or last.orders()) else Scope.PLAIN
    return None
