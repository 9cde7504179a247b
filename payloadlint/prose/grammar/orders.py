"""The one test of whether a clause gives an order, and whether that order is a ban.

Other code reads the answer from `Clause.is_order`, `Clause.is_ban` and `Clause.verb`, or from `Sentence.is_order` and
`Sentence.is_ban`.
"""

from typing import NamedTuple

from payloadlint.prose.grammar.clauses import Clause
from payloadlint.prose.grammar.tokens import STATES, Token, has_word, is_next
from payloadlint.prose.grammar.verbs import imperative_verb

_LONGEST_LABEL = 3
_LONGEST_SUBJECT = 8


class Order(NamedTuple):
    verb: Token | None  # None when it only says what must be so, as in `The branch must be green`
    is_ban: bool


def order_in(clause: Clause, following: Clause | None) -> Order | None:
    """The order that a clause gives, if it gives one. `following` is the next clause of its sentence."""
    tokens = clause.tokens
    if following and following.link == "condition" and len(tokens) == 1 and tokens[0].any("verb", "checking"):
        return Order(tokens[0], is_ban=False)  # `Check if…`, `Deploy when…`
    if clause.link in ("condition", "relative") or (following and _is_a_label(clause, following)):
        return None
    verb, is_ban = imperative_verb(tokens)
    if verb:
        return Order(verb, is_ban)
    if verb := _verb_after_a_preamble(tokens):
        return Order(verb, is_ban=False)
    return _obligation(clause)


def _is_a_label(clause: Clause, following: Clause) -> bool:
    """Whether words that could be an order only name the value after them, as in `Test count: 12`."""
    if following.link != "colon" or len(clause.tokens) > _LONGEST_LABEL or "ban" in clause.tags:
        return False
    name, value = clause.tokens[-1], following.tokens[0]
    if name.any("status", "figure"):
        return value.any("number", "mark", *STATES)
    return name.any("queue") and value.any("number")


def _verb_after_a_preamble(tokens: list[Token]) -> Token | None:
    """The verb of `Your job is to check the queue` or `Every hour check the queue`."""
    for index, token in enumerate(tokens[:_LONGEST_SUBJECT]):
        if token.any("be"):
            sets_a_task = has_word(tokens[index + 1 : index + 2], ("to",))
            return tokens[index + 2] if sets_a_task and is_next(tokens, index + 2, "verb", "checking", "have") else None
        if token.any("duration") and tokens[0].text in ("every", "each"):
            verb, is_ban = imperative_verb(tokens[index + 1 :])
            return None if is_ban else verb
    return None


def _obligation(clause: Clause) -> Order | None:
    """An order in the form of a statement: `PRs must be rebased`, `Merging is forbidden`, `No need to reply`."""
    tokens = clause.tokens
    if clause.tags.isdisjoint(("obliging", "forbidding", "negation")):
        return None
    for index, token in enumerate(tokens):
        negated = index > 0 and tokens[index - 1].any("negation")
        if token.any("obliging"):
            negated = negated or token.any("negation") or tokens[0].any("negation")
            return Order(None, is_ban=negated or has_word(tokens[index + 1 : index + 2], ("not", "never")))
        if token.any("forbidding") and index > 0 and tokens[index - 1].any("be", "adverb"):
            return Order(None, is_ban=not negated)
        if negated and token.text in ("need", "point", "allowed", "permitted"):
            return Order(None, is_ban=True)
    return None
