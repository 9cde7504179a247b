"""What one clause of a sentence asserts, given the clauses around it."""

from payloadlint.prose.clauses import Clause, Mood
from payloadlint.prose.sentences import Sentence
from payloadlint.prose.signs import Certainty, is_pointed, is_specific, says_now
from payloadlint.prose.statements import judge_clause
from payloadlint.prose.tokens import STATES, Token, has_word, is_next, tags_of, wordset
from payloadlint.prose.verbs import has_finite_verb

_TELLING = wordset("tell remind inform notify warn let")


class Assertion:
    """`tokens` is what the clause asserts, with a subject that was parted from its verb put back; empty if nothing."""

    def __init__(self, sentence: Sentence, clause: Clause) -> None:
        index = sentence.clauses.index(clause)
        self._sentence, self._clause = sentence, clause
        self._before, self._after = sentence.clauses[:index], sentence.clauses[index + 1 :]
        if clause.mood is Mood.STATEMENT:
            self.tokens = self._with_what_follows() or self._with_what_precedes()
        else:
            self.tokens = clause.tokens if self._is_passed_on() else []
        self.pointed = bool(self.tokens) and ("now" in clause.tags or is_pointed(self.tokens))

    def _is_passed_on(self) -> bool:
        """`Tell the author that PR 7 is now green` takes it for true."""
        clause, verb = self._clause, self._before[-1].verb if self._before else None
        if clause.opener != "that" or verb is None or verb.text not in _TELLING or self._sentence.conditional:
            return False
        return self._before[-1].mood is Mood.ORDER and ("now" in clause.tags or is_specific(clause.tokens))

    def _with_what_follows(self) -> list[Token]:
        tokens, link = self._clause.tokens, self._after[0].link if self._after else None
        if link == "arrow" and self._after[0].verb is None:
            return [*tokens, *self._after[0].tokens]
        if link != "relative" or tokens[0].text not in ("the", "our", "my") or has_finite_verb(tokens):
            return []
        # `The deploy that broke is still failing`
        rest = [token for other in self._after[:2] if other.mood is Mood.SUPPOSED for token in other.tokens]
        verbs = [place for place, token in enumerate(rest) if place and token.any("be", "have")]
        return [*tokens, *rest[verbs[-1] :]] if verbs and "modal" not in tags_of(rest) else []

    def _with_what_precedes(self) -> list[Token]:
        clause, tokens = self._clause, self._clause.tokens
        if not self._before:
            return tokens
        previous = self._before[-1]
        if _starts_with_its_verb(tokens):
            # `PR #48, which is approved` and `The ticket, case 7, has not…`
            subject = previous.tokens[-3:] if clause.link == "aside" else self._before[0].tokens
            if clause.link != "aside" and len(self._before) == 2 and is_specific(previous.tokens[-2:]):
                subject = [*subject, *previous.tokens]
            vague = clause.link == "aside" and not (is_specific(subject) or "now" in clause.tags)
            return [] if vague or self._before[0].mood is Mood.CONDITION else [*subject, *tokens]
        if self._is_a_remark() and is_specific(previous.tokens[-2:]) and not has_finite_verb(tokens):
            return [*previous.tokens[-2:], *tokens]  # `PR #48 (approved)`
        if previous.mood is Mood.STATEMENT and len(previous.tokens) < 5 and says_now(previous.tokens[:1]):
            return [previous.tokens[0], *tokens]  # `As of Monday, …`
        return tokens

    def _is_a_remark(self) -> bool:
        return self._clause.link == "open" and bool(self._before) and self._before[-1].mood is not Mood.CONDITION

    def judge(self, reporting: bool, listed: bool, follows_a_sentence: bool) -> Certainty:
        if not self.tokens:
            return Certainty.NONE
        certainty = self._judge_as_a_clause(reporting, listed, follows_a_sentence)
        return certainty or Certainty(self._is_a_remark() and _remarks_on_a_state(self.tokens))

    def _judge_as_a_clause(self, reporting: bool, listed: bool, follows_a_sentence: bool) -> Certainty:
        if not self.pointed and self._belongs_to_a_rule(listed):
            return Certainty.NONE
        premise = self._clause.link in ("reason", "open", "aside") or (
            follows_a_sentence and "now" in self._clause.tags
        )
        premise = premise or any(is_specific(other.tokens) for other in self._before)
        return judge_clause(self.tokens, reporting, premise)

    def _belongs_to_a_rule(self, listed: bool) -> bool:
        tokens, bracketed = self.tokens, self._clause.link == "open"
        following = self._after[0] if self._after else None
        verbless, counted = not has_finite_verb(tokens), "number" in tags_of(tokens[:2])
        if following and following.link == "colon" and (bracketed or (listed and following.verb)):
            return True  # `Case A (the queue is empty): stop`
        if following and following.verb and not (bracketed or counted or has_finite_verb(tokens[:-1])):
            return True  # `Queue empty, stop`
        if self._sentence.tokens[-1].text == ":" and (bracketed or verbless):
            return True  # a lead-in
        # In `List the PRs, failing first` the fragment is part of the order.
        return verbless and not (counted and bracketed) and any(c.mood is not Mood.STATEMENT for c in self._before)


def _starts_with_its_verb(tokens: list[Token]) -> bool:
    if tokens[0].text == "still" and is_next(tokens, 1, "state-verb"):
        return tokens[1].any("plural")
    return tokens[0].any("be", "have") and "'" not in tokens[0].text.removesuffix("n't")


def _remarks_on_a_state(tokens: list[Token]) -> bool:
    """`(failing since Monday)`, `(now on epoch 6)`."""
    tags = tags_of(tokens)
    if tokens[0].text in ("now", "still", "already"):
        return not tags.isdisjoint(("number", "state", "ref")) and "slot" not in tags
    partly = has_word(tokens[:2], ("half", "mostly", "nearly", "almost")) and tokens[-1].any(*STATES)
    return partly or (tokens[0].any("state") and has_word(tokens, ("since",)))
