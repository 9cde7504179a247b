"""Claims in the form `Label: value`."""

import re
from itertools import pairwise

from payloadlint.prose.clauses import Mood
from payloadlint.prose.forms import is_form
from payloadlint.prose.sentences import Sentence
from payloadlint.prose.signs import COMPARISONS, CORE_TOPICS, Certainty, is_specific, says_now
from payloadlint.prose.statements import judge_clause
from payloadlint.prose.tokens import SHA, STATES, TOPICS, Token, has_word, is_next, tags_of, wordset
from payloadlint.prose.verbs import has_finite_verb

_LONGEST_LABEL = 10
_SEPARATORS = wordset(": = — ·")
_VALUE_ENDS = wordset(", ; ( — . | until")
_AFTER_A_STATE = ("preposition", "conjunction", "number", "version", "punct", "ref", *STATES)


def split_entry(sentence: Sentence) -> tuple[list[Token], list[Token]] | None:
    """The two sides of `label: value`, `label = value` or `label — value`, if the sentence is one."""
    tokens = sentence.tokens
    if "arrow" not in sentence.tags and not has_word(tokens[: _LONGEST_LABEL + 1], _SEPARATORS):
        return None
    depth = 0
    for index, token in enumerate(tokens[: min(_LONGEST_LABEL + 1, len(tokens) - 1)]):
        if not token.any("punct", "arrow"):
            continue
        depth += (token.text == "(") - (token.text == ")")
        value = tokens[index + 1 :]
        label_goes_on = value[0].any("status") and has_word(value[1:3], (":",))  # `WAN — status: down`
        if index and not depth and (token.any("arrow") or token.text in _SEPARATORS) and not label_goes_on:
            label = (
                tokens[1:index] if index > 1 and tokens[0].any("mark") and tokens[1].any("status") else tokens[:index]
            )
            return (label, value) if _is_a_label(sentence, label, token, value) else None
    return None


def _is_a_label(sentence: Sentence, label: list[Token], separator: Token, value: list[Token]) -> bool:
    """As opposed to a clause of its own."""
    first, named = sentence.clauses[0], tags_of(label)
    if first.mood in (Mood.CONDITION, Mood.QUESTION) or named & {"be", "have", "modal"}:
        return False
    if first.verb and named & {"determiner", "generic", "pronoun", "ban", "person"}:
        return False
    if separator.text in ("—", "·") and len(label) > 1:
        return not (first.verb and len(label) > 3) and not judge_clause(label)
    return not (separator.text == "=" and value[0].any("enum") and is_specific(label[:-1]))


def judge_entry(label: list[Token], value: list[Token], reporting: bool) -> Certainty | None:
    """None means that the value should be read as a sentence of its own."""
    end = next((index for index, token in enumerate(value) if index and token.text in _VALUE_ENDS), None)
    head = [token for token in value[:end] if token.raw != "("]
    if not head or is_form(label, value, head):
        return Certainty.NONE
    if all(token.any("factive", "filler") for token in label):
        return None
    if label[0].any("now") and is_next(label, 1, "state"):
        return Certainty.LIKELY  # `Currently blocked by: …`
    if _names_a_state(label) and not (label[-1].any("task") and len(head) == 1 and head[0].any(*STATES)):
        return None if label[0].any("moment") else _judge_under_state(label, value, head, reporting)
    if tags_of(head) & {"condition", "modal", "habit"}:
        return None
    return _judge_value(label, value, head, reporting or label[-1].any("status") or label[0].any("latest", "now"))


def _names_a_state(label: list[Token]) -> bool:
    return all(
        token.any(*STATES, "mark", "number", "preposition", "punct") or token.text == "review" for token in label
    )


def _judge_value(label: list[Token], value: list[Token], head: list[Token], reporting: bool) -> Certainty | None:
    named, given = tags_of(label), tags_of(head)
    core = is_specific(label) or not named.isdisjoint(CORE_TOPICS)
    if "mark" in given or _is_state(label, head, reporting):
        return Certainty.SURE if core and given & {"state", "mark"} else Certainty.LIKELY
    if has_finite_verb(head) and not head[0].any("number"):
        return None
    if _is_figure(label, head, reporting) or (named & set(STATES) and is_specific(value)):
        return Certainty.SURE if core and (named | tags_of(value)) & {*STATES, "figure"} else Certainty.LIKELY
    if len(head) == 1 and head[0].any("ref") and has_word(value[1:2], (",", "(")) and is_next(value, 2, *STATES):
        return Certainty.LIKELY  # `Release PR: #884, open`
    # `13 violations, failing`
    state_last = len(value) - len(head) in (2, 3) and value[len(head)].text == "," and value[len(head) + 1].any("state")
    return (
        Certainty.LIKELY if (state_last and named & {"name", *TOPICS}) or _is_report(label, head, reporting) else None
    )


def _judge_under_state(label: list[Token], value: list[Token], head: list[Token], reporting: bool) -> Certainty:
    """`Blocked: #41` lists things in a state, where `Blocked: a check is missing` defines it."""
    first = head[0]
    if label[0].any("number", "code", "mark") or "condition" in tags_of(value):
        return Certainty.NONE
    if is_specific(head):
        return Certainty.SURE if "ref" in tags_of(head) and not has_finite_verb(head) else Certainty.LIKELY
    if has_finite_verb(head) or first.any("generic"):
        return Certainty.NONE
    pasted = first.any("enum") and label[0].raw.islower()  # `mergeable=CONFLICTING`
    amount = first.any("number") and not first.text.endswith("+") and len(head) < 4 and not label[-1].any("chosen")
    tracked = label[-1].text in ("done", "completed", "in progress", "remaining", "on", "by")
    return Certainty(reporting or pasted or amount or tracked or first.any("name") or first.text == "none")


def _is_state(label: list[Token], head: list[Token], reporting: bool) -> bool:
    """`CI: green`, `Vault: sealed since noon`; but not `Report: failing tests and their owners`."""
    content = [token for token in head if not token.any("adverb", "negation", "now")]
    alone = len(content) == 1 or has_word(content[:1], ("awaiting", "pending", "running"))
    if not (alone or is_next(content, 1, *_AFTER_A_STATE)):
        return False
    word, known = content[0], not tags_of(label).isdisjoint(TOPICS)
    observed = reporting or is_specific(label) or "now" in tags_of(head)
    if word.any("state") or (observed and word.any("weak-state")):
        return True
    if word.any("weak-state"):
        return not word.any("chosen") and (known or (len(label) < 4 and (alone or not word.any("past"))))
    if word.any("lasting") or not word.any("past", "ing", "state-verb"):
        return False
    terse = len(content) < 3 and word.any("past", "ing") and (known or "name" in tags_of(label))
    return observed or terse or (word.any("past") and not tags_of(content[1:3]).isdisjoint(STATES))


def _is_figure(label: list[Token], head: list[Token], reporting: bool) -> bool:
    place = next((index for index, token in enumerate(head[:3]) if token.any("number")), None)
    if place is None:
        return False
    if any(token.text in ("of", "/") and after.any("number") for token, after in pairwise(head[:5])):
        return True
    number, near = head[place], head[: place + 2]
    if "bound" in tags_of(near) or has_word(near, COMPARISONS) or has_word(head, ("faster", "slower")):
        return False
    if number.text.endswith(("+", "x")) or ("-" in number.text[1:] and not (reporting and number.any("moment"))):
        return False  # a threshold, a factor or a range
    if reporting or (number.any("ratio") and "/" in number.text) or tags_of(head) & {*STATES, "used-up"}:
        return True
    tallied = is_next(head, 1, "pr", "issue", "queue", "past") and not head[1].any("lasting")
    return place == 0 and (tallied or (not number.any("moment", "word") and _is_counted(label, number)))


def _is_counted(label: list[Token], number: Token) -> bool:
    """Whether a bare number after this label was observed rather than chosen."""
    named = tags_of(label)
    happened = (label[0].any("past") or label[-1].any("past")) and "lasting" not in named
    if number.any("measured") or happened or named & {"latest", "now", "status", *STATES}:
        return True
    if label[-1].any("provisioned"):
        return number.any("ratio")
    work = bool(named & {"pr", "issue", "queue", "ci", "task"} and named & {"plural", "queue"})
    return "figure" in named or work or (number.any("ratio") and not named.isdisjoint(TOPICS))


def _is_report(label: list[Token], head: list[Token], reporting: bool) -> bool:
    """Any short value, where the label promises news."""
    named, first = tags_of(label), head[0]
    if first.text in ("none", "nothing", "no"):
        return reporting or bool(named & {"issue", "pr", "figure", *STATES})
    a_revision = first.any("version") or re.fullmatch(SHA, first.text)
    if (label[0].any(*STATES) and first.any("number", "name")) or ("git" in named and a_revision):
        return True
    if len(head) > 8 or first.any("generic", "url"):
        return False
    if label[0].any("latest", "now") and (len(label) > 1 or label[0].any("name")):
        concrete = tags_of(head) & {"number", "version", "ref", "name", *STATES}
        return bool(concrete) or (len(head) < 5 and not first.any("determiner"))
    if label[-1].text in ("status", "blocker", "blockers", "progress"):
        return not first.any("code", "determiner") or "=" in first.text
    about_something = reporting or not named.isdisjoint(TOPICS)
    return says_now(head) or (about_something and bool(judge_clause([*label, *head], reporting)))
