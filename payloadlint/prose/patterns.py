"""The patterns that make a claim an error. The page of `hardcoded-state` prints them, so keep the two alike."""

from payloadlint.payload.model import Block
from payloadlint.prose.clauses import Mood
from payloadlint.prose.passages import Scope
from payloadlint.prose.statements import Statement
from payloadlint.prose.tokens import STATES, TOPICS, Tags, Token, has_word, is_next, is_specific, tags_of

_WORK = ("pr", "queue", "worker")


def is_error(statement: Statement) -> bool:
    matches = (
        _is_a_thing_with_a_state(statement)
        or _is_a_count_with_a_state(statement)
        or _is_pasted_enums(statement)
        or is_no_change(statement.words, statement.tags)
    )
    return matches and _is_plainly_asserted(statement)


def _is_a_thing_with_a_state(statement: Statement) -> bool:
    """`PR 41 is open`, `worker-3: idle`, `the build is red`."""
    subject, verb, head = statement.subject, statement.verb, statement.head
    if not subject or head is None:
        return False
    if is_specific(subject[-3:]) and not subject[0].any("generic"):
        stated = head.any(*STATES) or is_next(statement.after_head, 0, "state")
        return verb.any("state") or (verb.any("be", "have") and stated) if verb else head.any("state")
    if verb is None or not verb.any("be") or not head.any(*STATES) or not _is_named(statement):
        return False
    if statement.label and tags_of(statement.label).isdisjoint(("status", "latest", "now", "factive")):
        return False  # `Stalled: the worker is idle` defines its label
    if statement.tells_how:
        return False
    return head.any("state") or "dated" in statement.tags or (subject[-1].any(*_WORK) and not statement.after_head)


def _is_named(statement: Statement) -> bool:
    """`CI`, `the deploy`, or the `it` of `since it is blocked`; but not `a deploy` or `deploys`."""
    first, last = statement.subject[0], statement.subject[-1]
    if first is last and first.any("pronoun"):
        return statement.clause is not None and statement.clause.link in ("reason", "open")
    if first.any("generic", "negation") or not last.any(*TOPICS) or has_word(statement.subject, ("=",)):
        return False
    return first.any("determiner") or not last.any("plural")


def _is_a_count_with_a_state(statement: Statement) -> bool:
    """`3 PRs blocked`, `there are 9 jobs waiting`."""
    words = statement.predicate if has_word(statement.subject[-1:], ("there",)) else statement.words
    if not is_next(words, 0, "number") or words[0].any("ratio", "moment", "open-ended") or words[0].text == "one":
        return False
    things = next((index for index, word in enumerate(words[:5]) if word.any(*TOPICS)), None)
    if things is None:
        return False
    state = next((word for word in words[things + 1 :] if not word.any("be", "adverb", *TOPICS)), None)
    return state is not None and (state.any("state") or (state.any(*STATES) and words[things].any(*_WORK)))


def _is_pasted_enums(statement: Statement) -> bool:
    """`BLOCKED REVIEW_REQUIRED`, `mergeable=CONFLICTING`, or one of them beside a numbered thing."""
    words = statement.words
    if "enum" not in statement.tags:
        return False
    if len(words) > 1 and all(word.any("enum") for word in words):
        return True
    assigned = len(words) > 2 and words[0].any("gh-field") and words[1].text == "=" and words[2].any("enum")
    return assigned or is_specific([*statement.subject, *words])


def is_no_change(tokens: list[Token], tags: Tags) -> bool:
    """`nothing new since last tick`, `same as before`, `unchanged since Monday`."""
    if "since" not in tags and "sameness" not in tags:
        return False
    if "sameness" in tags:
        about_state = tokens[0].any("sameness", "now", "pronoun") or not tags.isdisjoint(("status", *TOPICS))
        compared = "since" in tags or (has_word(tokens, ("as",)) and not tags.isdisjoint(("latest", "now", "earlier")))
        return about_state and compared and not tokens[0].any("generic")
    opening = tokens[: 3 if has_word(tokens[:1], ("there", "there's", "still")) else 1]
    return "negation" in tags_of(opening)


def _is_plainly_asserted(statement: Statement) -> bool:
    passage, clause = statement.passage, statement.clause
    if passage.scope not in (Scope.PLAIN, Scope.STATUS):
        return False
    blank = "slot" in tags_of([*statement.subject, *statement.predicate[:2]])
    if blank or not statement.tags.isdisjoint(("habit", "modal", "comparison")):
        return False
    numbered = is_specific(statement.subject)
    if clause is None:
        return numbered
    # An open box is a thing to reach, and a list under a lead-in that we do not understand may be one of conditions.
    listed = passage.line.checkbox == " " or (passage.lead and passage.line.marker and passage.scope is Scope.PLAIN)
    if (listed or passage.line.block is Block.HEADING) and not numbered:
        return False
    if clause.mood is not Mood.STATEMENT:
        return statement.is_passed_on
    # `2 checks failing: rerun them` and `Queue empty, stop` are cases.
    following = statement.following[:1]
    heads_a_case = any(other.verb and (other.link == "colon" or not statement.verb) for other in following)
    return numbered or not heads_a_case
