"""Claims with no verb: `4 PRs failing`, `CI green`, `BLOCKED REVIEW_REQUIRED`."""

from payloadlint.lint.prose.statements import CORE_TOPICS, STATES, Certainty, is_specific, says_now
from payloadlint.lint.prose.tokens import TOPICS, Tags, Token

_LONGEST = 14
_AFTER_A_STATE = ("preposition", "now", "conjunction", "number", "adverb", *STATES)


def judge_fragment(tokens: list[Token], tags: Tags, reporting: bool) -> Certainty:
    words = [token for token in tokens if not token.any("mark", "punct")]
    if any(token.text.startswith("--") for token in words):
        return Certainty.NONE  # a command
    if not words or len(words) > _LONGEST or "slot" in tags or words[0].any("quote", "sample"):
        return Certainty.NONE
    if words[0].any("generic") and not (words[0].text == "only" and "number" in tags):
        return Certainty.NONE
    if all("enum" in token.tags for token in words):
        lone = "_" in words[0].raw and "code" not in tags
        return Certainty.SURE if len(words) > 1 else Certainty(lone)
    if "enum" in tags and (is_specific(tokens) or any(token.text == "=" for token in tokens)):
        return Certainty.SURE
    if words[0].any("number") and len(words) > 2 and any(token.raw.isupper() and token.any(*STATES) for token in words):
        return Certainty.LIKELY  # a row pasted from a terminal
    return (
        _judge_count(words, tags, reporting)
        or _judge_state(words, tags, reporting)
        or _judge_reading(tokens, words, tags, reporting)
    )


def _predicated(words: list[Token], loosely: bool = False) -> int | None:
    """The place of a state that is said of something. In front of its noun, as in `failing tests`, it only names a kind."""
    for index, token in enumerate(words):
        after = words[index + 1] if index + 1 < len(words) else None
        is_state = token.any(*STATES) or (loosely and token.any("past", "ing") and not token.any("lasting", *TOPICS))
        if is_state and (
            after is None or after.any(*_AFTER_A_STATE) or token.text in ("awaiting", "pending", "behind", "ahead")
        ):
            return index
    return None


def _judge_count(words: list[Token], tags: Tags, reporting: bool) -> Certainty:
    """`4 PRs failing`, `no new alerts`, `only 2 GB left`."""
    rest = words[1:] if words[0].any("now", "adverb") and not words[0].any("negation") else words
    if len(rest) < 2 or "setting" in tags or rest[0].text.endswith("+") or "moment" in rest[0].tags:
        return Certainty.NONE
    exact = rest[0].any("number")
    if not (exact or rest[0].text in ("no", "all", "both", "nothing", "none")):
        return Certainty.NONE
    known = not tags.isdisjoint(TOPICS)
    texts = [token.text for token in words]
    if _predicated(words) is not None or (known and ("state" in tags or "new" in texts or "open" in texts)):
        return (
            Certainty.SURE
            if exact and tags & CORE_TOPICS
            else Certainty.LIKELY
            if exact or known or reporting or "now" in tags
            else Certainty.NONE
        )
    placed = (
        "now" in tags or (exact and "queue" in tags and "in" in texts) or (reporting and (known or "plural" in tags))
    )
    return Certainty(placed or (exact and "of" in texts[1:3] and _predicated(words, loosely=True) is not None))


def _judge_state(words: list[Token], tags: Tags, reporting: bool) -> Certainty:
    """`CI green`, `surface:7 still compiling`, `waiting on legal`."""
    numbered = is_specific(words)
    index = _predicated(words, loosely=reporting or numbered or "now" in tags)
    if index is None:
        return Certainty(words[0].text == "still" and len(words) > 1 and words[1].any("ing", "negation", "preposition"))
    state = words[index]
    if index == 0:
        waits = (
            state.text in ("waiting", "blocked", "stuck")
            and len(words) > 2
            and words[1].text in ("on", "for", "by", "at")
        )
        return Certainty(
            waits or (len(words) > 1 and (numbered or says_now(words) or (reporting and state.any(*STATES))))
        )
    if numbered:
        return Certainty.SURE if state.any("state") else Certainty.LIKELY
    if (
        index > 6
        or (state.any("ing") and not state.any("state") and not (says_now(words) or "now" in tags))
        or (words[0].any("ing") and not words[0].any(*TOPICS))
    ):
        return Certainty.NONE
    if reporting or says_now(words) or words[index - 1].text == "still" or words[index - 1].any("number"):
        return Certainty.LIKELY
    named = not tags.isdisjoint((*TOPICS, "name"))
    return Certainty(
        named and (state.any("state") or (len(words) < 5 and state.any("weak-state") and not state.any("past")))
    )


def _judge_reading(tokens: list[Token], words: list[Token], tags: Tags, reporting: bool) -> Certainty:
    """`disk at 91%`, `currently on v2.4`, `open=7 failing=2`."""
    if sum(token.text == "=" for token in tokens) > 1 and (reporting or not tags.isdisjoint(STATES)):
        return Certainty.LIKELY
    if "setting" in tags or tags.isdisjoint(("number", "version")):
        return Certainty.NONE
    at = any(
        token.text == "at" and after.any("ratio", "measured") for token, after in zip(words, words[1:], strict=False)
    )
    return Certainty(
        at
        or (says_now(words) and len(words) > 2 and not words[0].any("preposition"))
        or (says_now(words[:1]) and "moment" not in tags)
        or (reporting and bool(tags & {"ratio", "measured"}))
    )
