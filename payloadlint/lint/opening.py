"""How a payload opens: does it read live state before it reasons?"""

import re
from itertools import takewhile
from typing import NamedTuple

from payloadlint.payload.model import Block, Line, Payload, Query
from payloadlint.prose.clauses import Mood
from payloadlint.prose.passages import Passage
from payloadlint.prose.sentences import Sentence
from payloadlint.shell.meaning import is_live, programs
from payloadlint.text.source import Span

MOST_PROSE_LINES = 3
_READING_VERBS = {"run", "read", "check", "fetch", "list", "query", "look", "open", "get", "inspect", "search", "scan"}
_READING_VERBS |= {"call", "use", "review", "pull", "poll", "execute", "load", "gather", "collect", "find", "examine"}
_READING_VERBS |= {"verify", "count", "detect", "download", "analyze", "analyse", "see", "identify", "monitor", "watch"}


class Opening(NamedTuple):
    """`fault` is None when all is well; else `missing`, `later-step`, `prose` or `decision`."""

    fault: str | None
    rows: range  # the first step, or the whole body if there are no steps
    deadline: int  # the last row on which the query would have been in time
    query: Query | None = None  # the first live one
    decision: Span | None = None
    delegates: bool = False  # the first step runs `payloadlint render`


def read_opening(payload: Payload, passages: list[Passage]) -> Opening:
    lines = payload.lines
    rows = range(*payload.steps[0]) if payload.steps else range(len(lines))
    deadline = _last_row_in_time(lines, rows, labelled=bool(payload.steps))
    reach = rows.stop if payload.steps else deadline + 2
    if any("payloadlint render " in line.text for line in lines[:reach]):
        return Opening(None, rows, deadline, delegates=True)
    if payload.host.name == "verbatim" and (payload.host.prerun or _tells_to_read(lines[:reach], passages)):
        return Opening(None, rows, deadline)
    query = next((query for query in payload.running() if is_live(query.command)), None)
    # Only what stands before the query matters, or before the place where a fix would put it.
    early = takewhile(lambda passage: passage.row < min(rows.stop, query.line - 1 if query else deadline + 1), passages)
    prose = [passage for passage in early if passage.row in rows and passage.line.block is not Block.HEADING]
    decision = next((each.span for passage in prose for each in passage.sentences if _is_decision(each)), None)
    fault = None
    if query is None:
        fault = "missing"
    elif query.line > rows.stop:
        fault = "later-step"
    elif decision and payload.source.row(decision.end) < query.line - 1:
        fault = "decision"
    elif query.line - 1 > deadline:
        fault = "prose"
    return Opening(fault, rows, deadline, query, decision)


def _last_row_in_time(lines: list[Line], rows: range, labelled: bool) -> int:
    count = 0
    for row in rows[labelled:]:
        if lines[row].block in (Block.TEXT, Block.QUOTE, Block.TABLE) and not _introduces_frame(lines, row):
            count += 1
            if count > MOST_PROSE_LINES:
                return row
    return rows.stop - 1


def _introduces_frame(lines: list[Line], row: int) -> bool:
    """`Tick frame:`, or the header of a frame table."""
    after = [line for line in lines[row + 1 : row + 6] if line.block not in (Block.BLANK, Block.TABLE)]
    titled = lines[row].block is Block.TABLE or len(lines[row].text.split()) <= 4
    return titled and bool(after) and after[0].block is Block.FRAME


def _is_decision(sentence: Sentence) -> bool:
    verbs = [clause.verb for clause in sentence.clauses if clause.verb]
    if any(each.verb and each.verb.text in ("decide", "escalate", "dispatch", "merge") for each in sentence.orders()):
        return True
    # `When you wake, run this` and `Check whether…` set up the query rather than branch on its output.
    branches = any(
        (clause.mood is Mood.CONDITION or clause.link == "reason")
        and not clause.tokens[0].any("person")
        and clause.opener not in ("whether", "so that", "in order")
        for clause in sentence.clauses
    )
    return branches and not all(verb.text in _READING_VERBS for verb in verbs)


def _tells_to_read(lines: list[Line], passages: list[Passage]) -> bool:
    if any(line.block is Block.FENCE and _names_program(line.text) for line in lines):
        return True
    for passage in takewhile(lambda passage: passage.row < len(lines), passages):
        for sentence in passage.sentences:
            if any(clause.verb and clause.verb.text in _READING_VERBS for clause in sentence.orders()):
                return True
            if sentence.tokens[0].text in _READING_VERBS or any(
                token.any("code") and " " in token.text and _names_program(token.text) for token in sentence.affirmed()
            ):
                return True
    return False


def _names_program(text: str) -> bool:
    first = re.match(r"\s*+(?:\$ |\w++=\"?\$\()?([\w./~-]+)", text)
    return first is not None and (first[1] in programs("known") or "/" in first[1])
