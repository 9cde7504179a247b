"""Help that works when pasted: a query where one is sure, and otherwise what to ask."""

import os
import re
from itertools import chain

from payloadlint.config import data
from payloadlint.lint.analysis import Analysis
from payloadlint.payload.model import Host, Payload
from payloadlint.prose.claims.judge import Claim
from payloadlint.reads.subjects import Read, read_about

_PATH = r"(?<![^\s`*\"'(])(?:\.?\w[\w.-]*/)*\w[\w.-]*\.[a-z]\w{1,7}\b(?!/)"
_OPENING = 6000  # characters


def written_for(host: Host, command: str) -> str:
    """A query in the form that this host acts on."""
    if "line" in host.forms:
        return f"!{command}"
    if "inline" in host.forms:
        return f"!`{command}`"
    return f"!{{{command}}}" if "braces" in host.forms else f"Run `{command}`"


def advice_for(claim: Claim, analysis: Analysis) -> str:
    if read := read_for(claim, analysis.payload):
        return f"delete it and ask on each tick: {written_for(analysis.payload.host, read.command)}"
    return f"delete it, and on each tick {_what_to_ask(claim)}"


def opening_advice(analysis: Analysis) -> str:
    """How to open with a read: the prompt's own, or one for what it claims."""
    from payloadlint.reads.named import first_read_to_paste

    payload = analysis.payload
    claimed = (read_for(claim, payload) for claim in analysis.claims if claim.sure and claim.span.start < _OPENING)
    if read := next(filter(None, chain([first_read_to_paste(analysis, _OPENING)], claimed)), None):
        return f"start the first step with: {written_for(payload.host, read.command)}"
    if not payload.host.forms:
        return "start by telling the agent what to read or run to learn how things stand"
    return (
        f"start with a command that reads what the prompt acts on, in the form {written_for(payload.host, 'COMMAND')}"
    )


def read_for(claim: Claim, payload: Payload) -> Read | None:
    """The query that is sure to answer for a claim."""
    # `It is still blocked` takes its subject from the sentence.
    span = claim.sentence.span if claim.tokens[0].any("pronoun") else claim.span
    words = payload.text_at(span)[:400]
    return read_about(payload, words, span.start) or _listing(payload, words, span.start)


def _listing(payload: Payload, words: str, offset: int) -> Read | None:
    """For a claim about a file that is there."""
    subject = re.match(rf"(?i:the |our )?[`*]*({_PATH})[`*]* (?:is|was|has not|hasn't)\b", words)
    if subject and os.path.isfile(os.path.join(payload.cwd, subject[1])):
        return Read(f"ls -l {subject[1]}", offset)
    return None


def _what_to_ask(claim: Claim) -> str:
    """By the first topic among its words, since the subject comes first in English."""
    questions: dict[str, str] = data.table("suggestions")["ask"]
    asked = (question for token in claim.tokens for topic, question in questions.items() if token.any(topic))
    return next(asked, questions["figure"])
