"""Entries that look like a status and are not: blanks, choices, instructions and settings."""

from payloadlint.prose.labels import label_scope
from payloadlint.prose.passages import Scope
from payloadlint.prose.signs import is_specific
from payloadlint.prose.tokens import STATES, TOPICS, Token, has_word, is_next, tags_of, text_of
from payloadlint.prose.verbs import order_verb


def is_form(label: list[Token], value: list[Token], head: list[Token]) -> bool:
    """`head` is the value up to its first comma or remark."""
    first = head[0]
    if label[0].any("bound") and (is_next(label, 1, "number") or has_word(label, ("to", "per"))):
        return True  # `Under 80%: fine`, `Most PRs to open: 5`
    if first.any("condition") or first.text in ("what", "what's", "which", "how", "who"):
        return True
    if "slot" in tags_of([*label, *head]) or (first.any("quote") and tags_of(label).isdisjoint(("status", "latest"))):
        return True
    if _repeats_the_label(label, value) or is_instruction(head) or _is_setting(label, value) or _is_legend(value):
        return True
    return label_scope(label) in (Scope.SAMPLE, Scope.CRITERIA) or (is_choice(value) and not is_specific(label))


def _repeats_the_label(label: list[Token], value: list[Token]) -> bool:
    """`Last log line: LOG_LINE` is a blank."""
    shouted = len(value) == 1 and value[0].raw.isupper() and not value[0].any("enum")
    return shouted and f" {text_of(label)}".endswith(" " + value[0].text.replace("_", " "))


def is_instruction(words: list[Token]) -> bool:
    if words[0].any("code") and " " in words[0].text:
        return "=" not in words[0].text.partition(" ")[0]
    # `open`, `done` and `clean` are orders too.
    a_state = words[0].any(*STATES) and (len(words) == 1 or is_next(words, 1, "preposition"))
    return not a_state and order_verb(words)[0] is not None


def is_choice(value: list[Token]) -> bool:
    """`green | red` and `queued, running, failed` are the possible values, not one of them."""
    if text_of(value[:2]) == "one of" or has_word(value[:12], ("or",)):
        return True
    states = sum(token.any(*STATES, "mark") for token in value)
    if states < 2 or tags_of(value) & {"number", "ref"}:
        return False
    commas = sum(token.text == "," for token in value)
    return has_word(value, ("|", "/")) or (commas > 1 and states + commas >= len(value) - 1)


def _is_legend(value: list[Token]) -> bool:
    marks = sum(token.any("mark") for token in value)
    several = value[0].any("mark") and marks > 1 and not has_word(value, (":",))
    return several and tags_of(value).isdisjoint(("number", *TOPICS))


def _is_setting(label: list[Token], value: list[Token]) -> bool:
    named, given = tags_of(label), tags_of(value)
    ends_in_one = label[-1].any("setting")  # `Snapshot retention`
    if "setting" not in named or named & {"latest", "now"} or ("status" in named and not ends_in_one):
        return False
    if label[0].any("bound") or (label[-1].text in ("threshold", "limit") and "now" not in given):
        return True
    # `Budget: $40 left` and `Quota: 1.7T of 2T` are readings against a setting.
    return not (given & {"mark", "state", "now", "used-up"} or "used-up" in named or has_word(value, ("of", "/")))
