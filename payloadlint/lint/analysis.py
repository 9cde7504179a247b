"""A payload with the analyses that several rules share, each done once."""

import re
from bisect import bisect_right
from functools import cached_property

from payloadlint.lint.first_read import Opening, judge_opening
from payloadlint.lint.problems import Severity, quoted
from payloadlint.lint.rules._gh import JSON_LIST
from payloadlint.payload.model import Block, Payload, Query
from payloadlint.prose.claims.judge import Claim, find_claims
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.scopes import read_passages
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.shell.calls import Call, calls_in
from payloadlint.text.source import Span


class Analysis:
    def __init__(self, payload: Payload) -> None:
        self.payload = payload

    @property
    def severity_of_a_guess(self) -> Severity:
        """How to report a fault that rests on a reading of prose, which may not fail another host's prompt."""
        return "warning" if self.payload.host.is_foreign else "error"

    @cached_property
    def passages(self) -> list[Passage]:
        return read_passages(self.payload)

    @cached_property
    def claims(self) -> list[Claim]:
        return list(find_claims(self.passages))

    @cached_property
    def opening(self) -> Opening:
        return judge_opening(self.payload, self.passages)

    @cached_property
    def queries(self) -> list[Query]:
        """The commands that were written to be run, wherever they stand."""
        return [query for query in (*self.payload.queries, *self.payload.setting_queries) if query.form != "embedded"]

    @cached_property
    def calls(self) -> list[tuple[Query, Call]]:
        return [(query, call) for query in self.queries for call in calls_in(query.command)]

    @cached_property
    def without_queries(self) -> str:
        """All the text that the agent is sent, other than the queries."""
        return "\n".join(line.text for line in self.payload.lines if line.block is not Block.QUERY)

    @cached_property
    def fetching(self) -> str:
        """The commands whose output the agent sees, and the `--json` lists that it is told to fetch itself."""
        commands = [query.command for query in self.queries if query.is_shown]
        return "\n".join(commands + re.findall(JSON_LIST, self.without_queries))

    @cached_property
    def _instructions(self) -> list[tuple[Passage, Sentence]]:
        return [
            (passage, sentence)
            for passage in self.passages
            if passage.scope is not Scope.BANNED and not (passage.scope is Scope.SAMPLE and passage.direct)
            for sentence in passage.sentences
        ]

    def sentences_with(self, *tags: str) -> list[tuple[Passage, Sentence]]:
        """The sentences, other than examples and listed don'ts, that hold a word from one of these lists."""
        return [pair for pair in self._instructions if not pair[1].tags.isdisjoint(tags)]

    def sentences_containing(self, *phrases: str) -> list[tuple[Passage, Sentence]]:
        """The sentences that may hold one of these lower-case phrases. It is a quick sieve, and may give too many."""
        places = set()
        for phrase in phrases:
            offset = -1
            while (offset := self._lower_text.find(phrase, offset + 1)) >= 0:
                places.add(bisect_right(self._starts, offset) - 1)
        return [self._instructions[place] for place in sorted(places) if place >= 0]

    @cached_property
    def _starts(self) -> list[int]:
        return [sentence.tokens[0].start for _, sentence in self._instructions]

    @cached_property
    def _lower_text(self) -> str:
        # Lowering other letters could change the length of the text.
        return self.payload.source.text.replace("’", "'").encode("ascii", "replace").lower().decode()

    def under(self, lead: Passage) -> list[Passage]:
        """The passages that a lead-in such as `Check these:` announces."""
        return self._blocks.get(lead.row, [])

    @cached_property
    def _blocks(self) -> dict[int, list[Passage]]:
        blocks: dict[int, list[Passage]] = {}
        for passage in self.passages:
            if passage.lead:
                blocks.setdefault(passage.lead.row, []).append(passage)
        return blocks

    def quote(self, span: Span) -> str:
        """The words at a span, shortened and in quotation marks, for a message."""
        words = self.payload.source.text[span.start : min(span.end, span.start + 1200)]
        # A span starts and ends at a word, so it may hold half of a pair of `**`.
        return quoted(words.replace("**", "") if words.count("**") % 2 else words)

    def first_words(self, row: int = 0) -> Span:
        """The first line from `row` on that says something, to stand for a fault of the whole."""
        line = next((line for line in self.payload.lines[row:] if line.block is not Block.BLANK), None)
        if line is None:
            return Span(0, len(self.payload.source.lines[0]))
        return Span(line.start + len(line.text) - len(line.text.lstrip()), line.start + len(line.text.rstrip()))
