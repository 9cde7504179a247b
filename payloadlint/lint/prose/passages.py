"""Paragraphs, list items, headings and table rows, each with the scope that its heading or lead-in gives it."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from payloadlint.lint.prose.clauses import Mood, Sentence, has_finite_verb, split_sentences
from payloadlint.lint.prose.tokens import TOPICS, Token, Vocabulary, tags_of, vocabulary
from payloadlint.lint.prose.wrapping import wraps
from payloadlint.payload.blocks import is_table_rule
from payloadlint.payload.model import Kind, Line, Payload
from payloadlint.payload.steps import label_end

# A quote is someone else's words, unless it is a call-out in the author's own voice.
_CALLOUT = re.compile(
    r"(?i)\s*+>\s*+(?:[⚠🚨❗ℹ✅❌]|[*\[!]*+(?:note|warning|important|status|update|heads.up|fyi|current|last)\b)"
)
_EXAMPLE_TAG = re.compile(
    r"\s*<(/?)[\w-]*(?:example|template|format|sample|criteria|_if\b|when|condition|goal|verif|done)", re.IGNORECASE
)


class Scope(Enum):
    PLAIN = auto()
    STATUS = auto()  # announced as a report of how things stand
    CRITERIA = auto()  # conditions, goals and things to check
    SAMPLE = auto()  # examples, templates and legends
    BANNED = auto()  # things not to do


class Passage:
    __slots__ = ("cells", "columns", "direct", "lead", "line", "row", "scope", "sentences", "tokens")

    def __init__(self, row: int, line: Line, tokens: list[Token]) -> None:
        self.row = row
        self.line = line  # the first one
        self.tokens = tokens
        self.sentences: list[Sentence] = []
        self.scope = Scope.PLAIN
        self.direct = False  # the scope comes from a lead-in, which binds tighter than a heading
        self.lead: Passage | None = None
        self.cells: list[list[Token]] = []
        self.columns: list[list[Token]] = []  # the header's cells, for a row under one


def read_passages(payload: Payload) -> list[Passage]:
    passages = list(_split(payload, vocabulary(payload.settings.words)))
    _assign_scopes(payload.lines, passages)
    return passages


def _split(payload: Payload, words: Vocabulary) -> Iterator[Passage]:
    lines = payload.lines
    text = "\n".join(line.text for line in lines)
    columns: list[list[Token]] = []
    row = 0
    while row < len(lines):
        first, line = row, lines[row]
        row += 1
        if line.kind is not Kind.TABLE:
            columns = []
        worded = line.kind in (Kind.TEXT, Kind.HEADING, Kind.TABLE) or (
            line.kind is Kind.QUOTE and _is_callout(lines, first)
        )
        if not worded or (line.kind is Kind.TABLE and is_table_rule(line.text)):
            continue
        while line.kind is Kind.TEXT and row < len(lines) and wraps(lines[row - 1], lines[row], words, text):
            row += 1
        passage = Passage(first, line, words.tokenize(text, line.start + _first_word(line), lines[row - 1].end))
        if line.kind is Kind.TABLE:
            passage.cells, passage.columns = _cells(passage.tokens), columns
            if row < len(lines) and is_table_rule(lines[row].text):
                columns = passage.cells
                continue
        passage.sentences = split_sentences(passage.tokens)
        if passage.sentences or line.kind is Kind.HEADING:
            yield passage


def _is_callout(lines: list[Line], row: int) -> bool:
    return any(_CALLOUT.match(line.text) for line in lines[max(0, row - 1) : row + 1] if line.kind is Kind.QUOTE)


def _first_word(line: Line) -> int:
    return line.text.find(">") + 1 if line.kind is Kind.QUOTE else label_end(line)


def _cells(tokens: list[Token]) -> list[list[Token]]:
    cells: list[list[Token]] = [[]]
    for token in tokens[1:] if tokens and tokens[0].text == "|" else tokens:
        if token.raw == "|":
            cells.append([])
        else:
            cells[-1].append(token)
    return cells if cells[-1] else cells[:-1]


def _assign_scopes(lines: list[Line], passages: list[Passage]) -> None:
    sections: list[tuple[int, Scope]] = []
    leads: list[tuple[Passage, Scope]] = []
    tagged = _rows_in_example_tags(lines)
    previous: Passage | None = None
    for passage in passages:
        line = passage.line
        while leads and not _leads_into(leads[-1][0], previous, passage, lines):
            leads.pop()
        inherited = leads[-1][1] if leads else Scope.PLAIN
        if line.kind is Kind.HEADING:
            while sections and sections[-1][0] >= line.level:
                sections.pop()
        section = Scope.SAMPLE if passage.row in tagged else sections[-1][1] if sections else Scope.PLAIN
        passage.lead = leads[-1][0] if leads else None
        passage.direct = inherited is not Scope.PLAIN
        passage.scope = inherited if passage.direct else section
        own = _scope_under(passage)
        if line.kind is Kind.HEADING:
            # A title names the whole document; and a template may have headings of its own.
            is_title = line.level == 1 and passage is passages[0] and own is not Scope.STATUS
            kept = passage.scope is Scope.SAMPLE or own in (None, Scope.PLAIN) or is_title
            sections.append((line.level, passage.scope if kept or own is None else own))
            leads.clear()
        elif own is not None:
            binding = passage.scope not in (Scope.PLAIN, Scope.STATUS) and (
                passage.direct or passage.scope is Scope.SAMPLE
            )
            leads.append((passage, passage.scope if binding else inherited if own is Scope.PLAIN else own))
        previous = passage


def _rows_in_example_tags(lines: list[Line]) -> set[int]:
    rows, inside = set(), False
    for row, line in enumerate(lines):
        if line.kind is Kind.MARKUP and (tag := _EXAMPLE_TAG.match(line.text)):
            inside = not tag[1]
        elif inside:
            rows.add(row)
    return rows


def _leads_into(lead: Passage, previous: Passage | None, passage: Passage, lines: list[Line]) -> bool:
    """Whether a passage is still part of the block that a lead-in announced."""
    line = passage.line
    if label_end(line) > line.content or previous is None:
        return False
    if lead.line.marker:
        return line.indent > lead.line.indent
    if previous is lead:
        between = lines[lead.row + 1 : passage.row]
        if any(other.kind in (Kind.FENCE, Kind.QUOTE, Kind.QUERY) for other in between):
            return False
        if line.kind is Kind.HEADING:
            return lead.tokens[-1].text == ":"
        return lead.tokens[-1].text == ":" or bool(line.marker) or line.kind is Kind.TABLE or len(lead.tokens) < 6
    if line.kind is Kind.HEADING or (
        not line.marker and line.indent <= lead.line.indent and passage.tokens[-1].text == ":"
    ):
        return False
    if lines[passage.row - 1].kind is not Kind.BLANK:
        return bool(line.marker) or not previous.line.marker or line.indent > 0
    return line.indent > lead.line.indent or (bool(line.marker) and line.marker[-1:] == previous.line.marker[-1:])


def _scope_under(passage: Passage) -> Scope | None:
    """What a passage makes of the block under it, or None if it introduces nothing."""
    if not passage.sentences or passage.line.kind is Kind.TABLE:
        return None
    last = passage.sentences[-1]
    text = passage.line.text.strip()
    titled = passage.line.kind is Kind.HEADING or (text[:2] == "**" == text[-2:] and len(passage.tokens) < 8)
    # A short line with no full stop is a title too, as in `Acceptance criteria` or `Page me if`.
    unfinished = (
        "punct" not in last.tokens[-1].tags and not passage.line.marker and len(passage.tokens) < 9 and ":" not in text
    )
    if titled or unfinished or last.tokens[-1].text == ":":
        return announced_scope(last, titled or unfinished)
    if (
        passage.line.marker
        or not last.tags.isdisjoint({"sample", "criteria"})
        or "following" in text
        or "below" in text
    ):
        scope = announced_scope(last, False)
        return scope if scope is not Scope.STATUS and (passage.line.marker or last.orders()) else Scope.PLAIN
    return None


def announced_scope(sentence: Sentence, titled: bool) -> Scope:
    moods = {clause.mood for clause in sentence.clauses}
    scope = label_scope(sentence.tokens)
    if scope is Scope.SAMPLE:
        return scope
    if Mood.BAN in moods or sentence.tokens[0].any("ban") or sentence.tokens[0].text == "not":
        return Scope.BANNED if len(sentence.tokens) < 14 else Scope.CRITERIA
    if any(token.text in ("order", "priority", "priorities") for token in sentence.tokens[-2:]):
        return Scope.CRITERIA
    if scope is Scope.STATUS and titled and Mood.CONDITION not in moods and not sentence.orders():
        return scope
    if sentence.conditional or Mood.SUPPOSED in moods or sentence.tags & {"condition", "modal"}:
        return Scope.CRITERIA
    verbs = [clause.verb for clause in sentence.orders() if clause.verb]
    if any(verb.any("speech") or verb.text in ("fill", "summarise", "summarize", "produce") for verb in verbs):
        return Scope.SAMPLE
    if any(
        verb.any("checking")
        or verb.text in ("look", "classify", "label", "treat", "find", "identify", "stop", "skip", "escalate", "do")
        for verb in verbs
    ):
        return Scope.CRITERIA
    return scope


def label_scope(tokens: list[Token]) -> Scope:
    """What a label such as `Exit condition`, `Example` or `Current status` announces."""
    tags = tags_of(tokens)
    words = [token.text for token in tokens if "word" in token.tags]
    if not words:
        return Scope.PLAIN
    cues = {token.text for token in tokens if "sample" in token.tags}
    if (
        cues - {"good", "bad", "like", "valid", "correct", "wrong", "allowed", "possible", "key"}
        or (words[0] in cues and words[0] != "key")
        or words[-1:] == ["key"] == words[:1]
    ):
        return Scope.SAMPLE
    if any(
        token.any("setting")
        and token.text
        in (
            "target",
            "targets",
            "config",
            "configuration",
            "settings",
            "parameters",
            "limits",
            "thresholds",
            "sla",
            "slas",
            "defaults",
            "deadlines",
            "allocation",
        )
        for token in tokens
    ) and not tags & {"latest", "status"}:
        return Scope.CRITERIA
    if (("like" in cues or "looks like" in words) and "now" not in tags) or (
        words[-1] in ("output", "states", "statuses", "codes", "values", "levels", "reply", "response")
        and "latest" not in tags
    ):
        return Scope.SAMPLE
    if "condition" in tags or (
        (
            not tags_of(tokens[-2:]) & {"ci", "service"}
            or "criteria" in tags_of(tokens[-2:-1] if tokens[-1].text == ":" else tokens[-1:])
        )
        and any("criteria" in token.tags and not token.any(*TOPICS) for token in tokens)
    ):
        return Scope.CRITERIA
    if words[0] in ("before", "after", "do", "always") or words[-1] in (
        "verification",
        "validation",
        "verify",
        "check",
        "ensure",
        "confirm",
    ):
        return Scope.CRITERIA if "latest" not in tags else Scope.STATUS
    if not tags.isdisjoint({"status", "latest", "now"}) and not (has_finite_verb(tokens) and len(words) > 8):
        return Scope.STATUS
    return Scope.PLAIN
