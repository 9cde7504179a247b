"""A line with ✅, ❌ or a checked box reports something, unless it lists dos and don'ts or explains the mark."""

from itertools import pairwise

from payloadlint.lint.prose.clauses import order_verb
from payloadlint.lint.prose.entries import is_choice, is_instruction
from payloadlint.lint.prose.passages import Passage, Scope
from payloadlint.lint.prose.statements import STATES
from payloadlint.lint.prose.tokens import TOPICS, Token, tags_of

_LIGHTS = "🟢🔴🟡🟠⏳🚧"


def is_ticked_off(passage: Passage) -> bool:
    tokens = passage.sentences[0].tokens
    words = [token for token in tokens if not token.any("mark")]
    if not words or words[0].any("quote") or tags_of(words) & {"slot", "condition", "modal", "ban", "arrow"}:
        return False
    if passage.line.checkbox == "x" or ("~~" in passage.line.text and words[-1].any(*STATES)):
        return True
    if len(words) == len(tokens) or (
        is_choice(tokens) and len(tokens) - len(words) > 1 and len(words) < 2 * (len(tokens) - len(words))
    ):
        return False
    reporting = passage.scope is Scope.STATUS
    if tokens[0].any("mark"):
        return (
            tokens[0].text != "⚠"
            and not _explains_the_mark(words)
            and (reporting or _reads_as_a_result(tokens[0], words))
        )
    return _ends_a_phrase(tokens) and (reporting or order_verb(words)[0] is None or len(words) < 5)


def _explains_the_mark(words: list[Token]) -> bool:
    if words[0].text in ("=", "means", "for", ":", "—"):
        return True
    return words[0].any(*STATES, "ing", "sample") and (len(words) == 1 or words[1].text in (":", "—", "="))


def _reads_as_a_result(mark: Token, words: list[Token]) -> bool:
    tags = tags_of(words)
    if (
        is_instruction(words)
        or "habit" in tags
        or words[0].any("sample")
        or (words[0].any("ing") and not words[0].any(*STATES, *TOPICS))
    ):
        return False
    happened = any(
        word.any("past", "ing")
        and not word.any("lasting")
        and (after is None or after.any("preposition", "now", "plural"))
        for word, after in zip(words[1:4], [*words[2:5], None], strict=False)
    )
    if happened or tags & {"state", "event", "ratio", "ref", "now"} or words[0].any("past") or words[-1].any(*STATES):
        return True
    # With no English grammar words in it, it may be in another language.
    terse = tags.isdisjoint(("determiner", "generic", "preposition", "verb", "be"))
    return (
        (mark.text in _LIGHTS and bool(tags & {"name", *TOPICS}))
        or (terse and "number" in tags)
        or (bool(tags & set(STATES)) and bool(tags & set(TOPICS)))
    )


def _ends_a_phrase(tokens: list[Token]) -> bool:
    """`Lint ✅` gives a result; `mark it with ✅` speaks of the mark."""
    for before, token in pairwise(tokens):
        if token.any("mark") and (
            before.any("preposition", "conjunction", "generic")
            or (
                (before.any("speech", "checking") or before.text in ("use", "add", "it", "them"))
                and not before.any(*TOPICS, *STATES)
            )
        ):
            return False
    # In a legend every mark follows a colon or a comma, and comes before its word.
    return any(token.any("mark") and not before.any("punct") for before, token in pairwise(tokens[:12])) or tokens[
        -1
    ].any("mark")
