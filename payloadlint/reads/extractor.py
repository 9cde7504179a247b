"""Finding where a prompt tells the agent to read, and what it reads there."""

import heapq
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Literal, NamedTuple

from payloadlint.payload.model import Block, Payload
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token
from payloadlint.reads.commands import command_lines, commands_in, script_in
from payloadlint.reads.vocabulary import is_a_state_file, words
from payloadlint.reads.wording import asks_for_a_read, is_a_standing_rule, is_among_rules


class Read(NamedTuple):
    """One thing that a prompt has the agent read."""

    kind: Literal["command", "file", "subject"]
    text: str  # the command, the file's path, or the words that name anything else, such as an inbox
    offset: int
    work_before: int  # how many orders to change something stand before it


def find_reads(payload: Payload, passages: list[Passage], rows: range | None = None) -> Iterator[Read]:
    """The reads in these passages and in the code fences, in the order of the text. `rows` limits the fences."""
    work = 0
    for block in in_order(payload, passages, rows):
        if isinstance(block, range):
            first = next((line for line in command_lines(payload, block) if line.may_read), None)
            if first and (rows is None or payload.source.row(first.offset) in rows):
                yield Read("command", script_in(payload, block), first.offset, work)
        elif block.scope is not Scope.BANNED and block.line.checkbox != "x":
            for sentence in block.sentences:
                yield from _reads_in(payload, block, sentence, work)
                if block.line.block is not Block.HEADING and not is_among_rules(block):
                    work += _work_in(sentence)


def in_order(payload: Payload, passages: list[Passage], rows: range | None = None) -> Iterator[Passage | range]:
    """The passages, with the rows of each code fence in its place among them."""
    fences = payload.fences
    if rows is not None:
        first, last = (bisect_left(fences, row, key=lambda fence: fence.start) for row in (rows.start, rows.stop))
        fences = fences[first:last]
    fences = [fence for fence in fences if payload.lines[fence.start].block is Block.FENCE]
    return heapq.merge(passages, fences, key=lambda block: block.start if isinstance(block, range) else block.row)


def _reads_in(payload: Payload, passage: Passage, sentence: Sentence, work: int) -> list[Read]:
    tokens = sentence.affirmed()
    if not tokens or is_a_standing_rule(passage, tokens):
        return []
    commands = commands_in(payload, sentence)
    reads = [Read("command", command.text, command.offset, work) for command in commands if command.may_read]
    if not asks_for_a_read(passage, sentence):
        return reads + files_in(payload, tokens, work) if _is_listed_to_read(passage) else reads
    reads += files_in(payload, tokens, work)
    if not (reads or (commands and len(sentence.clauses) == 1)):
        reads.append(subject_of(tokens, work))
    return sorted(reads, key=lambda read: read.offset)


def _is_listed_to_read(item: Passage) -> bool:
    """Whether a passage stands under a lead-in such as `Read these files:`."""
    if item.lead is None or not item.lead.ends_in_colon:
        return False
    return any(clause.verb and clause.verb.text in words("reading") for clause in item.lead.sentences[-1].orders())


def files_in(payload: Payload, tokens: list[Token], work: int = 0) -> list[Read]:
    """The files among these words that hold state."""
    found = []
    for token in filter(is_a_state_file, tokens):
        # A leading dot, or a slot such as `<folder>`, is part of the path and not of the word.
        before = payload.source.text[max(0, token.start - 200) : token.end]
        path = re.split(r"""[\s(\["']""", before.rstrip("`\"'"))[-1].lstrip("`*@")
        found.append(Read("file", path, token.start, work))
    return found


def subject_of(tokens: list[Token], work: int = 0) -> Read:
    """A read of whatever these words speak of."""
    text = " ".join(token.raw for token in tokens if not token.any("quote"))
    return Read("subject", text, tokens[0].start, work)


def _work_in(sentence: Sentence) -> int:
    """How much a sentence has the agent change. A decision counts twice, since it needs the state most."""
    verbs = [clause.verb.text.partition(" ")[0] for clause in sentence.orders() if clause.verb]
    if verbs and verbs[0] in words("deciding"):
        return 2
    return 0 if words("changing").isdisjoint(verbs) else 1
