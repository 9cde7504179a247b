"""What a prompt tells the agent to read on every tick."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from payloadlint.lint.analysis import Analysis
from payloadlint.payload.model import Payload
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.reads.commands import commands_in, leading_reads
from payloadlint.reads.files import Named, Rank, files_in, verbs
from payloadlint.reads.occasions import is_conditional_at, leads_to_a_special_case, passages_for_every_tick
from payloadlint.reads.subjects import Read, read_about
from payloadlint.reads.vetting import answering_statuses, is_plain_read, runs_tests


def named_reads(analysis: Analysis, within: int = 100_000) -> list[Named]:
    """Those of the best rank that there is in the first `within` characters, in the order of the text."""
    payload = analysis.payload
    passages = list(takewhile(lambda passage: passage.line.start < within, passages_for_every_tick(analysis)))
    found = list(_in_fences(analysis, set(passages), within))
    for passage, sentence in _sentences(passages, within):
        found += _in_sentence(payload, passage, sentence)
    found = [named for named in found if not runs_tests(named.read.command) or _comes_first(analysis, named.read)]
    found = found or list(_mentioned(analysis, within))
    best = min((named.rank for named in found), default=None)
    return _without_repeats(sorted((each for each in found if each.rank is best), key=lambda each: each.read.offset))


def first_read_to_paste(analysis: Analysis, within: int) -> Read | None:
    """The first, since a later one may depend on the steps before it, if it works on one line with no fence options."""
    first = next(iter(named_reads(analysis, within)), None)
    if first is None or first.rank is Rank.MENTIONED:
        return None
    is_there = first.path is None or os.path.exists(os.path.join(analysis.payload.cwd, os.path.expanduser(first.path)))
    command = first.read.command
    return first.read if is_there and not re.search("[`\n]", command) and not answering_statuses(command) else None


def named_test_run(analysis: Analysis) -> Read | None:
    """The first command for the tests that the prompt gives, wherever it stands."""
    pairs = analysis.sentences_with("code")
    reads = (read for _, sentence in pairs for read in commands_in(analysis.payload, sentence))
    return next((read for read in reads if runs_tests(read.command) and is_plain_read(read.command)), None)


def unknown_scripts(analysis: Analysis) -> Iterator[Read]:
    """The author's own, which are run on every tick, and of which nothing says whether they write."""
    for passage in passages_for_every_tick(analysis):
        for sentence in passage.sentences:
            for read in commands_in(analysis.payload, sentence) if not sentence.conditional else ():
                if re.match(r"(?:\w+ )?\S+\.(?:sh|py|js|mjs|rb)\b", read.command) and not is_plain_read(read.command):
                    yield read


def _sentences(passages: Iterable[Passage], within: int) -> Iterator[tuple[Passage, Sentence]]:
    pairs = ((passage, sentence) for passage in passages for sentence in passage.sentences)
    return takewhile(lambda pair: pair[1].span.start < within, pairs)


def _in_fences(analysis: Analysis, for_every_tick: set[Passage], within: int) -> Iterator[Named]:
    payload = analysis.payload
    for fence in takewhile(lambda rows: payload.lines[rows.start].start < within, payload.fences):
        place = bisect_left(analysis.passages, fence.start, key=lambda passage: passage.row)
        above = analysis.passages[place - 1] if place else None
        is_special = above is not None and (above not in for_every_tick or leads_to_a_special_case(payload, above))
        if not is_special and (read := leading_reads(payload, fence)):
            yield Named(Rank.ORDERED, read)


def _in_sentence(payload: Payload, passage: Passage, sentence: Sentence) -> list[Named]:
    commands = [Named(Rank.ORDERED, read) for read in commands_in(payload, sentence) if is_plain_read(read.command)]
    found = _without_repeats([*commands, *files_in(payload, passage, sentence)])
    if not found and "code" not in sentence.tags:
        found = list(_subjects(payload, sentence))
    return [named for named in found if not is_conditional_at(payload, sentence, named.read.offset)]


def _subjects(payload: Payload, sentence: Sentence) -> Iterator[Named]:
    """`Check the open PRs` names no command, but leaves no doubt."""
    for clause in sentence.clauses:
        verb = (clause.verb or clause.tokens[0]).text
        asks = clause.mood in (Mood.ORDER, Mood.STATEMENT) and (verb in verbs("reading") or verb in verbs("watching"))
        if asks and (read := read_about(payload, payload.text_at(clause.span), clause.span.start)):
            yield Named(Rank.ORDERED, read, inferred=True)


def _mentioned(analysis: Analysis, within: int) -> Iterator[Named]:
    payload = analysis.payload
    meant = (passage for passage in analysis.passages if passage.scope not in (Scope.SAMPLE, Scope.BANNED))
    for passage, sentence in _sentences(meant, within):
        yield from (named._replace(rank=Rank.MENTIONED) for named in files_in(payload, passage, sentence))
        words = " ".join(token.raw for token in sentence.affirmed() if not token.any("code", "quote"))
        if read := read_about(payload, words, sentence.span.start):
            yield Named(Rank.MENTIONED, read, inferred=True)


def _comes_first(analysis: Analysis, read: Read) -> bool:
    """Whether no order in the first step comes before its own. Later on, a test run checks the agent's work."""
    rows = analysis.opening.rows
    prose = (passage for passage in analysis.passages if passage.row in rows and not passage.line.level)
    orders = (clause for passage in prose for sentence in passage.sentences for clause in sentence.orders())
    second = next(islice(orders, 1, None), None)
    return analysis.payload.source.row(read.offset) < rows.stop and (second is None or read.offset <= second.span.start)


def _without_repeats(found: list[Named]) -> list[Named]:
    """One read of each thing: none that the author's own commands cover, or that a longer path names again."""
    written = "\n".join(named.read.command for named in found if not (named.path or named.inferred))
    in_folders = {os.path.basename(named.path) for named in found if named.path and "/" in named.path}
    chosen: dict[str, Named] = {}
    for named in found:
        subject = " ".join(named.read.command.split()[:2]) if named.inferred else named.path
        if subject is None or not (subject in written or subject in in_folders):
            chosen.setdefault(named.read.command, named)
    return list(chosen.values())
