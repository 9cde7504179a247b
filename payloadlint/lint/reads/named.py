"""The commands and files that a prompt tells the agent to read on every tick."""

import os
import re
import shlex
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.reads.subjects import Read, read_about
from payloadlint.lint.reads.vetting import is_harmless, is_plain_read, is_secret, runs_tests
from payloadlint.payload.model import Payload
from payloadlint.prose.clauses import Mood
from payloadlint.prose.passages import Passage, Scope
from payloadlint.prose.sentences import Sentence
from payloadlint.shell.meaning import programs
from payloadlint.shell.syntax import parse_script

_SHELL_FENCES = ("", "bash", "sh", "shell", "zsh", "console")
_PATH = r"(?<![^\s`*(\[\"'@])(?!(?<=\*)/|/api/|[\w.-]+\.(?:com|io|org|net|dev)/)(?:~/|\.{0,2}/)?(?:\.?\w[\w.-]*/)*"
_TODAY = "YYYY-MM-DD"
# What stands under these is not for every tick.
_A_SPECIAL_CASE = (
    r"(?i)\W*(?:if|unless|otherwise|on (?:fail|error)|in case|troubleshoot|when (?!you wake|trigger|invok|this))"
)
_EVERY_TICK = r"(?i)\b(?:each|every|wake|woken|triggered|invoked|fires|starts?|exists?|present)\b"
_AFTER_WORK = r"(?i)\bafter (?!wak)|\bbefore (?:you |each |every )?(?:commit|push|merg|finish|mark|declar)"
_ENGLISH = r" (?:and|then|to|the|for|if|or|first|in|with|before|after|—|→) |[.,:]$|\s\("


class Rank(IntEnum):
    """How plainly the prompt asks for a read."""

    ORDERED = 0
    KEPT = 1  # a file that the agent is told to keep up to date
    STANDING = 2  # a document that seldom changes
    MENTIONED = 3  # a file or a subject that it speaks of only in some cases, or in passing


class Named(NamedTuple):
    rank: Rank
    read: Read
    path: str | None = None  # the file that it reads
    inferred: bool = False  # the prompt names only its subject


def named_reads(analysis: Analysis) -> list[Named]:
    """Those of the best rank that there is, in the order of the text."""
    payload = analysis.payload
    passages = list(_for_every_tick(analysis))
    found = list(_in_fences(analysis, passages))
    for passage in passages:
        for sentence in passage.sentences:
            found += _in_sentence(payload, passage, sentence)
    if not found:
        found = [named._replace(rank=Rank.MENTIONED) for named in _mentioned(analysis)]
    found.sort(key=lambda named: named.read.offset)
    # Later on, a test run checks the agent's own work.
    found = [
        named
        for named in found
        if not runs_tests(named.read.command) or payload.source.row(named.read.offset) in _first_rows(analysis)
    ]
    best = min((named.rank for named in found), default=Rank.ORDERED)
    return _without_repeats([named for named in found if named.rank is best])


def _mentioned(analysis: Analysis) -> Iterator[Named]:
    payload = analysis.payload
    for passage in analysis.passages:
        for sentence in passage.sentences if passage.scope not in (Scope.SAMPLE, Scope.BANNED) else ():
            yield from _files(payload, passage, sentence)
            words = " ".join(token.raw for token in sentence.affirmed() if not token.any("code", "quote"))
            if read := read_about(payload, words, sentence.span.start):
                yield Named(Rank.MENTIONED, read, inferred=True)


def _first_rows(analysis: Analysis) -> range:
    opening = analysis.opening
    return range(opening.rows.stop if analysis.payload.steps else opening.deadline + 2)


def commands_left_to_the_agent(analysis: Analysis) -> list[tuple[str, int]]:
    """The first step's commands of which nothing says whether they write, such as the author's own scripts."""
    rows = _first_rows(analysis)
    return [
        (read.command, read.offset)
        for passage in _for_every_tick(analysis)
        for sentence in (passage.sentences if passage.row in rows else ())
        for read in commands_in(analysis.payload, sentence)
        if re.search(r"\.(?:sh|py|js|mjs|ts|rb)\b", read.command) and not is_plain_read(read.command)
    ]


def commands_in(payload: Payload, sentence: Sentence) -> Iterator[Read]:
    """Whatever looks like a command in a sentence, safe to run or not."""
    for token in sentence.affirmed():
        command = " ".join(token.raw.strip("`").split("\n")).strip()
        if token.raw.startswith("`") and (" " in command or command in ("pytest", "uptime")):
            yield Read(command, token.start)
    line = payload.lines[payload.source.row(sentence.span.start)]
    bare = re.search(r"(?:: +|\b[Rr]un |^[\s\d.)*-]*)([a-z][^`]*)$", line.text.rstrip())
    if bare and bare[1].split()[0] in programs("known") and " " in bare[1] and not re.search(_ENGLISH, bare[1]):
        is_marked = bare[0][0] in ":Rr" or " -" in bare[1]
        if is_marked and sentence.span.start <= line.start + bare.start(1) < sentence.span.end:
            yield Read(bare[1], line.start + bare.start(1))


def _for_every_tick(analysis: Analysis) -> Iterator[Passage]:
    """The passages that are not examples, bans, or under a heading or an item that opens with a condition."""
    outer: list[tuple[int, bool]] = []  # the depth of each enclosing heading or item, and whether it is a special case
    for passage in analysis.passages:
        line = passage.line
        depth = line.level - 7 if line.level else line.indent + bool(line.marker)
        while outer and outer[-1][0] >= depth:
            outer.pop()
        excluded = passage.scope is Scope.BANNED or (passage.scope is Scope.SAMPLE and passage.direct)
        if not excluded and not any(special for _, special in outer):
            yield passage
        is_a_title = line.level == 1 and passage is analysis.passages[0]
        is_a_parent = (line.level and not is_a_title) or line.marker or passage.ends_in_colon
        outer.append((depth, bool(is_a_parent) and _opens_a_special_case(analysis.payload, passage)))


def _opens_a_special_case(payload: Payload, passage: Passage) -> bool:
    if not passage.sentences:
        return False
    sentence = passage.sentences[0 if passage.line.level else -1]
    banned = passage.ends_in_colon and any(clause.mood is Mood.BAN for clause in sentence.clauses)
    sample = not sentence.tags.isdisjoint(("sample",)) and not sentence.orders()
    return banned or sample or re.match(_A_SPECIAL_CASE, payload.text_at(sentence.span)) is not None


def _is_supposed(payload: Payload, sentence: Sentence, offset: int) -> bool:
    """Whether a condition governs this place. `If it exists` and `when you wake` rule out no tick."""
    conditions = [
        clause
        for clause in sentence.clauses
        if clause.mood is Mood.CONDITION and clause.opener in ("if", "when", "unless", "once", "only if", "in case")
        if clause.span.end <= offset and not re.search(_EVERY_TICK, payload.text_at(clause.span))
    ]
    follows_work = re.search(_AFTER_WORK, payload.text_at(sentence.span)) is not None
    return bool(conditions) or follows_work or sentence.tokens[0].any("otherwise")


def _in_sentence(payload: Payload, passage: Passage, sentence: Sentence) -> Iterator[Named]:
    named = [Named(Rank.ORDERED, read) for read in commands_in(payload, sentence) if is_plain_read(read.command)]
    named = named or list(_files(payload, passage, sentence))
    if not named and "code" not in sentence.tags:
        named = list(_subjects(payload, sentence))
    yield from (each for each in named if not _is_supposed(payload, sentence, each.read.offset))


def _subjects(payload: Payload, sentence: Sentence) -> Iterator[Named]:
    """`Check the open PRs` names no command, but leaves no doubt."""
    table = data.table("reads")["files"]
    verbs = f"{table['reading']} {table['watching']}".split()
    for clause in sentence.clauses:
        asks = clause.mood in (Mood.ORDER, Mood.STATEMENT) and (clause.verb or clause.tokens[0]).text in verbs
        if asks and (read := read_about(payload, payload.text_at(clause.span), clause.span.start)):
            yield Named(Rank.ORDERED, read, inferred=True)


def _files(payload: Payload, passage: Passage, sentence: Sentence) -> Iterator[Named]:
    table = data.table("reads")["files"]
    line = payload.lines[payload.source.row(sentence.span.start)]
    # A path's leading dot is in no token.
    start = max(line.start, sentence.span.start - 2)
    kinds = "|".join(table["kinds"].split())
    pattern = rf"{_PATH}(?:[\w.*-]*[\w*]\.(?:{kinds})|(?<=\w/)\*?)(?![^\s`*)\]\"',;:.])(?!\.\w)"
    for found in re.compile(pattern).finditer(payload.source.text, start, sentence.tokens[-1].end + 2):
        path = found[0].removeprefix("**")
        rank = _rank_of_file(payload, passage, sentence, found.start())
        if rank is None or is_secret(path) or os.path.basename(path) == os.path.basename(payload.source.path):
            continue
        path = located(payload, path)
        if command := _reading(path):
            standing = re.search(table["standing"], path) or path.endswith(("/", "*"))
            yield Named(Rank.STANDING if standing else rank, Read(command, found.start()), path)


def _rank_of_file(payload: Payload, passage: Passage, sentence: Sentence, offset: int) -> Rank | None:
    """By the last verb before it, in its sentence or else in the lead-in."""
    table = data.table("reads")["files"]
    affirmed = sentence.affirmed()
    if not any(token.start - 2 <= offset < token.end for token in affirmed):
        return None
    if payload.source.text[offset - 1 : offset] == "@":
        return Rank.ORDERED
    lead = passage.lead.sentences[-1].affirmed() if passage.lead and passage.lead.sentences else []
    verbs = {clause.verb for clause in sentence.clauses}
    for token in reversed([*lead, *(token for token in affirmed if token.end <= offset)]):
        if token.text in table["reading"].split():
            return Rank.ORDERED
        if token.text in table["keeping"].split():
            return Rank.KEPT
        if token in verbs and token.text not in ("use", "work", "start", "continue", "identify", "count", "list"):
            return None
    return Rank.KEPT if sentence.orders() or re.search(table["records"], payload.text_at(sentence.span)) else None


def located(payload: Payload, path: str) -> str:
    """A path as a query must write it. A prompt in a subfolder may mean the files beside it."""
    beside = os.path.join(os.path.dirname(os.path.realpath(payload.source.path)), path)
    if os.path.exists(os.path.join(payload.cwd, path)) or not os.path.exists(beside):
        return path
    return os.path.relpath(beside, payload.cwd) + "/" * path.endswith("/")


def _reading(path: str) -> str | None:
    written = path if re.fullmatch(r"[\w~./*-]+", path) else shlex.quote(path)
    written = written.replace(_TODAY, "$(date +%F)")
    if path.endswith("/") or "*" in path:
        command = f"ls -lt {written}"
    elif re.search(data.table("reads")["files"]["logs"], path):
        command = f"tail -n 100 {written}"
    else:
        command = f"cat {written}"
    return command if is_harmless(command) else None


def _in_fences(analysis: Analysis, passages: list[Passage]) -> Iterator[Named]:
    payload, wanted = analysis.payload, set(passages)
    for rows in payload.fences:
        opener = payload.lines[rows.start]
        above = next((passage for passage in reversed(analysis.passages) if passage.row < rows.start), None)
        if above and (above not in wanted or _opens_a_special_case(payload, above)):
            continue
        is_shell = opener.text[opener.content :].strip("`~ \t").lower() in _SHELL_FENCES
        if is_shell and (script := _leading_reads(payload, rows)):
            yield Named(Rank.ORDERED, Read(script, opener.end + 1))


def _leading_reads(payload: Payload, rows: range) -> str | None:
    """A fenced script up to its first statement that is not a read, since the rest may depend on that one."""
    indent = payload.lines[rows.start].content
    lines = [re.sub(rf"^[ \t]{{0,{indent}}}", "", payload.source.lines[row]) for row in rows[1:-1][:60]]
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    text = "\n".join(lines)[:4000]
    kept: list[str] = []
    for node in parse_script(text).root.named_children:
        statement = text[node.start_byte : node.end_byte].rstrip()
        if node.type == "comment":
            if re.match(_A_SPECIAL_CASE, statement):
                break
        elif text[node.end_byte :].lstrip(" ").startswith("&") or not is_harmless("\n".join([*kept, statement])):
            break
        else:
            kept.append(statement)
    return "\n".join(kept) if kept and is_plain_read("\n".join(kept)) else None


def _without_repeats(found: list[Named]) -> list[Named]:
    """One read of each thing. A file's bare name means the longer path that the prompt gives elsewhere."""
    chosen: dict[str, Named] = {}
    for named in found:
        key = os.path.basename(named.path.rstrip("/*")) if named.path else named.read.command
        if key not in chosen or (named.path and "/" in named.path and "/" not in (chosen[key].path or "/")):
            chosen[key] = named
    written = "\n".join(named.read.command for named in chosen.values() if not (named.path or named.inferred))
    return [named for named in chosen.values() if not _is_covered(named, written)]


def _is_covered(named: Named, commands: str) -> bool:
    """Whether the author's own commands already read this file or subject."""
    if named.inferred:
        return " ".join(named.read.command.split()[:2]) in commands
    return named.path is not None and named.path in commands
