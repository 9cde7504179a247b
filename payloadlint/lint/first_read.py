"""Whether a payload reads live state before it reasons. `live-query-first` and `long-payload` report the answer."""

import os
import re
from itertools import chain, takewhile
from typing import Literal, NamedTuple

from payloadlint.config.project import upwards
from payloadlint.lint.problems import Severity
from payloadlint.payload.model import Block, Line, Payload, Query
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.reads.vocabulary import is_a_file, is_english, words
from payloadlint.shell.effects import Effect, effect
from payloadlint.shell.meaning import is_live
from payloadlint.text.source import STDIN, Span

MOST_PROSE_LINES = 3
# A prompt whose reads are left to the agent may set the scene first, and name its goal.
_MOST_LINES = 9
_MOST_WORK = 1
_MOST_WORK_IN_THE_FIRST_STEP = 2
_UNSPOKEN = (Block.BLANK, Block.HEADING, Block.MARKUP)
_HAS_A_STATE = ("pr", "queue", "issue", "ci", "git", "worker", "service", "status")
_SLASH_COMMAND = r"/[a-z][\w:-]*(?: |$)"
# An expression, a variable, an import or a name such as `weekly-digest`, alone on its line.
_STANDS_FOR_OTHER_TEXT = r"\$?\{\{.*\}\}|\{%.*%\}|\$\(.*\)|\$\{?\w+\}?|@(?:(?:import|include)\?? +)?\S+|\w+(?:-\w+)+"
_RENDER_FLAG_WITH_VALUE = r"--(?:set|arg|key|name|jobs|format|replay|[\w-]*timeout)"
_RENDER = rf"""payloadlint render(?: +(?:{_RENDER_FLAG_WITH_VALUE} +\S+|-[^\s`]+))* +("[^"]+"|'[^']+'|[^\s`'"|;&)]+)"""


class Opening(NamedTuple):
    """How a payload opens. Its `fault` is None when it reads in time."""

    fault: Literal["missing", "writes", "later-step", "prose", "decision"] | None
    rows: range  # the first step, or the whole body if there are no steps
    deadline: int  # the last row on which the query would have been in time
    query: Query | None = None  # the first live one
    decision: Span | None = None
    delegates: bool = False  # the first step runs `payloadlint render`
    absent: str | None = None  # the file that it would render, if there is no such file
    severity: Severity = "error"


def judge_opening(payload: Payload, passages: list[Passage]) -> Opening:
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
    by_query = _judge_queries(payload, passages, sound)
    if rendered:
        if by_query.fault is None and by_query.query and "payloadlint" not in by_query.query.command:
            return by_query
        return sound._replace(fault="missing", absent=rendered[0].strip("\"'").rstrip(".,"))
    if by_query.fault is None or not payload.host.is_foreign:
        return by_query
    if _orders_a_read(payload, passages) or _cannot_be_judged(payload, passages):
        return sound
    # Whether prose orders a read is a guess, so it fails no check.
    return by_query._replace(severity="warning")


def _cannot_be_judged(payload: Payload, passages: list[Passage]) -> bool:
    """Whether the orders are in words that we cannot read, or are somewhere else, or need nothing to be read."""
    said = [line.text.strip() for line in payload.lines if line.block not in _UNSPOKEN]
    if all(re.fullmatch(_STANDS_FOR_OTHER_TEXT, line) for line in said):
        return True
    tokens = [token for passage in passages for token in passage.tokens]
    if not is_english(tokens):
        return True
    sentences = [sentence for passage in passages for sentence in passage.sentences]
    if any(map(_hands_over, sentences[:1])):
        return True
    verbs = {clause.verb.text for sentence in sentences for clause in sentence.orders() if clause.verb}
    asks_about_state = any(not each.tags.isdisjoint(_HAS_A_STATE) for each in sentences if each.orders())
    return bool(verbs) and verbs <= words("answering") and not asks_about_state


def _hands_over(sentence: Sentence) -> bool:
    """Whether a sentence opens by handing over to a slash command or to another prompt, which may do the reading."""
    opening = sentence.affirmed()[:3]
    files = (token.text for token in opening if is_a_file(token) or token.any("slot"))
    return any("prompt" in name for name in files) or any(re.match(_SLASH_COMMAND, token.text) for token in opening)


def _may_exist(name: str, payload: Payload) -> bool:
    """Whether a file is in the working folder or any folder above the prompt, whose host may start in any of them."""
    name = re.sub(r"^\$\{?CLAUDE_(?:PROJECT|SKILL)_DIR\}?/", "", name.strip("\"'"))
    path = os.path.expanduser(re.sub(r"^\$\{?HOME\}?/", "~/", name))
    if re.search(r"[$<{]", path):
        return True
    own = "." if payload.source.path == STDIN else os.path.dirname(payload.source.path)
    folders = (payload.cwd, *upwards(own))
    return any(os.path.isfile(os.path.join(folder, each)) for folder in folders for each in (path, path.rstrip(".,")))


def _judge_queries(payload: Payload, passages: list[Passage], sound: Opening) -> Opening:
    live = (query for query in payload.running() if is_live(query.command))
    query = next(live, None)
    opening = _judge_query(payload, passages, sound, query)
    if query is None or opening.fault or effect(query.command) is not Effect.WRITES:
        return opening
    reader = next((each for each in live if effect(each.command) is not Effect.WRITES), None)
    after_it = _judge_query(payload, passages, sound, reader)
    # `mutating-query` gives the error. An author who has switched that off must not be stopped by this one.
    return opening._replace(fault="writes", severity="warning") if after_it.fault else after_it


def _judge_query(payload: Payload, passages: list[Passage], sound: Opening, query: Query | None) -> Opening:
    rows, deadline = sound.rows, sound.deadline
    # Only what stands before the query matters, or before the place where a fix would put it.
    early = takewhile(lambda passage: passage.row < min(rows.stop, query.line - 1 if query else deadline + 1), passages)
    prose = [passage for passage in early if passage.row in rows and passage.line.block is not Block.HEADING]
    decision = next((each.span for passage in prose for each in passage.sentences if _is_decision(each)), None)
    opening = sound._replace(query=query, decision=decision)
    if query is None:
        return opening._replace(fault="missing")
    if query.line > rows.stop:
        return opening._replace(fault="later-step")
    if decision and payload.source.row(decision.end) < query.line - 1:
        return opening._replace(fault="decision")
    return opening._replace(fault="prose") if query.line - 1 > deadline else opening


def _last_row_in_time(lines: list[Line], rows: range, labelled: bool) -> int:
    count = 0
    for row in rows[1:] if labelled else rows:
        if lines[row].block in (Block.TEXT, Block.QUOTE, Block.TABLE) and not _introduces_frame(lines, row):
            count += 1
            if count > MOST_PROSE_LINES:
                return row
    return rows.stop - 1


def _introduces_frame(lines: list[Line], row: int) -> bool:
    """Whether this row is a title such as `Tick frame:`, or the header of a frame's table."""
    after = [line for line in lines[row + 1 : row + 6] if line.block not in (Block.BLANK, Block.TABLE)]
    titled = lines[row].block is Block.TABLE or len(lines[row].text.split()) <= 4
    return titled and bool(after) and after[0].block is Block.FRAME


def _is_decision(sentence: Sentence) -> bool:
    if any(each.verb and each.verb.text in words("deciding") for each in sentence.orders()):
        return True
    # `When you wake, run this` and `Check whether…` set up the query rather than branch on its output.
    branches = any(
        (clause.mood is Mood.CONDITION or clause.link == "reason")
        and not clause.tokens[0].any("person")
        and clause.opener not in ("whether", "so that", "in order")
        for clause in sentence.clauses
    )
    verbs = {clause.verb.text for clause in sentence.clauses if clause.verb}
    return branches and bool(verbs - words("reading") - words("running") - words("setting-up"))


def _orders_a_read(payload: Payload, passages: list[Passage]) -> bool:
    """Whether a prompt names a file or a command to read anywhere, or opens by having anything else looked at."""
    from payloadlint.reads.extractor import find_reads

    reads = find_reads(payload, passages)
    first = next(reads, None)
    if first is None:
        return False
    is_in_time = not _is_late(payload, passages, payload.source.row(first.offset), first.work_before)
    return is_in_time or any(read.kind != "subject" for read in chain([first], reads))


def _is_late(payload: Payload, passages: list[Passage], row: int, work_before: int) -> bool:
    """Whether too much work or text stands before this row. Standing rules may come first at any length."""
    from payloadlint.reads.wording import is_among_rules

    if payload.steps and row < payload.steps[0].end_row:
        return work_before > _MOST_WORK_IN_THE_FIRST_STEP
    lines = sum(line.block not in (Block.BLANK, Block.MARKUP, Block.FRAME) for line in payload.lines[:row])
    rules = sum(each.end_row - each.row for each in passages if each.end_row <= row and is_among_rules(each))
    return work_before > _MOST_WORK or lines - rules > _MOST_LINES
