"""Tells a wrapped line from one that stands alone, such as `CI: green`. Markdown joins both kinds."""

import re
from collections.abc import Callable
from itertools import takewhile

from payloadlint.payload.model import Block, Line
from payloadlint.payload.steps import label_end
from payloadlint.prose.grammar.tokens import STATES, TOPICS, Token, is_specific, tags_of, wordset
from payloadlint.prose.grammar.verbs import has_finite_verb, imperative_verb

_LABEL = re.compile(r"[*_`]{0,2}[^\s:,.][^:,.]{0,40}[:：][*_`]{0,2}(?:\s|$)|\w+=")
_ITEM = re.compile(r"[^\w\s`\"'(*#<\[—-]|[a-z][.)] |.{0,40}(?:→|->|=>)|\S+ {3}")
_GRAMMAR = wordset("determiner generic preposition conjunction be have modal condition relative reason")
_MID_SENTENCE = (*_GRAMMAR, *STATES, "past", "ing", "verb", "adverb", "plural", "pronoun")
_FULL_LINE = 60
_READ = 200


def wraps(above: Line, line: Line, read: Callable[[int, int], list[Token]]) -> bool:
    """Whether a line continues the one above it. `read` gives the tokens between two offsets."""
    if line.block is not Block.TEXT or line.marker or line.checkbox or label_end(line) > line.content:
        return False
    ending = above.text.rstrip().rstrip("*_")
    start = line.text[line.content : line.content + _FULL_LINE]
    if not ending or ending[-1] in ":：":
        return False
    if ending[-1] in ".!?":
        return start[0].isalpha() and not _LABEL.match(start)
    if ending[-1] in ",(—" or ending.count('"') % 2 or ending.count("`") % 2:
        return True
    before = read(above.start + max(above.content, len(ending) - _READ), above.start + len(ending))
    after = read(line.start + line.content, min(line.end, line.start + line.content + _READ))
    if not (before and after):
        return False
    if _needs_more(before[-1]):
        return True
    if _LABEL.match(start) or _ITEM.match(start) or _starts_afresh(before, after):
        return False
    if len(ending) > _FULL_LINE or start[0] == "(" or line.indent > above.indent or before[-1].text == "that":
        return True
    # Short lines in lower case are a list of notes, unless they began as a sentence.
    return start[0].islower() and (after[0].any(*_MID_SENTENCE) or above.text[above.content].isupper())


def _needs_more(last: Token) -> bool:
    """Whether a line that ends in this word is unfinished, as it is after `the`, `because` or a bare verb."""
    if last.any(*_GRAMMAR):
        return last.text not in ("that", "this")
    return last.any("verb") and not last.any(*TOPICS, *STATES) and "-" not in last.text[3:]


def _starts_afresh(before: list[Token], after: list[Token]) -> bool:
    """Whether a line opens with an order or its own subject, and the line above left no condition open."""
    if after[0].raw[0].isupper() and imperative_verb(after)[0]:
        return True
    last_stop = max((index for index, token in enumerate(before) if token.text in (".", ";")), default=0)
    left_open = tags_of(before[last_stop:]) & {"condition", "checking", "relative", "reason", "modal", "ban"}
    if left_open or after[0].any("be", "have"):
        return False
    clause = list(takewhile(lambda token: not token.any("punct"), after))
    if len(clause) < 2 or clause[0].any("preposition", "conjunction"):
        return False
    if clause[0].any("enum") or (clause[0].any("negation") and "since" in tags_of(clause)):
        return True
    opens = clause[0].any("number") or is_specific(clause[:2]) or clause[0].raw[0].isupper()
    return opens and (has_finite_verb(clause[:5]) or clause[-1].any("state"))
