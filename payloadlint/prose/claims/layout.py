"""The signs that all of a passage's statements share: the shape of its line, and what stands above it."""

from collections.abc import Iterator
from itertools import takewhile

from payloadlint.payload.model import Block
from payloadlint.prose.claims.evidence import Evidence
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import STATES, Token, tags_of
from payloadlint.prose.grammar.verbs import imperative_verb

_LONGEST_TITLE = 5


def passage_evidence(passage: Passage) -> Evidence:
    yield "line", _line(passage)
    yield from title_evidence(passage)
    if passage.columns:
        yield "first-column", tags_of(passage.columns[0])
        yield "other-columns", tags_of(token for column in passage.columns[1:] for token in column)


def title_evidence(passage: Passage) -> Evidence:
    """Yield the signs in the words of the nearest lead-in or heading."""
    if (above := passage.lead or passage.heading) and above.sentences:
        title = above.sentences[-1]
        yield "heading", title.tags
        if passage.line.marker and passage.line.checkbox != " " and (naming := _word_of_a_report(title)):
            yield "line", ("item-of-a-report",)
            yield "report", naming.tags


def _word_of_a_report(title: Sentence) -> Token | None:
    """The word that makes a claim of every item under a title, such as `Known` in `Known issues`."""
    words = [token for token in takewhile(lambda token: token.text != "(", title.tokens) if token.any("word")]
    if not 0 < len(words) <= _LONGEST_TITLE or title.conditional or title.tags & {"schedule", "condition"}:
        return None
    first, last = words[0], words[-1]
    if first.any("criteria", "chosen") or last.any("standing", "setting", "criteria", "chosen"):
        return None  # `Success metrics`, `High priority`, `Active checks`
    if title.orders():
        return first if first.any(*STATES) and last.any("plural") else None  # `Open items`, not `Record progress`
    if first.any("latest", "inventory", *STATES):
        return first
    return last if last.any("dated", "inventory", "achieved", "state") else None


def _is_signed_off(sentence: Sentence) -> bool:
    """Two of: a tick, a stamp such as `DONE`, and a commit or a day. A criterion has at most one."""
    tags = sentence.tags
    if tags.isdisjoint(("tick", "achieved")) or sentence.conditional:
        return False
    stamped = any(token.any("achieved") and token.raw.isupper() for token in sentence.tokens)
    return ("tick" in tags) + stamped + (not tags.isdisjoint(("version", "date"))) > 1


def _line(passage: Passage) -> Iterator[str]:
    line = passage.line
    yield f"{passage.scope.name.lower()}-list" if passage.direct else passage.scope.name.lower()
    if line.block is Block.HEADING:
        yield "heading"
    if line.checkbox:
        yield "ticked" if line.checkbox == "x" else "open-box"
    if line.marker[:1].isdigit():
        yield "numbered-item"
    elif line.marker and (passage.heading or passage.lead):
        yield "item"
    if passage.lead and line.marker and passage.scope is Scope.PLAIN:
        yield "under-a-lead-in"
    if passage.ends_in_colon:
        yield "lead-in"
    if any(_is_signed_off(sentence) for sentence in passage.sentences):
        yield "signed-off"
    elif passage.tokens[0].any("tick") and passage.is_bound:
        yield "ticked-criterion"
    elif passage.tokens[0].any("date") and tags_of(passage.tokens[:2]) & {"number", "moment"}:
        yield "opens-with-a-date"
    if "~~" in line.text:
        yield "struck-out"
    if passage.cells:
        yield "row"
        if len(passage.cells[-1]) > 1 and imperative_verb(passage.cells[-1])[0]:
            yield "row-ends-in-an-order"
        if all(token.any(*STATES, "mark", "ratio", "comparison") for token in passage.cells[0]):
            yield "row-is-a-case"
