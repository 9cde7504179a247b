"""How sure we are of a claim, and the signs that pin words to one thing or one moment."""

from enum import IntEnum

from payloadlint.prose.tokens import TOPICS, Tags, Token, has_word, wordset

CORE_TOPICS = frozenset({"pr", "queue", "worker"})
COMPARISONS = wordset("> < >= <= ≥ ≤ == !=")
CHANGE_WORDS = wordset("new change changes changed update updates activity progress movement news")
QUANTIFIERS = wordset("no none all both nothing nobody no_one everything not")
# These also order events or mean `nevertheless`, so they date a clause only together with other signs.
_WEAKLY_NOW = wordset("still already yet now again no_longer anymore for_now at_this_point today")
_DENIAL_OPENERS = QUANTIFIERS | wordset("zero still there there's nothing's")


class Certainty(IntEnum):
    """`Certainty(True)` is LIKELY and `Certainty(False)` is NONE."""

    NONE = 0
    LIKELY = 1
    SURE = 2


def says_now(tokens: list[Token]) -> bool:
    """Words such as `currently` and `yesterday`, which can only be about one moment."""
    return any("now" in token.tags and token.text not in _WEAKLY_NOW for token in tokens)


def is_specific(tokens: list[Token]) -> bool:
    """Whether these words pick out one thing by number: `#41`, `PR 41`, `worker-3`."""
    for index, token in enumerate(tokens):
        if not token.any("ref", "version", "url", "numbered", "number"):
            continue
        if token.any("ref", "version") or "/pull/" in token.text or (token.any("numbered") and token.any(*TOPICS)):
            return True
        if index and token.text.isdigit() and _is_numbered_by(tokens[index - 1], token):
            return True
    return False


def _is_numbered_by(noun: Token, number: Token) -> bool:
    if len(number.text) > 2:
        return noun.any(*TOPICS) or noun.text == "pid"
    # A small number after a verb is a count, and after `phase` a part of the plan.
    return noun.any(*TOPICS) and not noun.any("meta", "plural", "verb") and noun.text not in ("phase", "stage")


def is_pointed(tokens: list[Token]) -> bool:
    return says_now(tokens) or is_specific(tokens)


def is_no_change(tokens: list[Token], tags: Tags) -> bool:
    """`nothing new since last tick` and its kin."""
    first = tokens[0]
    if has_word(tokens[:4], ("same",)) and has_word(tokens, ("as",)):
        compared = bool(tags & {"latest", "now"}) or has_word(tokens, ("before",))
        return compared and (first.any("determiner", "status") or first.text in ("same", "still", "everything", "it's"))
    if has_word(tokens, ("unchanged",)) and ("latest" in tags or has_word(tokens, ("since",))):
        return "generic" not in tags
    if "negation" not in tags or "modal" in tags or first.text not in _DENIAL_OPENERS:
        return False
    return has_word(tokens, ("since",)) or ("now" in tags and has_word(tokens, CHANGE_WORDS))
