"""The frame: `label: value` lines whose values the renderer owns."""

import re

from payloadlint.payload.model import LAST_TIMES, TIME_FIELDS, Block, Field, Line, field_named
from payloadlint.text.source import Span

_LABEL = re.compile(
    r"(\|[ \t]*+)?[*_`]{0,3}([A-Za-z][A-Za-z _-]{1,30}?)[*_`]{0,3}[ \t]*+(?(1):?[*_`]{0,3}[ \t]*+\||[:：])"
)
_OPEN = re.compile(r"(?:[*_`]{1,3}(?=\s|$))?[ \t]*+[*_`\"]{0,3}")
_PLACEHOLDER = (
    r"<[^<>\n]{1,80}>|\$?\{\{[^{}\n]{1,80}\}\}|\$\(date\b[^()\n]{0,120}\)|!`date\b[^`\n]{0,120}`"
    r"|!date\b[^|\n]{0,120}(?<! )"
    r"|\$?\{[\w -]{1,40}\}|\$[A-Z_]{1,40}|\[[\w -]{1,40}\]|N(?![\w/])"
)
_TIME = (
    r"(?i)\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[AP]M)?"
    r"(?:Z| ?[+-]\d\d(?::?\d\d)?| (?-i:[A-Z]{2,4}))?)?"
    r"|(?:[a-z]{3},? ){1,2} ?\d\d?,? (?:[a-z]{3} )?[\d: ]{4,14}(?:(?-i:[A-Z]{3,4})(?: \d{4})?|[+-]\d{4})?(?<! )"
    r"|\d\d?[./]\d\d?[./]\d{4}(?: \d\d?:\d\d(?::\d\d)?)?|\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?(?: (?-i:[A-Z]{3,4}))?"
    r"|\d{10,13}|never|none|n/a"
)
_WORDED = (Block.TEXT, Block.TABLE, Block.HEADING)
_NUMBER = r"\d{1,15}"
_LITERALS = {"now": [_TIME], **dict.fromkeys(LAST_TIMES, (_TIME, _NUMBER)), "park-threshold": [_NUMBER, "never"]}
# After the value there may only be a remark, so that `Now: 3 things to check` stays prose.
_CLOSE = re.compile(r"[*_`\"]{0,3}[.,;]?[ \t]*+(?:$|[(|#—–←]|//|-+ |<-|ticks?\W*$)")


def find_frame(lines: list[Line]) -> list[Field]:
    fields = []
    for row, line in enumerate(lines):
        text = line.text
        is_labelled = (":" in text or "|" in text or "：" in text) and line.block in _WORDED
        if is_labelled and (field := _read_field(line, row)):
            line.block = Block.FRAME
            fields.append(field)
    return fields


def _read_field(line: Line, row: int) -> Field | None:
    text = line.text
    label = _LABEL.match(text, line.content)
    name = field_named(label[2]) if label else None
    opening = _OPEN.match(text, label.end()) if label and name else None
    if not (label and name and opening):
        return None
    start = opening.end()
    label_span = Span(line.start + label.start(2), line.start + label.end(2))
    patterns = (_PLACEHOLDER, *_LITERALS.get(name, [_NUMBER]))
    for pattern in patterns:
        if (value := re.compile(pattern).match(text, start)) and _CLOSE.match(text, value.end()):
            value_span = Span(line.start + start, line.start + value.end())
            return Field(name, row, label_span, value_span, literal=pattern is not _PLACEHOLDER)
    # `Now:` and `Cycle:` alone may lead into a list; the longer labels can only be the frame.
    if "-" in name and not text[start:].strip(" \t|"):
        return Field(name, row, label_span, Span(line.start + start, line.start + start), literal=False)
    return None


def placeholder_for(name: str) -> str:
    """Return the placeholder that an author writes as this frame field's value."""
    return "$(date -Iseconds)" if name == "now" else "<ISO-8601>" if name in TIME_FIELDS else "<N>"
