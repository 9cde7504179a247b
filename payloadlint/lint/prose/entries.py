"""Claims in the form `Label: value`."""

from itertools import pairwise

from payloadlint.lint.prose.assertions import judge_clause
from payloadlint.lint.prose.clauses import has_finite_verb, order_verb
from payloadlint.lint.prose.passages import Scope, label_scope
from payloadlint.lint.prose.statements import COMPARISONS, CORE_TOPICS, STATES, Certainty, is_specific, says_now
from payloadlint.lint.prose.tokens import TOPICS, Token, tags_of

# After a label, these are more often chosen than observed.
_CHOICES = {
    "enabled",
    "disabled",
    "high",
    "low",
    "normal",
    "full",
    "good",
    "out",
    "draft",
    "quiet",
    "skipped",
    "scheduled",
}
_CHOICES |= {"warm", "short", "free", "clear", "fixed", "slow", "flat", "silent", "read-only"}
_USED_UP = {"used", "remaining", "left", "spent", "free", "ago", "new", "errors", "failures", "warnings"}
_BOUNDS = {
    "max",
    "maximum",
    "min",
    "minimum",
    "most",
    "least",
    "or",
    "under",
    "over",
    "below",
    "above",
    "within",
    "per",
}
_PROVISIONED = {"retries", "attempts", "replicas", "workers", "memory", "cpu", "ram", "temperature", "level", "agents"}
_PROVISIONED |= {"nodes", "size", "epochs", "iterations"}


def judge_entry(label: list[Token], value: list[Token], reporting: bool) -> Certainty | None:
    """None means that the value should be read as a sentence of its own."""
    head = _first_part(value)
    named = tags_of(label)
    scheduled = label[-1].any("moment") and is_instruction(value)
    if not head or scheduled or _is_form(label, value, head) or is_instruction(head) or _is_setting(label, value):
        return Certainty.NONE
    if all(token.any("factive", "filler") for token in label):
        return None
    if all(token.any(*STATES, "mark", "number", "preposition", "punct") or token.text == "review" for token in label):
        return _judge_under_state(label, value, reporting)
    if any(token.any("condition", "modal", "habit") for token in head):
        return None
    reporting = reporting or label[-1].any("status") or label[0].any("latest", "now")
    core = is_specific(label) or not named.isdisjoint(CORE_TOPICS)
    if (
        head[0].any("mark")
        and sum(token.any("mark") for token in value) > 1
        and not tags_of(value) & {"number", *TOPICS}
    ):
        return Certainty.NONE  # a legend
    if "mark" in tags_of(head) or _is_state(label, head, reporting):
        return Certainty.SURE if core and tags_of(head) & {"state", "mark"} else Certainty.LIKELY
    if has_finite_verb(head) and not head[0].any("number"):
        return None
    if _ends_in_a_state(value) and not has_finite_verb(value) and named & {"name", *TOPICS}:
        return Certainty.LIKELY
    if _is_figure(label, head, reporting) or (named & set(STATES) and is_specific(value)):
        return Certainty.SURE if core and (named | tags_of(value)) & {*STATES, "figure"} else Certainty.LIKELY
    return Certainty.LIKELY if _is_report(label, head, reporting) else None


def _first_part(value: list[Token]) -> list[Token]:
    ends = (
        index
        for index, token in enumerate(value)
        if (index and "punct" in token.tags and token.text in ",;(—.|") or (index and token.text == "until")
    )
    return [token for token in value[: next(ends, None)] if token.raw != "("]


def _ends_in_a_state(value: list[Token]) -> bool:
    """`13 violations, failing`"""
    return (
        2 < len(value) < 9
        and sum(token.text == "," for token in value) == 1
        and value[-2].text == ","
        and value[-1].any("state")
    )


def _is_form(label: list[Token], value: list[Token], head: list[Token]) -> bool:
    """A template's blank, a list of possible values, an example or a criterion."""
    if (
        label_scope(label) in (Scope.SAMPLE, Scope.CRITERIA)
        or "slot" in tags_of([*label, *head])
        or (is_choice(value) and not is_specific(label))
    ):
        return True
    return (
        head[0].any("condition")
        or head[0].text in ("what", "what's", "which", "how", "who")
        or (head[0].any("quote") and not tags_of(label) & {"status", "latest"})
    )


def is_instruction(words: list[Token]) -> bool:
    if "code" in words[0].tags and " " in words[0].text:
        return "=" not in words[0].text.partition(" ")[0]
    state = words[0].any(*STATES) and (len(words) == 1 or words[1].any("preposition"))
    return order_verb(words)[0] is not None and not state


def _is_setting(label: list[Token], value: list[Token]) -> bool:
    if not any(token.any("setting") for token in label) or tags_of(label) & {"latest", "status", "now"}:
        return False
    observed = tags_of(value) & {"mark", "state", "now"} or any(
        token.text in (*_USED_UP, "of") for token in (*label, *value)
    )
    return (
        not observed
        or label[0].text in ("max", "maximum", "min", "minimum")
        or (any(token.text in ("threshold", "limit") for token in label[-1:]) and "now" not in tags_of(value))
    )


def is_choice(value: list[Token]) -> bool:
    """`green | red` and `queued, running, failed` are the possible values, not one of them."""
    if [token.text for token in value[:2]] == ["one", "of"] or any(token.text == "or" for token in value[:12]):
        return True
    states = sum(token.any(*STATES, "mark") for token in value)
    if states < 2 or any(token.any("number", "ref") for token in value):
        return False
    separators = [token.text for token in value if token.text in ("|", "/", "or", ",")]
    return set(separators) - {","} != set() or (len(separators) > 1 and states + len(separators) >= len(value) - 1)


def _is_state(label: list[Token], head: list[Token], reporting: bool) -> bool:
    """`CI: green`, `Vault: sealed since noon`; but not `Report: failing tests and their owners`."""
    content = [token for token in head if not token.any("adverb", "negation", "now")]
    if not content:
        return False
    word, named = content[0], tags_of(label)
    alone = len(content) == 1 or word.text in ("awaiting", "pending", "running")
    if not (alone or content[1].any("preposition", "conjunction", "number", "version", "punct", "ref", *STATES)):
        return False
    if word.any("state"):
        return True
    observed = reporting or is_specific(label) or "now" in tags_of(head)
    if word.any("weak-state"):
        return observed or (
            word.text not in _CHOICES
            and (len(label) < 4 or not named.isdisjoint(TOPICS))
            and (alone or not word.any("past") or bool(named & set(TOPICS)))
        )
    return (
        word.any("past", "ing", "state-verb")
        and not word.any("lasting")
        and (observed or (len(content) < 3 and word.any("past", "ing") and bool(named & {"name", *TOPICS})))
    ) or (word.any("past") and not word.any("lasting") and any(token.any(*STATES) for token in content[1:3]))


def _judge_under_state(label: list[Token], value: list[Token], reporting: bool) -> Certainty | None:
    """`Blocked: #41` lists things in a state, where `Blocked: a check is missing` defines it."""
    head = _first_part(value)
    if label[0].any("moment"):
        return None
    if label[0].any("number", "code", "mark") or any(token.any("condition") for token in value):
        return Certainty.NONE
    if head[0].any("enum") and len(label) == 1 and label[0].raw.islower():
        return Certainty.LIKELY  # `mergeable=CONFLICTING`
    if is_specific(head):
        return Certainty.SURE if "ref" in tags_of(head) and not has_finite_verb(head) else Certainty.LIKELY
    if has_finite_verb(head) or head[0].any("generic"):
        return Certainty.NONE
    amount = (
        head[0].any("number") and not head[0].text.endswith("+") and len(head) < 4 and label[-1].text not in _CHOICES
    )
    tracked = label[-1].text in ("done", "completed", "in progress", "remaining", "on", "by")
    return Certainty(reporting or amount or tracked or head[0].any("name") or head[0].text == "none")


def _is_figure(label: list[Token], head: list[Token], reporting: bool) -> bool:
    place = next((index for index, token in enumerate(head[:3]) if "number" in token.tags), None)
    if place is not None and any(
        token.text in ("of", "/") and after.any("number") for token, after in pairwise(head[:5])
    ):
        return True
    if (
        place is None
        or head[place].text.endswith("x")
        or any(token.text in ("faster", "slower") for token in head)
        or any(token.text in _BOUNDS or token.text in COMPARISONS for token in head[: place + 2])
    ):
        return False
    number, named, given = head[place], tags_of(label), tags_of(head)
    if number.text.endswith("+") or ("-" in number.text[1:] and not (reporting and "moment" in number.tags)):
        return False
    out_of = "/" in number.text and "ratio" in number.tags
    tallied = (
        place + 1 < len(head)
        and head[place + 1].any("pr", "issue", "queue", "past")
        and not head[place + 1].any("lasting")
        and not place
    )
    if reporting or out_of or tallied or given & set(STATES) or any(token.text in _USED_UP for token in head):
        return True
    if place or number.any("moment") or number.any("word"):
        return False
    if (
        "measured" in number.tags
        or named & {"latest", "now", "status", *STATES}
        or ((label[-1].any("past") or label[0].any("past")) and not named & {"lasting"})
    ):
        return True
    if label[-1].text in _PROVISIONED:
        return "ratio" in given
    work = bool(named & {"pr", "issue", "queue", "ci", "task"}) and bool(named & {"plural", "queue"})
    return "figure" in named or work or (bool(named & set(TOPICS)) and "ratio" in given)


def _is_report(label: list[Token], head: list[Token], reporting: bool) -> bool:
    """Any short value, where the label promises news."""
    named, given = tags_of(label), tags_of(head)
    if tags_of(label[:1]) & set(STATES) and head[0].any("number", "name") and len(label) > 1:
        return True
    if head[0].text in ("none", "nothing", "no"):
        return reporting or bool(named & {"issue", "pr", "figure", *STATES})
    if len(head) > 8 or head[0].any("generic", "url"):
        return False
    if "git" in named and head[0].any("version"):
        return True
    if label[0].any("latest", "now") and (len(label) > 1 or label[0].any("name")):
        return bool(given & {"number", "version", "ref", "name", *STATES}) or (
            len(head) < 5 and not head[0].any("determiner")
        )
    if label[-1].text in ("status", "blocker", "blockers", "progress") and not head[0].any("generic"):
        return not head[0].any("code", "determiner") or "=" in head[0].text
    return says_now(head) or (
        (reporting or not named.isdisjoint(TOPICS)) and bool(judge_clause([*label, *head], reporting))
    )
