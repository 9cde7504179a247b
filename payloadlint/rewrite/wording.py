"""Capitals, emphasis and names, which a cut must leave in order."""

import re
from itertools import groupby

from payloadlint.prose.grammar.tokens import Token, span_of
from payloadlint.prose.grammar.verbs import FINITE
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit, replacement

STATUSES = ("state", "weak-state", "enum")
_MARKS = "*_~"
_TITLE_BREAKS = (":", "—", "(", ")", "|", ",", ".")


def in_lower_case(words: list[Token]) -> list[Edit]:
    """Only a common word had its capital from its place. A name keeps it."""
    first = words[0]
    is_common = first.raw.capitalize() == first.raw and first.raw != "I" and first.tags - {"word", "name"}
    is_a_title = not first.any("determiner") and any(word.raw.istitle() for word in words[1:2])
    return [replacement(first.start, first.start + 1, first.raw[0].lower())] if is_common and not is_a_title else []


def outside_marks(text: str, span: Span) -> Span:
    """With the marks of emphasis, and a link's opening bracket, which are in no token."""
    start, end = span
    while start and text[start - 1] in _MARKS + "[.":
        start -= 1
    while text[end : end + 1] and text[end] in _MARKS + "]":
        end += 1
    return Span(start, end)


def unpaired_marks(removed: str) -> str:
    """The emphasis that opens or closes in what goes, and whose other half stays."""
    marks: list[str] = []
    for mark in re.findall(r"\*\*|~~|(?<!\s)\*(?!\w)|(?<!\w)\*(?!\s)", re.sub("`[^`]*`", "x", removed)):
        if mark in marks:
            marks.remove(mark)
        else:
            marks.append(mark)
    return "".join(marks)


def subject_end(text: str, tokens: list[Token]) -> int | None:
    """Where the name of the thing ends, in `PR 41 is blocked` or `PR 41: blocked`."""
    for index, token in enumerate(tokens[1:12], 1):
        if token.any(*FINITE) or token.text in (":", "—", "("):
            is_named = not all(word.any("mark", "pronoun") for word in tokens[:index])
            return outside_marks(text, span_of(tokens[:index])).end if is_named else None
    return None


def name_in(text: str, tokens: list[Token]) -> str:
    """What a title is about, without its status: `Phase 2: Search` in `✅ Phase 2: Search (done 3 May)`."""
    is_numbered = len(tokens) > 2 and tokens[0].raw.isdigit() and tokens[1].text in (".", ")")
    number, tokens = (f"{tokens[0].raw}{tokens[1].raw} ", tokens[2:]) if is_numbered else ("", tokens)
    name: list[Token] = []
    for is_a_break, group in groupby(tokens, lambda token: token.any("mark", *FINITE) or token.text in _TITLE_BREAKS):
        part = list(group)
        if is_a_break:
            if name and any(token.any("mark", *FINITE) or token.text in "(." for token in part):
                break
            continue
        if len(part) > 1 and part[-1].any(*STATUSES) and part[-1].raw.isupper() and not part[0].raw.isupper():
            part.pop()
        reports = [token.any(*STATUSES, "number", "now") for token in part]
        if name and any(reports):
            break
        name += [] if all(reports) else part
    return number + text[name[0].start : name[-1].end].replace("**", "") if name else ""
