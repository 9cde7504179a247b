"""The patterns that make a claim an error. The page of `hardcoded-state` prints them, so keep the two alike."""

from itertools import dropwhile

from payloadlint.payload.model import Block
from payloadlint.prose.claims.statements import Statement
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.passages import Scope
from payloadlint.prose.grammar.tokens import STATES, TOPICS, Tags, Token, has_word, is_next, is_specific, tags_of

_NEARBY = 5
_WORK = ("pr", "queue", "worker")


def is_error(statement: Statement) -> bool:
    matches = (
        _is_a_numbered_thing_with_a_state(statement)
        or _is_a_named_thing_in_a_state(statement)
        or _is_a_count_with_a_state(statement)
        or _is_pasted_enums(statement)
        or is_no_change(statement.words, statement.tags)
    )
    return matches and _is_plainly_asserted(statement)


def _is_a_numbered_thing_with_a_state(statement: Statement) -> bool:
    """Match `PR 41 is open`, `worker-3: idle` and `Blocked: #41`."""
    subject, verb, head = statement.subject, statement.verb, statement.head
    if not subject or head is None or subject[0].any("generic"):
        return False
    if verb is None and head.any("ref") and subject[0].any("state"):
        return statement.form == "value"
    if not (is_specific(subject[:3]) or is_specific(subject[-3:])):
        return False
    if verb is None:
        return head.any("state")
    stated = head.any(*STATES) or is_next(statement.after_head, 0, *STATES)  # `is still a draft`
    return verb.any("state") or (verb.any("be", "have") and stated)


def _is_a_named_thing_in_a_state(statement: Statement) -> bool:
    """Match `CI is red`, `the deploy has failed` and `since it is blocked`, but not `a deploy` or `deploys`."""
    subject, verb, head = statement.subject, statement.verb, statement.head
    if not (subject and verb and head and head.any(*STATES)) or statement.tells_how:
        return False
    rest = statement.after_head
    if rest and not _says_where_or_since_when(rest):
        return False
    is_perfect = verb.any("have") and (head.any("event") or has_word(statement.predicate[:2], ("been",)))
    if not (verb.any("be") or is_perfect):
        return False
    if statement.label and tags_of(statement.label).isdisjoint(("status", "latest", "now", "factive")):
        return False  # `Stalled: the worker is idle` defines its label
    first, last = subject[0], subject[-1]
    if first is last and first.any("pronoun"):
        named = statement.clause is not None and statement.clause.link in ("reason", "open")
    else:
        named = last.any(*TOPICS) and (first.any("determiner") or not last.any("plural"))
    if not named or first.any("generic", "negation") or has_word(subject, ("=",)):
        return False
    return head.any("state") or "dated" in statement.tags or (last.any(*_WORK) and not rest)


def _says_where_or_since_when(rest: list[Token]) -> bool:
    """Match `…on main` and `…since Monday`, but not `…at midnight` or `…on merge`."""
    if not tags_of(rest).isdisjoint(("now", "since")):
        return True
    a_thing = rest[-1].any(*TOPICS, "name", "ref") and not rest[-1].any("plural", "verb")
    return a_thing and rest[0].any("preposition")


def _is_a_count_with_a_state(statement: Statement) -> bool:
    """Match `3 PRs blocked`, `there are 9 jobs waiting` and `Open PRs: 6`."""
    if "setting" in tags_of(statement.label):
        return False  # `Budget: 200 tokens idle`
    said = statement.predicate if has_word(statement.subject[-1:], ("there",)) else statement.words
    words = list(dropwhile(lambda word: word.any("now"), said))
    if not is_next(words, 0, "number") or words[0].any("ratio", "moment", "open-ended") or words[0].text == "one":
        return False
    if statement.form == "value" and len(words) == 1 and len(statement.subject) == 2:
        words = [*words, *sorted(statement.subject, key=lambda word: word.any(*STATES))]
    things = next((index for index, word in enumerate(words[:5]) if word.any(*TOPICS)), None)
    if things is None:
        return False
    state = next((word for word in words[things + 1 :] if not word.any("be", "adverb", *TOPICS)), None)
    return state is not None and (state.any("state") or (state.any(*STATES) and words[things].any(*_WORK)))


def _is_pasted_enums(statement: Statement) -> bool:
    """Match `BLOCKED REVIEW_REQUIRED`, `mergeable=CONFLICTING`, or one such value beside a numbered thing."""
    words = statement.words
    if "enum" not in statement.tags:
        return False
    if len(words) > 1 and all(word.any("enum") for word in words):
        return True
    assigned = len(words) > 2 and words[0].any("gh-field") and words[1].text == "=" and words[2].any("enum")
    return assigned or is_specific([*statement.subject, *words])


def is_no_change(tokens: list[Token], tags: Tags) -> bool:
    """Match `nothing new since last tick`, `same as before` and `unchanged since Monday`."""
    if "since" not in tags and "sameness" not in tags:
        return False
    if "sameness" in tags:
        about_state = tokens[0].any("sameness", "now", "pronoun") or not tags.isdisjoint(("status", *TOPICS))
        compared = "since" in tags or (has_word(tokens, ("as",)) and not tags.isdisjoint(("latest", "now", "earlier")))
        return about_state and compared and "past" not in tags and not tokens[0].any("generic")
    opening = tokens[: 3 if has_word(tokens[:1], ("there", "there's", "still")) else 1]
    return "negation" in tags_of(opening)


def _is_plainly_asserted(statement: Statement) -> bool:
    passage, clause = statement.passage, statement.clause
    if passage.scope not in (Scope.PLAIN, Scope.STATUS):
        return False
    blank = "slot" in tags_of([*statement.subject, *statement.predicate[:2]])
    if blank or statement.has_a_proviso or not statement.tags.isdisjoint(("habit", "modal", "comparison")):
        return False
    numbered = is_specific(statement.subject)
    if clause is None:
        return numbered
    # An open box is a thing to reach, and a list under a lead-in that we do not understand may be one of conditions.
    listed = passage.line.checkbox == " " or (passage.lead and passage.line.marker and passage.scope is Scope.PLAIN)
    if (listed or passage.line.block is Block.HEADING) and not numbered:
        return False
    if clause.mood is not Mood.STATEMENT:
        # After `Is it green?` or `If not, stop.` the order is one branch of a decision.
        return statement.is_passed_on and not any(each.conditional for each in passage.sentences[:_NEARBY])
    # `2 checks failing: rerun them` and `Queue empty, stop` are cases.
    following = statement.following[:1]
    heads_a_case = any(other.verb and (other.link == "colon" or not statement.verb) for other in following)
    return numbered or not heads_a_case
