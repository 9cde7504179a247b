"""Whether a prompt looks after ongoing work, and so should count its ticks."""

import re

from payloadlint.lint.analysis import Analysis
from payloadlint.prose.grammar.tokens import text_of
from payloadlint.text.source import Span

_VERBS = ("babysit", "supervis", "shepherd", "monitor", "watch", "drain", "oversee", "look after", "keep")
_LEAD_UP = r"(?:\S+ ){0,2}|your \w+ is to "
_TENDING = r"(?:babysit|shepherd|monitor|watch|drain|oversee)(?:t?ing)?|supervis(?:e|ing)|look after|keep an eye on"
_WORK = r"(?:queue|workers|agents|panes|[pm]rs|(?:pull|merge) requests)\b"
_SUPERVISES = rf"(?:{_LEAD_UP})(?:(?:{_TENDING}) (?!for ).*\b{_WORK}|keep .*\b{_WORK} moving)"


def supervision(analysis: Analysis) -> Span | None:
    """The clause that says so."""
    for _, sentence in analysis.sentences_containing(*_VERBS):
        for clause in sentence.clauses:
            if re.match(_SUPERVISES, text_of(clause.tokens)) and clause.tokens[0] in sentence.affirmed():
                return clause.span
    return None
