"""Where a payload asserts state that can change."""

from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.lint.prose.assertions import judge_clause
from payloadlint.lint.prose.clauses import Clause, Mood, Sentence, has_finite_verb
from payloadlint.lint.prose.entries import judge_entry
from payloadlint.lint.prose.marks import is_ticked_off
from payloadlint.lint.prose.passages import Passage, Scope, label_scope
from payloadlint.lint.prose.statements import Certainty, is_specific, says_now
from payloadlint.lint.prose.tables import judge_row
from payloadlint.lint.prose.tokens import TOPICS, Token, span_of, tags_of
from payloadlint.payload.model import Kind
from payloadlint.source import Span

_LONGEST_LABEL = 10
# Without one of these, a sentence has nothing that could be a state.
_CUES = frozenset(
    {"state", "weak-state", "number", "now", "mark", "event", "past", "ing", "negation", "ref", "version"}
)
_CUES |= {"latest", "status", "state-verb", "be"}
# These languages put no space around their `if`.
_UNSPACED_CONDITIONS = ("如果", "若", "場合", "なら", "たら", "면 ")
_TELLING = {"tell", "remind", "inform", "notify", "warn", "let"}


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
                if claim.clause and _is_pointed(claim.tokens) and not passage.line.checkbox:
                    yield claim._replace(sure=claim.sure and says_now(claim.tokens))


def _is_pointed(tokens: list[Token]) -> bool:
    return says_now(tokens) or is_specific(tokens)


def _passage_claims(passage: Passage) -> list[Claim]:
    line, first = passage.line, passage.sentences[0]
    if line.kind is Kind.TABLE:
        certainty = judge_row(passage)
        return [Claim(_trimmed(passage.tokens), certainty is Certainty.SURE, first)] if certainty else []
    if not line.text.isascii() and any(word in line.text for word in _UNSPACED_CONDITIONS):
        return []
    claims = [claim for sentence in passage.sentences for claim in _sentence_claims(passage, sentence)]
    if line.kind is Kind.HEADING:
        # A heading names a topic, unless it points at one thing or is itself a status line.
        claims = [
            claim
            for claim in claims
            if "ref" in tags_of(claim.tokens) or (not claim.clause and tags_of(claim.tokens[:3]) & {"latest", "status"})
        ]
    elif line.checkbox == " ":
        # An open box is a thing to reach, though a remark on it can be a claim.
        claims = [
            claim for claim in claims if claim.clause and claim.clause.link != "start" and _is_pointed(claim.tokens)
        ]
    titled = first.tokens[0].any("sample") or (
        (line.kind is Kind.HEADING or passage.tokens[-1].text == ":") and passage.tokens[0].any("mark")
    )
    if (
        not claims
        and not titled
        and ("mark" in first.tags or line.checkbox == "x" or "~~" in line.text)
        and is_ticked_off(passage)
    ):
        return [Claim(_trimmed(first.tokens), False, first)]
    return claims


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
        clauses = [clause for clause in clauses if clause.tokens[0].start >= value[0].start]
        news = label_scope(label) is Scope.STATUS or label[0].any("moment")
        # After most labels a sentence defines the label, so it must point at a thing or a time to be a claim.
        if len(label) > 1 and label[0].any("mark") and not tags_of(label) & set(TOPICS) and not is_specific(label):
            return  # `🟢 Routine: …` explains the mark
        if certainty is not None or not (news or reporting or is_specific(label) or label[-1].any("factive", "filler")):
            clauses = [
                clause
                for clause in clauses
                if _is_pointed(clause.tokens) or (certainty is None and _is_definite(clause))
            ]
        reporting = reporting or news
    for clause in clauses:
        tokens = _asserted_words(sentence, clause)
        if tokens and (certainty := _judge_in_context(passage, sentence, clause, tokens, reporting)):
            yield Claim(tokens, certainty is Certainty.SURE, sentence, clause)


def _is_definite(clause: Clause) -> bool:
    return "now" in clause.tags or clause.tokens[0].any("number") or clause.tokens[0].text in ("our", "my", "we")


def _asserted_words(sentence: Sentence, clause: Clause) -> list[Token]:
    """The words of what a clause asserts, with a subject that was parted from its verb put back."""
    clauses = sentence.clauses
    index = clauses.index(clause)
    before, after, tokens = clauses[:index], clauses[index + 1 :], clause.tokens
    if clause.mood is Mood.SUPPOSED and clause.link == "relative" and not sentence.conditional:
        told = before and before[-1].verb and before[-1].verb.text in _TELLING and before[-1].mood is Mood.ORDER
        return (
            tokens
            if told and clause.opener and clause.opener.text == "that" and (_is_pointed(tokens) or "now" in clause.tags)
            else []
        )
    if clause.mood is not Mood.STATEMENT:
        return []
    if after and after[0].link == "relative" and not has_finite_verb(tokens) and tokens[0].text in ("the", "our", "my"):
        # `The deploy that broke is still failing`
        rest = [token for other in after[:2] if other.mood is Mood.SUPPOSED for token in other.tokens]
        verbs = [place for place, token in enumerate(rest) if place and token.any("be", "have")]
        return [*tokens, *rest[verbs[-1] :]] if verbs and "modal" not in tags_of(rest) else []
    if after and after[0].link == "arrow":
        return [*tokens, *after[0].tokens]
    if before and tokens[0].any("be", "have") and not tokens[0].any("pronoun", "person") and "'s" not in tokens[0].text:
        # `PR #48, which is approved` and `The ticket, case 7, has not…`
        subject = before[-1].tokens[-3:] if clause.link == "aside" else before[0].tokens
        return (
            [*subject, *tokens]
            if before[0].mood is not Mood.CONDITION
            and (clause.link != "aside" or is_specific(subject) or "now" in clause.tags)
            else []
        )
    if (
        before
        and clause.link == "open"
        and is_specific(before[-1].tokens[-2:])
        and not has_finite_verb(tokens)
        and before[-1].mood is not Mood.CONDITION
    ):
        return [*before[-1].tokens[-2:], *tokens]  # `PR #48 (approved)`
    if before and says_now(before[-1].tokens[:1]) and before[-1].mood is Mood.STATEMENT and len(before[-1].tokens) < 5:
        return [before[-1].tokens[0], *tokens]  # `As of Monday, …`
    return tokens


def _judge_in_context(
    passage: Passage, sentence: Sentence, clause: Clause, tokens: list[Token], reporting: bool
) -> Certainty:
    index = sentence.clauses.index(clause)
    before, after = sentence.clauses[:index], sentence.clauses[index + 1 :]
    pointed = _is_pointed(tokens) or "now" in clause.tags
    counted = "number" in tags_of(tokens[:2])
    # `(failing since Monday)` and `(now on epoch 6)` remark on whatever stands before them.
    if clause.link == "open" and before and before[-1].mood is not Mood.CONDITION and _is_remark(tokens):
        return Certainty.LIKELY
    if not pointed:
        # `Queue empty: stop` is a rule, and in `List PRs, failing first` the fragment belongs to the order.
        leads_to_order = bool(after) and after[0].verb is not None and clause.link != "open"
        if leads_to_order and (
            (not has_finite_verb(tokens[:-1]) and not counted) or (after[0].link == "colon" and passage.line.marker)
        ):
            return Certainty.NONE
        if (
            not has_finite_verb(tokens)
            and not (counted and clause.link == "open")
            and any(other.mood is not Mood.STATEMENT for other in before)
        ):
            return Certainty.NONE
        if sentence.tokens[-1].text == ":" and (clause.link == "open" or not has_finite_verb(tokens)):
            return Certainty.NONE
        if clause.link == "open" and after and after[0].link == "colon":
            return Certainty.NONE  # `Case A (the queue is empty): stop`
    premise = clause.link in ("reason", "open", "aside") or any(is_specific(other.tokens) for other in before)
    certainty = judge_clause(
        tokens, reporting, premise or ("now" in clause.tags and sentence is not passage.sentences[0])
    )
    # Under a lead-in that we did not understand, a list of states may be a list of conditions.
    unsure = passage.line.marker and passage.lead and not (pointed or reporting)
    return min(certainty, Certainty.LIKELY) if unsure else certainty


def _is_remark(tokens: list[Token]) -> bool:
    first, tags = tokens[0], tags_of(tokens)
    if first.text in ("now", "still", "already") and len(tokens) > 1:
        return bool(tags & {"number", "state", "ref"}) and "slot" not in tags
    return first.any("state") and any(token.text == "since" for token in tokens)


def _split_entry(sentence: Sentence) -> tuple[list[Token], list[Token]]:
    """The two sides of `label: value`, `label = value` or `label — value`, if the sentence is one."""
    tokens, first = sentence.tokens, sentence.clauses[0]
    depth = 0
    for index, token in enumerate(tokens[: _LONGEST_LABEL + 1]):
        depth += (token.text == "(") - (token.text == ")")
        if (
            not index
            or depth
            or not (token.any("arrow") or (token.any("punct") and token.text in (":", "=", "—", "·")))
        ):
            continue
        label, value = (
            tokens[index > 1 and tokens[0].any("mark") and tokens[1].any("status") : index],
            tokens[index + 1 :],
        )
        if any(word.text == ":" for word in value[1:3]) and value[0].any("status"):
            continue  # `WAN — status: down`
        named = tags_of(label)
        ordered = first.verb is not None and not named.isdisjoint(("determiner", "generic", "pronoun", "ban", "person"))
        if token.text == "=" and is_specific(label[:-1]) and value[:1] and value[0].any("enum"):
            break
        stated = not named.isdisjoint(("be", "have", "modal")) or first.mood in (Mood.CONDITION, Mood.QUESTION)
        if token.text in "—·" and len(label) > 1:
            stated = stated or (first.verb is not None and len(label) > 3) or bool(judge_clause(label))
        return (label, value) if value and not (ordered or stated) else ([], [])
    return [], []


def _trimmed(tokens: list[Token]) -> list[Token]:
    inner = [index for index, token in enumerate(tokens) if "punct" not in token.tags or token.text == ")"]
    return tokens[inner[0] : inner[-1] + 1] if inner else tokens
