"""How passing is what a clause says?

Aspect shows it for any verb (`is rebalancing`, `has expired`, `still present`), so the word lists only have to cover
plain adjectives.
"""

from enum import IntEnum

from payloadlint.prose.subjects import Statement
from payloadlint.prose.tokens import STATES, TOPICS, has_word, is_next, tags_of, wordset

_DEGREES = wordset("nearly almost back half about partly partially mostly")
_OUTCOME_VERBS = wordset("pass fail succeed conflict crash compile lag sit stand time_out")
_CONTAINING_VERBS = wordset("hold contain show report")
_HAVING_VERBS = _CONTAINING_VERBS | wordset("return need lack await block require")
TROUBLES = ("conflict", "failure", "alarm", "alert", "error")
_MANNER_PREPOSITIONS = wordset("by via through as using to with from in into for")
_NEVER_A_PROCEDURE = wordset("locked held delayed closed finished")


class Transience(IntEnum):
    """Of which subjects a predicate makes a claim."""

    LASTING = 0
    NAMED = 1  # of one that is numbered, or in a clause that is dated
    KNOWN = 2  # of a particular one
    ANY = 3
    STATE = 4  # of any, and in a word that can mean nothing else


LASTING, NAMED, KNOWN, ANY, STATE = Transience


def transience_of(statement: Statement) -> Transience:
    verb, content = statement.verb, statement.content
    been = has_word(statement.predicate[:3], ("been",))
    if verb.any("be", "possessive") or (verb.any("have") and been):
        return _after_be(statement, been or has_word(statement.predicate[:2], ("being",)))
    if verb.any("have") and is_next(content, 0, "past", "event"):
        if not content[0].any("state"):
            return ANY
        if not is_next(content, 1, "plural"):  # `has failed`, but not `has failed jobs`
            return STATE
    if verb.any("do", "modal"):
        if not (verb.any("negation") or is_next(statement.predicate, 0, "negation")):
            return LASTING
        return KNOWN if verb.text.startswith("did") or statement.dated else NAMED
    return _of_past_event(statement) if verb.any("event", "past") else _of_present_verb(statement)


def _of_past_event(statement: Statement) -> Transience:
    placed = statement.dated or statement.counted or "latest" in statement.about
    placed = placed or not statement.said.isdisjoint(("number", "state", "ref"))
    if statement.verb.any("lasting") and not statement.dated:
        return LASTING
    if statement.verb.any("state"):
        return STATE if placed or statement.numbered else KNOWN
    return KNOWN if placed or statement.verb.any("weak-state") else NAMED


def _of_present_verb(statement: Statement) -> Transience:
    """The simple present tells how things work, except for a few verbs of outcome and of having."""
    text, about, said = statement.verb.text, statement.about, statement.said
    stem = text.removesuffix("es") if text.endswith(("sses", "shes")) else text.removesuffix("s")
    if "setting" in about or "slot" in said:
        return LASTING
    if text == "pass":
        return KNOWN if "number" in about else LASTING  # with no count, `all tests pass` is nearly always a goal
    if stem in _OUTCOME_VERBS:
        definite = bool(about & {"determiner", "possessive"} and about & {"ci", "pr", "git"})
        return KNOWN if definite or statement.counted or statement.dated or "number" in said else NAMED
    if statement.content and (statement.verb.any("have") or stem in _HAVING_VERBS):
        return _of_having(statement, stem)
    if not statement.dated:
        return LASTING
    return KNOWN if "number" in said else NAMED


def _of_having(statement: Statement, stem: str) -> Transience:
    content, said = statement.content, statement.said
    if statement.verb.any("have") or stem in _CONTAINING_VERBS:
        troubled = any(token.any("state") or token.text.startswith(TROUBLES) for token in content[:4])
        work = troubled or said & {*STATES, "pr", "issue", "queue", "measured"} or "queue" in statement.about
        if content[0].any("number") and "setting" not in said and (work or statement.counted):
            return ANY
        if troubled:
            return KNOWN
    if statement.first.any("number") and statement.plural and stem != "require":
        return KNOWN
    if statement.dated and said & {"number", "negation", *TOPICS}:
        return KNOWN
    return NAMED if said & {"number", "now", *STATES, *TOPICS} else LASTING


def _after_be(statement: Statement, has_aspect: bool) -> Transience:
    """A state, an activity under way, a figure, a place or a quality."""
    content, predicate = statement.content, statement.predicate
    if not content or content[0].any("slot") or predicate[0].text == "never":
        return LASTING
    head = content[0]
    if head.any("lasting") and not (has_aspect or statement.dated):
        return LASTING
    if head.text.endswith("limited") and len(content) == 1 and not (has_aspect or statement.dated):
        return NAMED  # `the API is rate-limited`, as a rule
    if head.any("state", "mark") or (head.any("preposition") and is_next(content, 1, "enum")):
        return STATE
    if head.any("ing"):
        return ANY if len(statement.subject) > 1 or statement.said & {"number", "now"} else KNOWN
    marked = "now" in tags_of(predicate[:2]) or has_word(predicate[:2], _DEGREES) or predicate[-1].text == "yet"
    if has_aspect or (marked and not head.any("generic", "determiner", "lasting")):
        return ANY
    at_a_level = head.text in ("at", "on", "over", "under", "past") and tags_of(content[1:4]) & {"number", "version"}
    if head.any("number", "version") or at_a_level:
        return _of_figure(statement)
    if head.any("weak-state") or (head.any("past") and head.text.startswith("un")):
        return _of_weak_state(statement)
    return _of_place(statement) if head.any("preposition") else _of_other_complement(statement)


def _of_figure(statement: Statement) -> Transience:
    content = statement.content
    near = tags_of(content[:5])
    if statement.subject[-1].any("setting") or "moment" in near or has_word(content[:3], ("port", "least", "most")):
        return LASTING
    measured = near & {*STATES, "measured"} or statement.about & {"figure", "latest"}
    reached = content[0].text == "at" or (content[0].any("preposition") and near & {"ratio", "version", "task"})
    return ANY if measured or reached or has_word(content[:4], ("old", "through")) else NAMED


def _of_weak_state(statement: Statement) -> Transience:
    head, *rest = statement.content
    # `is done by a script` and `is sent to the channel` say how things work.
    passive = head.any("past") and has_word(rest[:1], _MANNER_PREPOSITIONS) and not _is_past(statement)
    if passive and head.text not in _NEVER_A_PROCEDURE and not head.text.startswith("un"):
        return NAMED
    if head.any("faint") and statement.about.isdisjoint(("service", "ci", "worker")):
        return NAMED
    return ANY if statement.subject[0].text in ("the", "our", "my") and not statement.plural else KNOWN


def _of_place(statement: Statement) -> Transience:
    """`is in maintenance mode` is a state, and `is in /etc` an address."""
    head, *rest = statement.content
    if (statement.first.any("number") and statement.plural) or tags_of(rest[:3]) & set(STATES):
        return KNOWN
    if head.text not in ("in", "on", "with", "under", "at"):
        return LASTING
    address = tags_of(rest[:4]) & {"name", "url", "code", "quote", "file", "meta", "number"}
    return NAMED if address or not rest or rest[0].text in ("the", "this", "our", "my") else KNOWN


def _of_other_complement(statement: Statement) -> Transience:
    head, said = statement.content[0], statement.said
    if head.any("past"):
        return KNOWN if _is_past(statement) and said & {"now", "number"} else NAMED
    if head.any("generic", "determiner"):  # it says what the subject is, not how it is
        return KNOWN if statement.dated and "state" in said else NAMED if said & {"state", "now"} else LASTING
    latest_one = "latest" in statement.about and head.any("name", "ref") and "setting" not in statement.about
    if latest_one or head.text in ("past", "off"):
        return KNOWN
    return LASTING if head.any("name", "url", "code", "quote") and not statement.dated else NAMED


def _is_past(statement: Statement) -> bool:
    return statement.verb.text in ("was", "were", "wasn't", "weren't")
