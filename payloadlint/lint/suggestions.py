"""Help that works when pasted: a query where one is sure to answer, and otherwise what to ask."""

import os
import re

from payloadlint.config import data
from payloadlint.lint.analysis import Analysis
from payloadlint.payload.model import Host, Payload
from payloadlint.prose.claims.judge import Claim
from payloadlint.reads.subjects import Suggestion, queries_about

_PATH = r"(?<![^\s`*\"'(])(?:\.?\w[\w.-]*/)*\w[\w.-]*\.[a-z]\w{1,7}\b(?!/)"


def written_for(host: Host, command: str) -> str:
    """A query in the form that this host acts on."""
    if "line" in host.forms:
        return f"!{command}"
    if "inline" in host.forms:
        return f"!`{command}`"
    return f"!{{{command}}}" if "braces" in host.forms else f"Run `{command}`"


def advice_for(claim: Claim, analysis: Analysis) -> str:
    """What to write in place of a claim."""
    if queries := queries_for(claim, analysis.payload):
        each = ", for each one" if len(queries) > 1 else ""
        return f"delete it and ask on each tick{each}: {written_for(analysis.payload.host, queries[0].command)}"
    # The first topic among its words decides, since the subject comes first in English.
    questions: dict[str, str] = data.table("suggestions")["ask"]
    asked = (question for token in claim.tokens for topic, question in questions.items() if token.any(topic))
    return f"delete it, and on each tick {next(asked, questions['figure'])}"


def queries_for(claim: Claim, payload: Payload) -> list[Suggestion]:
    """The queries that are sure to answer for a claim."""
    # `It is still blocked` takes its subject from the sentence.
    span = claim.sentence.span if claim.tokens[0].any("pronoun") else claim.span
    text = payload.text_at(span)[:400]
    if queries := queries_about(payload, text, span.start):
        return queries
    file = re.match(rf"(?i:the |our )?[`*]*({_PATH})[`*]* (?:is|was|has not|hasn't)\b", text)
    if file and os.path.isfile(os.path.join(payload.cwd, file[1])):
        return [Suggestion(f"ls -l {file[1]}", span.start)]
    return []
