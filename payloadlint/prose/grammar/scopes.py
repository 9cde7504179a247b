"""Works out how far each heading or lead-in reaches, and so the scope of each passage."""

import re
from itertools import takewhile
from typing import NamedTuple

from payloadlint.payload.model import Block, Line, Payload
from payloadlint.payload.steps import label_end
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.passages import Passage, Scope, split_passages
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import TOPICS, Tags, Token, is_specific, says_now, tags_of, text_of
from payloadlint.prose.grammar.verbs import has_finite_verb

_SUPPOSING_TAG = r"(?i)\s*<(/?)[\w-]*(?:example|template|format|sample|criteria|_if\b|when|condition|goal|verif|done)"
_LONGEST_TITLE = 8
_LONGEST_BAN = 14


def read_passages(payload: Payload) -> list[Passage]:
    passages = list(split_passages(payload))
    scopes = _Scopes(payload.lines)
    in_title = True
    for previous, passage, following in zip([None, *passages], passages, [*passages[1:], None], strict=False):
        in_title = in_title and passage.line.level == 1
        scopes.place(passage, previous)
        if passage.line.block is Block.HEADING:
            scopes.open_section(passage, is_title=in_title)
            if payload.host.is_foreign and not in_title and _names_a_case(passage, following, payload.lines):
                passage.scope, passage.direct = Scope.CRITERIA, True
        elif following and _leads_into(passage, passage, following, payload.lines):
            scopes.open_block(passage)
    return passages


class _Section(NamedTuple):
    heading: Passage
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
        while sections and 0 < passage.line.level <= sections[-1].heading.line.level:
            sections.pop()
        passage.heading = sections[-1].heading if sections else None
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
        if heading.scope is Scope.STATUS and heading.heading and heading.heading.line.level == 1:
            heading.scope = Scope.PLAIN  # `# Health monitor` does not make a report of each section under it
        # A title names the whole document; and a template may have headings of its own.
        inherits = own is Scope.PLAIN or heading.scope is Scope.SAMPLE or (is_title and own is not Scope.STATUS)
        # Each item under `Done when` or `Exit criteria` is a test to apply; one under `Rules` may be anything.
        is_a_checklist = not inherits and own is Scope.CRITERIA and _titles_a_checklist(heading.tokens)
        self._sections.append(_Section(heading, heading.scope if inherits else own, is_a_checklist))
        self._leads.clear()

    def open_block(self, lead: Passage) -> None:
        own = _scope_under(lead)
        if own is None:
            return
        inherits = lead.is_bound or (own is Scope.PLAIN and lead.direct)
        self._leads.append((lead, lead.scope if inherits else own))


def _names_a_case(heading: Passage, following: Passage | None, lines: list[Line]) -> bool:
    """Whether a heading such as `Build fails` points at no moment or item, and is followed by what to do."""
    words = heading.tokens
    label = list(takewhile(lambda word: word.text != ":", words))
    if label_scope(label) is Scope.STATUS or tags_of(words) & {"now", "date", "mark"} or is_specific(words):
        return False
    below = lines[heading.end_row : following.row if following else None]
    if any(line.block is Block.FENCE for line in below):
        return True
    opening = following.sentences[:1] if following and not following.line.level else []
    return any(sentence.conditional or sentence.orders() for sentence in opening)


def _titles_a_checklist(title: list[Token]) -> bool:
    return title[-1].any("condition") or "checklist" in tags_of(title) or "when to " in text_of(title)


def _rows_in_supposing_tags(lines: list[Line]) -> set[int]:
    """The rows inside `<example>`, `<skip_if>` and similar tags."""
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
    listed = line.marker or line.block is Block.TABLE or (len(lead.tokens) < 6 and line.block is not Block.HEADING)
    if not (lead.ends_in_colon or listed) or line.indent < lead.line.indent - 1:
        return False
    # A fence, a quote or the frame in between was the block.
    between = lines[lead.row + 1 : passage.row]
    return not any(other.block in (Block.FENCE, Block.QUOTE, Block.QUERY, Block.FRAME) for other in between)


def _scope_under(lead: Passage) -> Scope | None:
    """What a passage makes of the block under it, or None if it introduces nothing."""
    line = lead.line
    if not lead.sentences or line.block is Block.TABLE:
        return None
    if line.checkbox == "x":
        return Scope.STATUS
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


def announced_scope(sentence: Sentence, titled: bool) -> Scope:
    """The scope of the block under a heading or a lead-in."""
    tokens, moods = sentence.tokens, {clause.mood for clause in sentence.clauses}
    scope = label_scope(tokens)
    if scope is Scope.SAMPLE:
        return scope
    # `Known problems, don't page me` is a title with a remark.
    bans = sentence.clauses[0].is_ban if titled else sentence.is_ban
    if bans and sentence.clauses[0].mood is Mood.STATEMENT and sentence.clauses[0].tokens[-1].any("status"):
        return Scope.STATUS  # `These are done, do not redo them`
    if bans or tokens[0].any("ban") or "not" in (tokens[0].text, tokens[-1].text):
        return Scope.BANNED if len(tokens) < _LONGEST_BAN else Scope.CRITERIA
    if "as-a-rule" in sentence.tags or "before-criteria" in tags_of(tokens[-2:]):
        return Scope.CRITERIA
    is_a_noun = len(tokens) == 2 and tokens[0].any("ci") and tokens[0].text != "check" and tokens[1].any("status")
    if scope is Scope.STATUS and titled and (is_a_noun or moods.isdisjoint((Mood.CONDITION, Mood.ORDER))):
        return scope
    if sentence.conditional or Mood.SUPPOSED in moods or sentence.tags & {"condition", "modal"}:
        return Scope.CRITERIA
    verbs = tags_of(clause.verb for clause in sentence.orders() if clause.verb)
    if verbs & {"speech", "filling"}:
        return Scope.SAMPLE
    lists_cases = verbs & {"checking", "sorting"} or (verbs and "silence" in sentence.tags)  # `Stay quiet`
    if lists_cases:
        return Scope.CRITERIA
    return Scope.PLAIN if verbs and scope is Scope.STATUS else scope  # `Refresh the status` is a step, not a report


def label_scope(tokens: list[Token]) -> Scope:
    """The scope that a label announces: `Example` a sample, `Exit condition` criteria, `Status` a report."""
    words = [token for token in tokens if "word" in token.tags]
    if not words:
        return Scope.PLAIN
    tags = tags_of(tokens)
    if _announces_a_sample(words, tags):
        return Scope.SAMPLE
    if _announces_criteria(words, tags):
        return Scope.CRITERIA
    reports = not tags.isdisjoint(("status", "latest", "now")) and not words[-1].any("standing")
    return Scope.STATUS if reports and not (len(words) > _LONGEST_TITLE and has_finite_verb(tokens)) else Scope.PLAIN


def supposes_its_value(label: list[Token]) -> bool:
    """Whether a label makes its value hypothetical, as `Goal` and `Example` do and `Reason` does not."""
    if label_scope(label) not in (Scope.SAMPLE, Scope.CRITERIA):
        return False
    may_report = label[-1].any("may-report") and not label[0].any("setting")  # but not `Expected outcome`
    return not (may_report or is_specific(label))


def _announces_a_sample(words: list[Token], tags: Tags) -> bool:
    if words[-1].any("range") and "latest" not in tags:
        return True
    if "likeness" in tags and "now" not in tags:
        return True
    if "sample" not in tags:
        return False
    leads = words[0].any("sample") and (words[0].text != "key" or len(words) == 1)
    return leads or any(word.any("sample") and not word.any("sample-if-first") for word in words)


def _announces_criteria(words: list[Token], tags: Tags) -> bool:
    if "condition" in tags or ("configuration" in tags and tags.isdisjoint(("latest", "status"))):
        return True
    if words[0].any("criteria-if-first") or words[-1].any("criteria-if-last"):
        return "latest" not in tags
    # In `Acceptance suite` the word only names a thing.
    names_a_thing = words[-1].any("ci", "service") and not words[-1].any("criteria")
    return "criteria" in tags and not names_a_thing and any(w.any("criteria") and not w.any(*TOPICS) for w in words)
