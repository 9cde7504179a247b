"""Finds the verb of a clause, although many English words are both a verb and a noun."""

from payloadlint.prose.grammar.tokens import TOPICS, Token, is_next, wordset

FINITE = ("be", "have", "do", "modal")
_NOUNS = (*TOPICS, "weak-state", "status")
_AFTER_AN_ORDER = ("now", "again", "for now", "today", "today's", "yesterday's")
# Tags that a word may have and still be a verb that no list names.
_VERB_LIKE = wordset("word reset hang review speech name")


def has_finite_verb(tokens: list[Token]) -> bool:
    for index, token in enumerate(tokens):
        if token.any("be", "have", "do", "modal") or (index and (token.any("event") or _is_third_person(token))):
            return True
    return False


def _is_third_person(token: Token) -> bool:
    return "state-verb" in token.tags and "plural" in token.tags


def imperative_verb(tokens: list[Token]) -> tuple[Token | None, bool]:
    """The verb, if these words open with an imperative, and whether a word such as `never` comes before it."""
    if len(tokens) > 2 and tokens[0].text in ("can", "could", "would") and tokens[1].text == "you":
        return next((word for word in tokens[2:] if not word.any("filler")), None), False
    banned = addressed = False
    for index, token in enumerate(tokens):
        if token.any("ban") or (addressed and token.any("negation")):
            banned = True
        elif token.text in ("you", "we") and is_next(tokens, index + 1, "modal"):
            addressed = True
        elif not (token.any("filler", "mark") or (addressed and token.any("modal"))):
            is_verb = token.any("word") and (banned or addressed or _is_imperative(token, tokens[index + 1 :]))
            return (token, banned) if is_verb else (None, False)
    return None, False


def _is_imperative(word: Token, rest: list[Token]) -> bool:
    if not word.any("verb", "checking"):
        return (word.any("silence") and " " in word.text) or _is_unlisted_verb(word, rest)
    if not rest:
        return not word.any(*_NOUNS) or word.text in ("merge", "retry", "rebase", "restart")
    dates_a_noun = word.any(*_NOUNS) and rest[0].any("now") and rest[0].text not in _AFTER_AN_ORDER
    if dates_a_noun or rest[0].any("be", "have", "modal"):
        return False
    names_a_thing = rest[0].any("plural", *TOPICS) and (word.text == "zero" or is_next(rest, 1, "be", "have"))
    if names_a_thing and not word.any("checking"):
        return False  # `Push notifications are late`
    if not word.any(*_NOUNS) or (word.text == "check" and not is_next(rest, 1, "number")):
        return True
    return not _continues_a_noun(rest)


def _is_unlisted_verb(word: Token, rest: list[Token]) -> bool:
    """Whether a word that no list names is a verb, because an object follows it, or only `now` or `again`."""
    plausible = word.tags <= _VERB_LIKE and not word.text.endswith("ly")
    if not (plausible and rest) or has_finite_verb(rest):
        return False
    return rest[0].any("opens-an-object") or (
        rest[0].text in ("now", "again") and not is_next(rest, 1, "word", "number")
    )


def _continues_a_noun(rest: list[Token]) -> bool:
    """Whether the first word was a noun, as in `Build 412 failed` but not `Merge approved PRs`."""
    for index, token in enumerate(rest[:5], 1):
        if token.any("be", "have", "modal"):
            return True
        if token.any("state", "event", "weak-state"):
            if index == len(rest):
                return True
            if rest[index].any("preposition", "now", "mark", "number", "conjunction"):
                return token.text not in ("up", "out", "down")
        elif token.any("determiner", "generic", "pronoun", "preposition"):
            break
    return False
