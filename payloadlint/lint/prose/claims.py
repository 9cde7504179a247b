"""Where a payload asserts state that can change."""

from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.lint.prose.clauses import Clause, Mood, Sentence, has_finite_verb
from payloadlint.lint.prose.entries import judge_entry, judge_row, judge_ticked
from payloadlint.lint.prose.passages import Passage, Scope, label_scope
from payloadlint.lint.prose.statements import Certainty, is_specific, judge_clause
from payloadlint.lint.prose.tokens import Token, span_of, tags_of
from payloadlint.payload.model import Kind
from payloadlint.source import Span

_LONGEST_LABEL = 8
# Without one of these, a sentence has nothing that could be a state.
_CUES = frozenset({"state", "weak-state", "number", "now", "mark", "event", "negation", "ref", "latest", "status", "ing", "ci", "pr", "version"})
_FOREIGN_CONDITIONS = ("如果", "若", "当", "場合", "なら", "たら", "면 ")


class Claim(NamedTuple):
    tokens: list[Token]
    sure: bool
    sentence: Sentence
    clause: Clause | None = None  # None when the whole line or row makes the claim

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
                if claim.clause and ("now" in claim.clause.tags or is_specific(claim.tokens)) and not passage.line.checkbox:
                    yield claim._replace(sure=claim.sure and "now" in claim.clause.tags)


def _passage_claims(passage: Passage) -> Iterator[Claim]:
    line, first = passage.line, passage.sentences[0]
    if line.kind is Kind.TABLE:
        if certainty := judge_row(passage):
            yield Claim(_trimmed(passage.tokens), certainty is Certainty.SURE, first)
        return
    if any(cue in line.text for cue in _FOREIGN_CONDITIONS) if not line.text.isascii() else False:
        return
    claims = [claim for sentence in passage.sentences for claim in _sentence_claims(passage, sentence)]
    if line.checkbox == " " or line.kind is Kind.HEADING:
        # An open box is a thing to reach, and a heading names a topic, unless either points at one thing or time.
        claims = [claim for claim in claims if _is_pointed(claim, line.kind is Kind.HEADING)]
    if claims:
        yield from claims
    elif (line.checkbox == "x" or "mark" in first.tags) and not _is_titled_by_mark(passage) and judge_ticked(passage):
        yield Claim(_trimmed(first.tokens), False, first)


def _is_titled_by_mark(passage: Passage) -> bool:
    return (passage.line.kind is Kind.HEADING or passage.tokens[-1].text == ":") and passage.tokens[0].any("mark")


def _is_pointed(claim: Claim, heading: bool) -> bool:
    tags = tags_of(claim.tokens)
    if heading:
        return "ref" in tags or (claim.clause is None and (claim.tokens[0].any("latest") or "status" in tags))
    return claim.clause is not None and claim.clause.link != "start" and bool(tags & {"now", "ref"})


def _sentence_claims(passage: Passage, sentence: Sentence) -> Iterator[Claim]:
    reporting = passage.scope is Scope.STATUS
    if not reporting and _CUES.isdisjoint(sentence.tags):
        return
    clauses = sentence.clauses
    label, value = _split_entry(sentence)
    if label:
        certainty = judge_entry(label, value, reporting)
        if certainty:
            yield Claim(_trimmed(sentence.tokens), certainty is Certainty.SURE, sentence)
            return
        if certainty is not None:
            clauses = [clause for clause in clauses if clause.tokens[0].start > value[0].start and _is_dated(clause)]
        else:
            reporting = reporting or label_scope(label) is Scope.STATUS
            clauses = [clause for clause in clauses if clause.tokens[0].start >= value[0].start]
    for clause in clauses:
        if clause.mood is Mood.STATEMENT and (certainty := _judge_in_sentence(passage, sentence, clause, reporting)):
            yield Claim(clause.tokens, certainty is Certainty.SURE, sentence, clause)


def _is_dated(clause: Clause) -> bool:
    return "now" in clause.tags or ("ref" in clause.tags and "be" in clause.tags)


def _judge_in_sentence(passage: Passage, sentence: Sentence, clause: Clause, reporting: bool) -> Certainty:
    clauses = sentence.clauses
    index = clauses.index(clause)
    tokens = clause.tokens
    before, after = clauses[:index], clauses[index + 1 :]
    pointed = "now" in clause.tags or is_specific(tokens)
    aside = clause.link in ("open", "aside", "close") or (clause.link == "comma" and tokens[0].any("be", "have"))
    if before and aside and not tokens[0].any("pronoun", "determiner", "number", "now"):
        # `PR #48 (approved)` and `PR #48, which is approved` speak of what stands before them.
        antecedent = next((other for other in reversed(before) if is_specific(other.tokens[-4:])), None)
        if antecedent and antecedent.mood is not Mood.CONDITION:
            return judge_clause([*antecedent.tokens[-2:], *tokens], reporting, premise=True)
        if not pointed and clause.link != "comma":
            return Certainty.NONE
    if not has_finite_verb(tokens) or tokens[-1].any("event"):
        # `Queue empty: stop` is a rule, and in `List PRs, failing first` the fragment belongs to the order.
        branch = any(other.mood in (Mood.ORDER, Mood.BAN) for other in after[:1]) and not pointed
        belongs = any(other.mood is not Mood.STATEMENT for other in before) and not pointed and not has_finite_verb(tokens)
        if (branch and not has_finite_verb(tokens[:-1])) or belongs or (sentence.tokens[-1].text == ":" and not pointed):
            return Certainty.NONE
    if after and after[0].link == "colon" and after[0].mood is Mood.ORDER and not pointed and passage.line.marker:
        return Certainty.NONE
    if after and after[0].link == "arrow":
        tokens = [*tokens, *after[0].tokens]
    certainty = judge_clause(tokens, reporting, premise=clause.link in ("reason", "open", "aside") or any(is_specific(other.tokens) for other in before))
    if not certainty and before and before[-1].tokens[0].any("now") and before[-1].mood is Mood.STATEMENT:
        certainty = judge_clause([before[-1].tokens[0], *tokens], reporting)
    if certainty is Certainty.SURE and passage.line.marker and not pointed and not reporting:
        # Under a lead-in that we did not understand, a list of states may be a list of conditions.
        return Certainty.LIKELY if passage.lead else certainty
    return certainty


def _split_entry(sentence: Sentence) -> tuple[list[Token], list[Token]]:
    """The two sides of `label: value`, `label = value` or `label — value`, if the sentence is one."""
    tokens = sentence.tokens
    depth = 0
    for index, token in enumerate(tokens[: _LONGEST_LABEL + 4]):
        if "punct" not in token.tags:
            continue
        depth += (token.text == "(") - (token.text == ")")
        if token.text in (":", "=", "—") and index and not depth:
            label, value = tokens[:index], tokens[index + 1 :]
            first = sentence.clauses[0]
            ordered = first.mood in (Mood.ORDER, Mood.BAN) and any(word.any("determiner", "generic", "pronoun", "ban", "person") for word in label)
            stated = any(word.any("be", "have", "modal") for word in label) or (token.text == "—" and (first.mood is not Mood.STATEMENT or bool(judge_clause(label))))
            if value and not ordered and not stated and first.mood not in (Mood.CONDITION, Mood.QUESTION):
                return label, value
            break
    return [], []


def _trimmed(tokens: list[Token]) -> list[Token]:
    inner = [index for index, token in enumerate(tokens) if "punct" not in token.tags or token.text == ")"]
    return tokens[inner[0] : inner[-1] + 1] if inner else tokens
