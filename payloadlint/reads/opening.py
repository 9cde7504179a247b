"""How a payload opens: does it read live state before it reasons?"""

import os
import re
from itertools import takewhile
from typing import NamedTuple

from payloadlint.config.project import upwards
from payloadlint.lint.problems import Severity
from payloadlint.payload.model import Block, Line, Payload, Query
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import wordset
from payloadlint.reads.first.vocabulary import words
from payloadlint.shell.meaning import is_live
from payloadlint.text.source import STDIN, Span

MOST_PROSE_LINES = 3
# With the verbs that read.
_SETTING_UP = wordset("run call use execute open get find see identify verify")
_RENDER_FLAG_WITH_VALUE = r"--(?:set|arg|key|name|jobs|format|replay|[\w-]*timeout)"
_RENDER = rf"""payloadlint render(?: +(?:{_RENDER_FLAG_WITH_VALUE} +\S+|-[^\s`]+))* +("[^"]+"|'[^']+'|[^\s`'"|;&)]+)"""


class Opening(NamedTuple):
    """`fault` is None when all is well; else `missing`, `later-step`, `prose` or `decision`."""

    fault: str | None
    rows: range  # the first step, or the whole body if there are no steps
    deadline: int  # the last row on which the query would have been in time
    query: Query | None = None  # the first live one
    decision: Span | None = None
    delegates: bool = False  # the first step runs `payloadlint render`
    absent: str | None = None  # the file that it would render, if there is no such file
    late_read: int | None = None  # the row that tells the agent to read, where that comes too late
    severity: Severity = "error"


def read_opening(payload: Payload, passages: list[Passage]) -> Opening:
    lines = payload.lines
    rows = range(*payload.steps[0]) if payload.steps else range(len(lines))
    deadline = _last_row_in_time(lines, rows, labelled=bool(payload.steps))
    sound = Opening(None, rows, deadline)
    reach = rows.stop if payload.steps else deadline + 2
    rendered = [name for line in lines[:reach] if "payloadlint" in line.text for name in re.findall(_RENDER, line.text)]
    if any(_may_exist(name, payload) for name in rendered):
        return sound._replace(delegates=True)
    if payload.host.prerun:
        return sound
    by_query = _by_its_queries(payload, passages, sound)
    if rendered:
        has_its_own = by_query.fault is None and by_query.query and "payloadlint" not in by_query.query.command
        return (
            by_query if has_its_own else sound._replace(fault="missing", absent=rendered[0].strip("\"'").rstrip(".,"))
        )
    if by_query.fault is None or payload.host.name == "payloadlint":
        return by_query
    by_orders = _by_its_orders(payload, passages, sound)
    return by_query if by_orders.fault and by_query.query else by_orders


def _may_exist(name: str, payload: Payload) -> bool:
    """From the working folder, or from any folder above the prompt, since its host does not say where it starts."""
    name = re.sub(r"^\$\{?CLAUDE_(?:PROJECT|SKILL)_DIR\}?/", "", name.strip("\"'"))
    path = os.path.expanduser(re.sub(r"^\$\{?HOME\}?/", "~/", name))
    if re.search(r"[$<{]", path):
        return True
    own = "." if payload.source.path == STDIN else os.path.dirname(payload.source.path)
    folders = (payload.cwd, *upwards(own))
    return any(os.path.isfile(os.path.join(folder, each)) for folder in folders for each in (path, path.rstrip(".,")))


def _by_its_orders(payload: Payload, passages: list[Passage], sound: Opening) -> Opening:
    from payloadlint.reads.first.timing import first_read_fault

    fault = first_read_fault(payload, passages)
    return sound._replace(fault="missing", late_read=fault.late_read, severity=fault.severity) if fault else sound


def _by_its_queries(payload: Payload, passages: list[Passage], sound: Opening) -> Opening:
    rows, deadline = sound.rows, sound.deadline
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
    if any(each.verb and each.verb.text in words("deciding") for each in sentence.orders()):
        return True
    # `When you wake, run this` and `Check whether…` set up the query rather than branch on its output.
    branches = any(
        (clause.mood is Mood.CONDITION or clause.link == "reason")
        and not clause.tokens[0].any("person")
        and clause.opener not in ("whether", "so that", "in order")
        for clause in sentence.clauses
    )
    return branches and not all(verb.text in _SETTING_UP or verb.text in words("reading") for verb in verbs)
