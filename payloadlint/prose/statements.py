"""An asserted clause is a claim when a particular subject has a passing predicate."""

from payloadlint.prose.fragments import judge_fragment
from payloadlint.prose.predicates import ANY, KNOWN, NAMED, STATE, TROUBLES, Transience, transience_of
from payloadlint.prose.signs import (
    CHANGE_WORDS,
    COMPARISONS,
    CORE_TOPICS,
    Certainty,
    is_no_change,
    is_specific,
    says_now,
)
from payloadlint.prose.subjects import Statement, read_statement
from payloadlint.prose.tokens import STATES, TOPICS, Tags, Token, has_word, is_next, tags_of, wordset

_LONGEST_SUBJECT = 16
_ATTENDING = wordset("watching listening around present awake there here")


def judge_clause(tokens: list[Token], reporting: bool = False, premise: bool = False) -> Certainty:
    """`reporting`: it stands in a status report. `premise`: a pronoun in it points at something particular."""
    tags = tags_of(tokens)
    if is_no_change(tokens, tags):
        return Certainty.SURE
    if "flag" in tags or has_word(tokens, COMPARISONS) or _is_habitual(tokens, tags):
        return Certainty.NONE
    statement = read_statement(tokens)
    if statement is None:
        return judge_fragment(tokens, tags, reporting)
    if statement.subject[0] is statement.verb and "'" not in statement.verb.text:
        return Certainty.NONE
    if statement.subject[-1].text in ("there", "there's") or _is_our_holding(statement):
        return _judge_existence(statement, reporting)
    if not _has_a_real_subject(statement, reporting or premise):
        return Certainty.NONE
    return _judge(statement, transience_of(statement), reporting) or Certainty(_presupposes_trouble(statement))


def _is_habitual(tokens: list[Token], tags: Tags) -> bool:
    """`runs every night` is how things go; in `is failing on every host` the same word only counts."""
    if len(tokens) > 2 and tokens[-1].text in ("daily", "weekly", "hourly", "monthly", "nightly"):
        return not says_now(tokens)
    if "habit" not in tags or says_now(tokens) or (tags & {"event", "enum"} and is_specific(tokens)):
        return False
    under_way = "be" in tags and any(token.any("state") and token.text.endswith(("ing", " out")) for token in tokens)
    return any(token.any("habit") and not (under_way and token.text in ("every", "each")) for token in tokens)


def _is_our_holding(statement: Statement) -> bool:
    """`We have 17 alerts`, `You have 4 overdue tasks`."""
    owner = statement.subject[-1]
    is_perfect = is_next(statement.content, 0, "past") and not statement.content[0].text.startswith("un")
    if not (owner.any("person") and statement.verb.any("have")) or is_perfect:
        return False
    return owner.text != "you" or "state" in statement.said


def _judge_existence(statement: Statement, reporting: bool) -> Certainty:
    """`There are 9 jobs waiting`."""
    said = statement.said
    things = [token for token in statement.predicate if not token.any("adverb", "now") or token.any("negation")]
    if not things or tags_of(things[:3]) & {"setting", "slot"}:
        return Certainty.NONE
    known = not said.isdisjoint(TOPICS)
    stateful = statement.dated or not said.isdisjoint(STATES) or has_word(things, CHANGE_WORDS)
    if things[0].any("number", "negation") and stateful:
        return Certainty.SURE if known else Certainty.LIKELY
    counts_work = "number" in tags_of(things[:5]) and (reporting or bool(said & {"pr", "issue", "queue", "measured"}))
    happening = known and ("state" in said or said >= {"ing", "issue"})
    return Certainty(counts_work or happening or statement.surely_now)


def _presupposes_trouble(statement: Statement) -> bool:
    """`The three failures are all in…` and `The blocker is #41` take it that there are such."""
    subject = statement.subject
    if subject[0].text != "the" or not statement.verb.any("be"):
        return False
    counted = is_next(subject, 1, "number") and (subject[-1].text.startswith(TROUBLES) or "state" in statement.about)
    return counted or (subject[-1].text == "blocker" and is_specific(statement.content[:2]))


def _has_a_real_subject(statement: Statement, has_antecedent: bool) -> bool:
    if len(statement.subject) > _LONGEST_SUBJECT or statement.about_the_prompt:
        return False
    if statement.subject[0].any("negation") and has_word(statement.predicate[-1:], _ATTENDING):
        return False  # `Nobody is watching` is true of every tick
    if statement.pronoun:
        return has_antecedent or statement.surely_now or "enum" in statement.said
    return statement.surely_now or not statement.generic


def _judge(statement: Statement, transience: Transience, reporting: bool) -> Certainty:
    # `is stale after a week` and `is open only on Mondays` give a rule.
    ruled = has_word(statement.predicate[1:4], ("after", "before", "without", "only"))
    pointed = statement.numbered or statement.surely_now or (statement.dated and not statement.plural)
    if ruled and not pointed and (statement.bare_plural or transience is not STATE):
        return Certainty.NONE
    if statement.bare_plural and not (statement.dated or reporting or _is_under_way(statement)):
        # `Backups are running` may be news, but `Logs are rotated` is how things work.
        return Certainty(transience is STATE or (transience is ANY and statement.known))
    if transience is STATE and statement.known:
        return Certainty.LIKELY if ruled else Certainty.SURE
    if not _is_enough(statement, transience, reporting):
        return Certainty.NONE
    return Certainty.SURE if _is_beyond_doubt(statement) else Certainty.LIKELY


def _is_under_way(statement: Statement) -> bool:
    return has_word(statement.predicate[:2], ("being",)) or (statement.verb.any("have") and "number" in statement.said)


def _is_enough(statement: Statement, transience: Transience, reporting: bool) -> bool:
    if statement.surely_now:
        concrete = statement.known or "name" in statement.about or not statement.said.isdisjoint(("number", "name"))
        return concrete or transience >= NAMED
    if statement.numbered or (reporting and statement.verb.any("event")):
        return transience >= NAMED
    return transience >= (KNOWN if statement.particular or statement.dated or reporting else ANY)


def _is_beyond_doubt(statement: Statement) -> bool:
    stateful = statement.verb.any(*STATES) or not statement.said.isdisjoint(("number", *STATES))
    core = bool(statement.about & CORE_TOPICS) and (statement.first.any("determiner") or statement.counted)
    return stateful and (statement.numbered or core or (statement.known and statement.surely_now))
