"""Claims with no verb: `4 PRs failing`, `CI green`, `BLOCKED REVIEW_REQUIRED`."""

import re
from itertools import pairwise

from payloadlint.prose.signs import CORE_TOPICS, Certainty, is_specific, says_now
from payloadlint.prose.tokens import STATES, TOPICS, Tags, Token, has_word, is_next

_LONGEST = 14
_AFTER_A_STATE = ("preposition", "now", "conjunction", "number", "adverb", *STATES)
_TAKE_AN_OBJECT = ("awaiting", "pending", "behind", "ahead")


def judge_fragment(tokens: list[Token], tags: Tags, reporting: bool) -> Certainty:
    words = [token for token in tokens if not token.any("mark", "punct")]
    if not 0 < len(words) <= _LONGEST or "slot" in tags or words[0].any("quote", "sample"):
        return Certainty.NONE
    explains_a_symbol = words[0].any("code") and re.fullmatch(r"\W*x?\W*|--.*", words[0].text)  # `[x]` done
    if explains_a_symbol or (words[0].any("generic") and not (words[0].text == "only" and "number" in tags)):
        return Certainty.NONE
    return (
        _judge_pasted_output(tokens, words, tags, reporting)
        or _judge_count(words, tags, reporting)
        or _judge_state(words, tags, reporting)
        or Certainty(_is_a_reading(words, tags, reporting))
    )


def _judge_pasted_output(tokens: list[Token], words: list[Token], tags: Tags, reporting: bool) -> Certainty:
    """State tokens, `key=value` pairs, or a row from a terminal."""
    pairs = sum(token.text == "=" for token in tokens)
    if all(token.any("enum") for token in words):
        return Certainty.SURE if len(words) > 1 else Certainty("_" in words[0].raw and "code" not in tags)
    if "enum" in tags and (pairs or is_specific(tokens)):
        return Certainty.SURE
    shouted = len(words) > 2 and any(token.raw.isupper() and token.any(*STATES) for token in words)
    return Certainty((shouted and words[0].any("number")) or (pairs > 1 and (reporting or bool(tags & set(STATES)))))


def _predicated(words: list[Token], any_participle: bool = False) -> int | None:
    """Where a state is said of something. In front of its noun, as in `failing tests`, it only names a kind."""
    for index, token in enumerate(words):
        participle = any_participle and token.any("past", "ing") and not token.any("lasting", *TOPICS)
        participle = participle and not is_next(words, index + 1, "state")
        ends = index + 1 == len(words) or words[index + 1].any(*_AFTER_A_STATE) or token.text in _TAKE_AN_OBJECT
        dwells = token.text == "live" and words[index - 1].any("plural") and is_next(words, index + 1, "preposition")
        if ends and not dwells and (participle or token.any(*STATES)):
            return index
    return None


def _judge_count(words: list[Token], tags: Tags, reporting: bool) -> Certainty:
    """`4 PRs failing`, `no new alerts`, `only 2 GB left`."""
    rest = words[1:] if words[0].any("now", "adverb") and not words[0].any("negation") else words
    if len(rest) < 2 or "setting" in tags or rest[0].text.endswith("+") or rest[0].any("moment"):
        return Certainty.NONE
    exact, known = rest[0].any("number"), not tags.isdisjoint(TOPICS)
    if not exact and rest[0].text not in ("no", "all", "both", "nothing", "none"):
        return Certainty.NONE
    if _predicated(words) is not None or (known and ("state" in tags or has_word(words, ("new", "open")))):
        return (
            Certainty.SURE if exact and tags & CORE_TOPICS else Certainty(exact or known or reporting or "now" in tags)
        )
    if "now" in tags or (reporting and (known or "plural" in tags)):
        return Certainty.LIKELY
    queued = "queue" in tags and has_word(words, ("in",))
    share = has_word(words[1:3], ("of",)) and _predicated(words, any_participle=True) is not None
    return Certainty(exact and (queued or share))


def _judge_state(words: list[Token], tags: Tags, reporting: bool) -> Certainty:
    """`CI green`, `surface:7 still compiling`."""
    numbered = is_specific(words)
    index = _predicated(words, any_participle=reporting or numbered or "now" in tags)
    if index is None:
        carries_on = any(a.text in ("still", "no longer") and b.any("ing") for a, b in pairwise(words))
        did_it = reporting and words[0].any("past") and not words[0].any("lasting", "verb") and len(words) > 2
        return Certainty(
            carries_on or did_it or (words[0].text == "still" and is_next(words, 1, "negation", "preposition"))
        )
    state = words[index]
    if index == 0:
        return Certainty(len(words) > 1 and _opens_a_report(words, numbered, reporting))
    if numbered:
        return Certainty.SURE if state.any("state") else Certainty.LIKELY
    # `Workflow step processing` and `Tracking work done` are titles.
    ends_in_a_noun = state.any("ing") and not state.any("state") and "now" not in tags
    ends_in_a_noun = ends_in_a_noun and not (state.any("weak-state") and words[index - 1].any("code"))
    if index > 6 or ends_in_a_noun or (words[0].any("ing") and not words[0].any(*TOPICS)):
        return Certainty.NONE
    if reporting or says_now(words) or words[index - 1].text == "still" or words[index - 1].any("number"):
        return Certainty.LIKELY
    plain = state.any("state") or (len(words) < 5 and state.any("weak-state") and not state.any("past"))
    return Certainty(plain and not tags.isdisjoint((*TOPICS, "name")))


def _opens_a_report(words: list[Token], numbered: bool, reporting: bool) -> bool:
    """`waiting on legal`, `merged yesterday`: the subject is left out."""
    waits = words[0].text in ("waiting", "blocked", "stuck") and words[1].text in ("on", "for", "by", "at")
    return (waits and len(words) > 2) or numbered or says_now(words) or (reporting and words[0].any(*STATES))


def _is_a_reading(words: list[Token], tags: Tags, reporting: bool) -> bool:
    """`disk at 91%`, `currently on v2.4`."""
    if "setting" in tags or tags.isdisjoint(("number", "version")):
        return False
    if any(token.text == "at" and after.any("ratio", "measured") for token, after in pairwise(words)):
        return True
    if says_now(words):
        return not words[0].any("preposition") and (len(words) > 2 or "moment" not in tags)
    return reporting and not tags.isdisjoint(("ratio", "measured"))
