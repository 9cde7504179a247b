"""Where a payload asserts state that can change."""

from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.lint.prose.assertions import Assertion
from payloadlint.lint.prose.clauses import Clause, Mood
from payloadlint.lint.prose.entries import judge_entry, split_entry
from payloadlint.lint.prose.labels import label_scope
from payloadlint.lint.prose.marks import is_ticked_off
from payloadlint.lint.prose.passages import Passage, Scope
from payloadlint.lint.prose.sentences import Sentence
from payloadlint.lint.prose.signs import Certainty, is_pointed, is_specific, says_now
from payloadlint.lint.prose.tables import judge_row
from payloadlint.lint.prose.tokens import TOPICS, Token, span_of, tags_of, wordset
from payloadlint.payload.model import Kind
from payloadlint.source import Span

# Without a word from one of these lists, a sentence has nothing that could be a state.
_CUES = wordset("state weak-state number now mark event past ing negation ref version latest status state-verb be")
# These languages put no space around their `if`.
_UNSPACED_CONDITIONS = ("如果", "若", "場合", "なら", "たら", "면 ")


class Claim(NamedTuple):
    tokens: list[Token]
    sure: bool
    sentence: Sentence
    clause: Clause | None = None  # None when a whole line or row makes the claim

    @property
    def span(self) -> Span:
        return span_of(self.tokens)


def find_claims(passages: list[Passage]) -> Iterator[Claim]:
    for passage in passages:
        if not passage.sentences:
            continue
        if passage.scope in (Scope.PLAIN, Scope.STATUS):
            yield from _passage_claims(passage)
        elif not passage.direct and passage.scope is not Scope.SAMPLE and passage.line.kind is Kind.TEXT:
            # A heading binds loosely: a dated or numbered sentence under `Rules` is still a claim.
            for claim in _passage_claims(passage):
                if claim.clause and is_pointed(claim.tokens) and not passage.line.checkbox:
                    yield claim._replace(sure=claim.sure and says_now(claim.tokens))


def _passage_claims(passage: Passage) -> list[Claim]:
    line, first = passage.line, passage.sentences[0]
    if line.kind is Kind.TABLE:
        certainty = judge_row(passage)
        return [Claim(_trimmed(passage.tokens), certainty is Certainty.SURE, first)] if certainty else []
    if not line.text.isascii() and any(word in line.text for word in _UNSPACED_CONDITIONS):
        return []
    claims = [
        claim for each in passage.sentences for claim in _sentence_claims(passage, each) if _stands(claim, passage)
    ]
    return claims or ([Claim(_trimmed(first.tokens), False, first)] if is_ticked_off(passage) else [])


def _stands(claim: Claim, passage: Passage) -> bool:
    if passage.line.kind is Kind.HEADING:
        # A heading names a topic, unless it points at one thing or is itself a status line.
        status_line = claim.clause is None and not tags_of(claim.tokens[:3]).isdisjoint(("latest", "status"))
        return status_line or "ref" in tags_of(claim.tokens)
    if passage.line.checkbox == " ":
        # An open box is a thing to reach, though a remark on it can be a claim.
        return claim.clause is not None and claim.clause.link != "start" and is_pointed(claim.tokens)
    return True


def _sentence_claims(passage: Passage, sentence: Sentence) -> Iterator[Claim]:
    reporting = passage.scope is Scope.STATUS
    if not reporting and _CUES.isdisjoint(sentence.tags):
        return
    clauses = sentence.clauses
    if entry := split_entry(sentence):
        label, value = entry
        verdict = judge_entry(label, value, reporting)
        if verdict:
            yield Claim(_trimmed(sentence.tokens), verdict is Certainty.SURE, sentence)
            return
        reporting = reporting or label_scope(label) is Scope.STATUS or label[0].any("moment")
        clauses = [each for each in clauses if each.span.start >= value[0].start]
        clauses = [each for each in clauses if _may_follow(label, each, verdict is None, reporting)]
    listed = bool(passage.line.marker)
    for clause in clauses:
        if clause.mood is not Mood.STATEMENT and clause.opener != "that":
            continue
        assertion = Assertion(sentence, clause)
        if certainty := assertion.judge(reporting, listed, follows_a_sentence=sentence is not passage.sentences[0]):
            # Under a lead-in that we did not understand, a list of states may be a list of conditions.
            doubted = listed and passage.lead is not None and not (assertion.pointed or reporting)
            yield Claim(assertion.tokens, certainty is Certainty.SURE and not doubted, sentence, clause)


def _may_follow(label: list[Token], clause: Clause, is_prose: bool, reporting: bool) -> bool:
    """After most labels a sentence defines the label, so to be a claim it must point at a thing or a time."""
    named = is_specific(label)
    if len(label) > 1 and label[0].any("mark") and not named and tags_of(label).isdisjoint(TOPICS):
        return False  # `🟢 Routine: …` explains the mark
    first = clause.tokens[0]
    definite = "now" in clause.tags or first.any("number") or first.text in ("our", "my", "we")
    announced = reporting or named or label[-1].any("factive", "filler")
    return is_pointed(clause.tokens) or (is_prose and (definite or announced))


def _trimmed(tokens: list[Token]) -> list[Token]:
    inner = [index for index, token in enumerate(tokens) if not token.any("punct") or token.text == ")"]
    return tokens[inner[0] : inner[-1] + 1] if inner else tokens
