"""The files, make targets and package scripts that a prompt counts on, because it has the agent read or run them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from payloadlint.payload.model import Block, Payload
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import has_word, span_of
from payloadlint.reads.commands import script_in
from payloadlint.reads.vocabulary import matches, words
from payloadlint.text.source import Span

_LONGEST_LINE = 400
_LONGEST_ASIDE = 80
_MOST_MENTIONS = 200


class Reference(NamedTuple):
    """A name in a prompt that something in the project must answer to."""

    kind: Literal["file", "make", "npm"]
    name: str
    span: Span


class Usage:
    """Tells how a prompt uses the names in it. In doubt, a name is not relied on."""

    def __init__(self, payload: Payload, passages: list[Passage]) -> None:
        self._payload = payload
        self._passages = {row: passage for passage in passages for row in range(passage.row, passage.end_row)}
        self._all_passages = passages

    def is_relied_on(self, reference: Reference) -> bool:
        """Whether the agent, or a query, is to read or run what is named at this place."""
        payload, start = self._payload, reference.span.start
        row = payload.source.row(start)
        if any(query.span.start <= start < query.span.end for query in payload.queries):
            return self._is_in_a_command(reference)
        if payload.lines[row].block is Block.FENCE:
            fence = next((rows for rows in payload.fences if row in rows), None)
            if fence is None or not script_in(payload, fence):
                return False
            lead = next((each for each in reversed(self._all_passages) if each.row < row), None)
            is_told = lead is None or (_is_binding(lead) and all(map(_holds_anyway, lead.sentences[-1:])))
            return is_told and self._is_in_a_command(reference)
        passage = self._passages.get(row)
        if passage is None or not _is_binding(passage):
            return False
        sentence = _sentence_at(passage, start)
        return sentence is not None and self._orders_it(passage, sentence, reference)

    def may_be_absent(self, reference: Reference) -> bool:
        """Whether the prompt anywhere has it created, or allows for its not being there."""
        return any(matches("may-be-absent", text) for text in self._texts_around(reference))

    def is_written_to(self, reference: Reference) -> bool:
        """Whether the prompt anywhere has the agent edit it, which would bring a deleted file back."""
        return any(matches("written-to", text) for text in self._texts_around(reference))

    def _texts_around(self, reference: Reference) -> Iterator[str]:
        """Each sentence or line of code that holds the name, without the name and with what bears on it nearby."""
        name = reference.name.rpartition("/")[2]
        pattern = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
        source, lines = self._payload.source, self._payload.lines
        for match in islice(pattern.finditer(source.text), _MOST_MENTIONS):
            row = source.row(match.start())
            passage = self._passages.get(row)
            sentence = passage and _sentence_at(passage, match.start())
            span = span_of(sentence.tokens) if sentence else Span(lines[row].start, lines[row].end)
            lead = passage.lead.line.text if passage and passage.lead else ""
            after = source.text[span.end : span.end + _LONGEST_ASIDE]
            aside = after if matches("about-its-absence", after) else ""
            yield pattern.sub("", f"{lead} {self._payload.text_at(span)} {aside}")

    def _is_in_a_command(self, reference: Reference) -> bool:
        """Whether its line makes it what a command runs or prints, in the folder where the agent starts."""
        line = self._payload.lines[self._payload.source.row(reference.span.start)]
        before = line.text[: reference.span.start - line.start][-_LONGEST_LINE:]
        if "#" in before or "||" in line.text or re.search(r"\bcd +(?!\.\s)", before):
            return False
        is_a_script = reference.name.endswith((".sh", ".py")) and before.rstrip()[-1:] in ("", "`", "!")
        return reference.kind != "file" or is_a_script or matches("runs-or-prints", before)

    def _orders_it(self, passage: Passage, sentence: Sentence, reference: Reference) -> bool:
        token = next((each for each in sentence.affirmed() if each.start < reference.span.end <= each.end), None)
        if token is None or token.any("quote") or not _holds_anyway(sentence):
            return False
        if token.any("command"):
            if not self._is_in_a_command(reference):
                return False
        elif reference.kind == "make":
            return False  # outside backticks, `make` is an ordinary verb
        elif token.text.startswith("@"):
            return True  # the host attaches it
        verbs = [clause.verb for clause in sentence.orders() if clause.verb and clause.verb.start < token.start]
        if not verbs and passage.lead and passage.lead.ends_in_colon and token is sentence.tokens[0]:
            verbs = [clause.verb for clause in passage.lead.sentences[-1].orders() if clause.verb]
        if not verbs:
            return token.any("command") and token is sentence.tokens[-1] and bool(passage.line.marker)
        return verbs[-1].text in words("relying") or (token.any("command") and verbs[-1].any("checking"))


def _sentence_at(passage: Passage, offset: int) -> Sentence | None:
    index = bisect_right(passage.sentences, offset, key=lambda sentence: sentence.tokens[-1].end)
    return passage.sentences[index] if index < len(passage.sentences) else None


def _is_binding(passage: Passage) -> bool:
    return passage.scope not in (Scope.SAMPLE, Scope.BANNED) and passage.line.checkbox != "x"


def _holds_anyway(sentence: Sentence) -> bool:
    """Whether a sentence gives no example and no choice."""
    return not (sentence.is_ban and not sentence.orders()) and not has_word(sentence.tokens, words("for-instance"))
