"""The files that a prompt speaks of, and the command that shows each."""

import os
import re
import shlex
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.payload.model import Payload
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.reads.subjects import Read
from payloadlint.reads.vetting import is_harmless

_LONGEST_SENTENCE = 2000


class Rank(IntEnum):
    """How plainly the prompt asks for a read."""

    ORDERED = 0
    KEPT = 1  # a file that the agent is told to keep up to date
    STANDING = 2  # a document that seldom changes
    MENTIONED = 3  # only in some cases, or in passing


class Named(NamedTuple):
    rank: Rank
    read: Read
    path: str | None = None  # the file that it reads
    inferred: bool = False  # the prompt names only its subject


@cache
def verbs(kind: str) -> frozenset[str]:
    return frozenset(data.table("reads")["verbs"][kind].split())


@cache
def _paths() -> re.Pattern[str]:
    kinds = "|".join(data.table("reads")["files"]["kinds"].split())
    return re.compile(
        rf"""(?<![^\s`*(\["'@]) (?! (?<=\*)/ | /api/ | [\w.-]+\.(?:com|io|org|net|dev)/ )  # not a glob's end or a URL
        (?:~/|\.{{0,2}}/)? (?:\.?\w[\w.-]*/)*
        (?: (?:(?<=/)|(?!\*)) [\w.*-]*[\w*]\.(?:{kinds}) | (?<=\w/)\*? )                   # a file, or a folder
        (?![^\s`*)\]"',;:.]) (?!\.\w)""",
        re.VERBOSE,
    )


def files_in(payload: Payload, passage: Passage, sentence: Sentence) -> Iterator[Named]:
    # A path's leading dot and a folder's last slash may be in no token.
    start = max(payload.lines[payload.source.row(sentence.span.start)].start, sentence.span.start - 2)
    end = min(sentence.tokens[-1].end + 2, start + _LONGEST_SENTENCE)
    for found in _paths().finditer(payload.source.text, start, end):
        rank = _rank(payload, passage, sentence, found.start())
        if rank is None or _is_the_prompt_itself(payload, found[0]):
            continue
        path = _located(payload, found[0])
        if is_harmless(command := _showing(path)):
            standing = re.search(data.table("reads")["files"]["standing"], path) or path.endswith(("/", "*"))
            yield Named(Rank.STANDING if standing else rank, Read(command, found.start()), path)


def _rank(payload: Payload, passage: Passage, sentence: Sentence, offset: int) -> Rank | None:
    """By the last verb before the file, in its sentence or else in the lead-in."""
    affirmed = sentence.affirmed()
    own = next((token for token in affirmed if token.start - 2 <= offset < token.end), None)
    if own is None or (own.any("code", "quote") and " " in own.raw):
        return None  # banned, an argument of some command, or the end of a longer name
    if payload.source.text[offset - 1 : offset] == "@":
        return Rank.ORDERED
    lead = passage.lead.sentences[-1].affirmed() if passage.lead and passage.lead.sentences else []
    ordering = {clause.verb for clause in sentence.clauses}
    for token in reversed([*lead, *(token for token in affirmed if token.end <= offset)]):
        if token.text in verbs("reading"):
            return Rank.ORDERED
        if token.text in verbs("keeping"):
            return Rank.KEPT
        if token in ordering and token.text not in verbs("using"):
            return None
    is_a_record = re.search(data.table("reads")["files"]["records"], payload.text_at(sentence.span))
    return Rank.KEPT if sentence.orders() or is_a_record else None


def _is_the_prompt_itself(payload: Payload, path: str) -> bool:
    """Or the prompt that it was rewritten from. Reading either would bring its claims back."""
    name = os.path.basename(path)
    comments = map(payload.text_at, payload.comments)
    return name == os.path.basename(payload.source.path) or any(f"removed from {name} " in each for each in comments)


def _located(payload: Payload, path: str) -> str:
    """A path as a query must write it. A prompt in a subfolder may mean the files beside it."""
    beside = os.path.join(os.path.dirname(os.path.realpath(payload.source.path)), path)
    if os.path.exists(os.path.join(payload.cwd, path)) or not os.path.exists(beside):
        return path
    return os.path.relpath(beside, payload.cwd) + "/" * path.endswith("/")


def _showing(path: str) -> str:
    path = f"./{path}" if path.startswith("-") else path
    written = path.replace("YYYY-MM-DD", "$(date +%F)") if re.fullmatch(r"[\w~./*-]+", path) else shlex.quote(path)
    if path.endswith("/") or "*" in path:
        return f"ls -lt {written}"
    return f"tail -n 100 {written}" if re.search(data.table("reads")["files"]["logs"], path) else f"cat {written}"
