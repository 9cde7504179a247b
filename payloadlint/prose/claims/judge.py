"""Where a payload asserts state that can change: an error by its pattern, or a warning by the weight of evidence."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.prose.claims.evidence import Evidence, statement_evidence
from payloadlint.prose.claims.layout import passage_evidence, title_evidence
from payloadlint.prose.claims.patterns import is_error
from payloadlint.prose.claims.statements import statements_in
from payloadlint.prose.grammar.clauses import Clause
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, span_of
from payloadlint.text.source import Source, Span

_POINTS_TO_SPARE = 5  # make a warning a clear claim
_REPORT_LINES = 6  # with a clear claim make a status report
# Towards a report a title counts for no more than this, since `Broken logic` may head a checklist.
_MOST_FROM_A_TITLE = 15


class Claim(NamedTuple):
    tokens: list[Token]
    sure: bool  # it is an error by itself
    weight: int
    sentence: Sentence
    clause: Clause | None = None  # None when a table's row makes the claim
    title_weight: int = 0  # the part of `weight` that comes from the heading or lead-in above it

    @property
    def span(self) -> Span:
        return span_of(self.tokens)

    def reaches(self, enough: int) -> bool:
        return self.sure or self.weight >= enough

    def is_clear(self, less: int = 0) -> bool:
        """Whether it is an error, or has well over the weight for a warning even with `less` taken off."""
        return self.reaches(data.table("weights")["enough"] + _POINTS_TO_SPARE + less)


def find_claims(passages: list[Passage]) -> Iterator[Claim]:
    """The claims in the order of the text. No two overlap."""
    weights = data.table("weights")
    enough, enough_in_a_block = weights["enough"], weights["enough-beside-a-claim"]
    worded = [passage for passage in passages if passage.sentences]
    weighed = {index: found for index, each in enumerate(worded) if (found := list(_weighed(each, enough_in_a_block)))}
    stale = {index for index, found in weighed.items() if any(each.reaches(enough) for each in found)}
    for index, found in weighed.items():
        # Stale state comes in blocks, so a line that could be read either way is judged by its neighbours.
        in_a_block = any(_are_siblings(worded[index], worded[other]) for other in stale & {index - 1, index + 1})
        yield from _merged([each for each in found if in_a_block or each.reaches(enough)])


def is_a_status_report(claims: list[Claim], source: Source) -> bool:
    """Whether so many lines hold a clear claim that the prompt is surely stale, even if some of them are no claims."""
    counted = [claim for claim in claims if claim.is_clear(less=max(0, claim.title_weight - _MOST_FROM_A_TITLE))]
    return len({source.row(claim.span.start) for claim in counted}) >= _REPORT_LINES


def one_warning_a_sentence(claims: list[Claim]) -> list[Claim]:
    """Join the warnings that follow each other in a sentence, since they are one thing to mend."""
    joined: list[Claim] = []
    for claim in claims:
        if joined and joined[-1].sentence is claim.sentence and not (claim.sure or joined[-1].sure):
            joined[-1] = joined[-1]._replace(tokens=joined[-1].tokens + claim.tokens)
        else:
            joined.append(claim)
    return joined


def weigh(evidence: Evidence) -> int:
    weights, total = data.table("weights"), 0
    for table, signs in evidence:
        total += sum(map(weights[table].get, signs, repeat(0)))
    return total


def _weighed(passage: Passage, least: int) -> Iterator[Claim]:
    """The statements of a passage that are errors or have at least this weight."""
    shared = None
    for statement in statements_in(passage):
        shared = weigh(passage_evidence(passage)) if shared is None else shared
        weight, sure = shared + weigh(statement_evidence(statement)), is_error(statement)
        if sure or weight >= least:
            from_title = weigh(title_evidence(passage))
            yield Claim(statement.extent(), sure, weight, statement.sentence, statement.clause, from_title)


def _are_siblings(one: Passage, other: Passage) -> bool:
    """Whether two passages share a heading and a lead-in. A heading is a line of its own section."""
    sections = [passage if passage.line.level else passage.heading for passage in (one, other)]
    return sections[0] is sections[1] and one.lead is other.lead


def _merged(claims: list[Claim]) -> list[Claim]:
    """Join overlapping claims, such as the cells of a row or the parts of a label's value."""
    if len(claims) < 2:
        return claims
    merged: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: claim.span.start):
        if merged and claim.span.start < merged[-1].span.end:
            last = merged.pop()
            tokens = last.tokens + [token for token in claim.tokens if token.start >= last.span.end]
            claim = last._replace(tokens=tokens, sure=last.sure or claim.sure, weight=max(last.weight, claim.weight))
        merged.append(claim)
    return merged
