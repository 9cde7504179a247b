"""Whether a prompt looks after ongoing work, and so should count its ticks."""

import re

from payloadlint.lint.analysis import Analysis
from payloadlint.prose.tokens import text_of
from payloadlint.text.source import Span

_VERBS = r"babysit(?:ting)?|supervis(?:e|ing)|shepherd|monitor|watch|drain|oversee|look after|keep an eye on"
_SUPERVISES = rf"(?:\S+ ){{0,2}}(?:{_VERBS})\b.*\b(?:queue|workers|agents|panes|[pm]rs|(?:pull|merge) requests)\b"


def supervision(analysis: Analysis) -> Span | None:
    """The clause that says so."""
    for _, sentence in analysis.sentences_matching(_VERBS):
        for clause in sentence.clauses:
            if re.match(_SUPERVISES, text_of(clause.tokens)) and clause.tokens[0] in sentence.affirmed():
                return clause.span
    return None
