"""Is the first read in time? That depends on the lines, and the orders to change something, that come before it."""

from typing import NamedTuple

from payloadlint.lint.problems import Severity
from payloadlint.payload.model import Block, Payload
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.reads.first.commands import command_rows
from payloadlint.reads.first.orders import is_among_rules, orders_a_read
from payloadlint.reads.first.vocabulary import matches, words

# A prompt that an agent follows by itself may set the scene first, and name its goal.
_MOST_LINES = 9
_MOST_WORK = 1
_MOST_WORK_FOR_THE_FIRST_STEP = 2
_ROWS_OF_A_START = 4


class Fault(NamedTuple):
    severity: Severity
    late_read: int | None = None  # its row, if there is a read at all


class _Read(NamedTuple):
    row: int
    work_before: int


def first_read_fault(payload: Payload, passages: list[Passage]) -> Fault | None:
    read = _first_read(payload, passages, range(len(payload.lines)))
    if read is None:
        return Fault("error")
    severity = _lateness(payload, read)
    if severity is None or _a_read_opens_the_tick(payload, passages):
        return None
    return Fault(severity, read.row)


def _lateness(payload: Payload, read: _Read) -> Severity | None:
    if payload.steps and read.row < payload.steps[0].end_row:
        return "error" if read.work_before > _MOST_WORK_FOR_THE_FIRST_STEP else None
    lines = sum(line.block not in (Block.BLANK, Block.MARKUP, Block.FRAME) for line in payload.lines[: read.row])
    if read.work_before > _MOST_WORK or lines > _MOST_LINES:
        return "error"
    return "warning" if payload.steps and read.work_before else None


def _a_read_opens_the_tick(payload: Payload, passages: list[Passage]) -> bool:
    """Right under words such as `Each iteration`, however many goals and rules stand above them."""
    for index, title in enumerate(passages):
        if (title.line.block is Block.HEADING or title.ends_in_colon) and matches("start-title", title.line.text):
            rows = range(title.row, min(title.end_row + _ROWS_OF_A_START, len(payload.lines)))
            read = _first_read(payload, passages[index : index + 1 + _ROWS_OF_A_START], rows)
            if read and not read.work_before:
                return True
    return False


def _first_read(payload: Payload, passages: list[Passage], rows: range) -> _Read | None:
    command = next(command_rows(payload, rows), rows.stop)
    work = 0
    for passage in passages:
        if passage.row >= command:
            break
        if passage.scope is Scope.BANNED or passage.line.checkbox == "x":
            continue
        sets_work = passage.line.block is not Block.HEADING and not is_among_rules(passage)
        for sentence in passage.sentences:
            if orders_a_read(passage, sentence):
                return _Read(payload.source.row(sentence.tokens[0].start), work)
            if sets_work:
                work += _work_in(sentence)
    return _Read(command, work) if command in rows else None


def _work_in(sentence: Sentence) -> int:
    """A decision counts twice: it is what the state is needed for most."""
    verbs = [clause.verb.text.partition(" ")[0] for clause in sentence.orders() if clause.verb]
    if verbs and verbs[0] in words("deciding"):
        return 2
    return 0 if words("changing").isdisjoint(verbs) else 1
