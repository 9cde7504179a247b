"""Does an asserted clause tell a state that can change?

It does when a particular subject has a passing predicate. Aspect shows that for any verb (`is rebalancing`, `has
expired`, `still present`), so the word lists only have to cover plain adjectives.
"""

from enum import IntEnum
from typing import NamedTuple

from payloadlint.lint.prose.clauses import FINITE
from payloadlint.lint.prose.tokens import TOPICS, Tags, Token, tags_of

STATES = ("state", "weak-state")
CORE_TOPICS = frozenset({"pr", "queue", "worker"})
COMPARISONS = {">", "<", ">=", "<=", "≥", "≤", "==", "!="}
_CHANGE_WORDS = {"new", "change", "changes", "changed", "update", "updates", "activity", "progress", "movement", "news"}
# These also order events or mean `nevertheless`, so they date a clause only together with other signs.
_WEAKLY_NOW = {"still", "already", "yet", "now", "again", "no longer", "anymore", "for now", "at this point", "today"}
_QUANTIFIERS = {"no", "none", "all", "both", "nothing", "nobody", "no one", "everything", "not"}
_DEGREES = {"nearly", "almost", "back", "half", "about", "partly", "partially", "mostly"}
_OUTCOME_VERBS = {"pass", "fail", "succeed", "conflict", "crash", "compile", "lag", "sit", "stand", "time out"}
_HOLDING_VERBS = {"hold", "contain", "show", "report", "return", "need", "lack", "await", "block", "require"}
_LONGEST_SUBJECT = 16


class Certainty(IntEnum):
    NONE = 0
    LIKELY = 1
    SURE = 2


class Transience(IntEnum):
    """How much a predicate needs from its subject before it is a claim."""

    LASTING = 0
    OF_A_NAMED_THING = 1  # only if the subject is numbered, or the clause dated
    OF_A_KNOWN_THING = 2  # if the subject is a kind of thing that has states
    OF_ANYTHING = 3
    STATE_WORD = 4


class Statement(NamedTuple):
    subject: list[Token]
    verb: Token
    predicate: list[Token]
    about: Tags
    said: Tags

    @property
    def content(self) -> list[Token]:
        """The predicate without its adverbs and negations."""
        return [t for t in self.predicate if not t.any("adverb", "negation", "now") or t.any("number", *STATES)]

    @property
    def dated(self) -> bool:
        return "now" in self.about or "now" in self.said


def says_now(tokens: list[Token]) -> bool:
    """Words such as `currently` and `yesterday`, which can only be about one moment."""
    return any("now" in token.tags and token.text not in _WEAKLY_NOW for token in tokens)


def is_specific(tokens: list[Token]) -> bool:
    """Whether these words pick out one thing by number: `#41`, `PR 41`, `worker-3`."""
    for before, token in zip([None, *tokens], tokens, strict=False):
        if (
            token.any("ref", "version")
            or (token.any("url") and "/pull/" in token.text)
            or ("numbered" in token.tags and token.any(*TOPICS))
        ):
            return True
        if token.text.isdigit() and before and before.any(*TOPICS) and not before.any("meta", "plural", "verb"):
            return before.text not in ("phase", "stage")
        if token.text.isdigit() and before and (before.any(*TOPICS) or before.text == "pid") and len(token.text) > 2:
            return True
    return False


def is_no_change(tokens: list[Token], tags: Tags) -> bool:
    """`nothing new since last tick` and its kin."""
    words = [token.text for token in tokens]
    if "same" in words[:4] and "as" in words and (tags & {"latest", "now"} or "before" in words):
        return words[0] in ("same", "still", "everything", "it's", "status", "state") or tokens[0].any("determiner")
    if "unchanged" in words and ("since" in words or "latest" in tags):
        return "generic" not in tags
    if "negation" not in tags or "modal" in tags:
        return False
    opens = words[0] in (*_QUANTIFIERS, "zero", "still", "there", "there's", "nothing's")
    return opens and ("since" in words or (not _CHANGE_WORDS.isdisjoint(words) and "now" in tags))


def judge_statement(tokens: list[Token], index: int, reporting: bool, premise: bool) -> Certainty:
    """Judge a clause whose verb is at `index`."""
    # In `it's` and `the build's`, one word is both the subject and the verb.
    subject = tokens[: index + ("'" in tokens[index].text and not tokens[index].any("negation"))]
    if not subject or len(subject) > _LONGEST_SUBJECT:
        return Certainty.NONE
    statement = Statement(subject, tokens[index], tokens[index + 1 :], tags_of(subject), tags_of(tokens[index + 1 :]))
    if subject[-1].text in ("there", "there's") or (subject[-1].any("person") and _is_possession(statement)):
        return _judge_existence(statement, reporting)
    return _judge(statement, reporting, premise)


def verb_index(tokens: list[Token]) -> int | None:
    auxiliaries = [index for index, token in enumerate(tokens) if token.any(*FINITE)]
    if auxiliaries:
        return auxiliaries[0]
    for index, token in enumerate(tokens[:-1]):
        if "possessive" in token.tags and (
            tokens[index + 1].text in ("been", "still")
            or (tokens[index + 1].any("now", "state", "negation") and not tokens[-1].any(*TOPICS))
        ):
            return index
    return next((index for index in range(1, len(tokens)) if _is_main_verb(tokens, index)), None)


def _is_main_verb(tokens: list[Token], index: int) -> bool:
    before, token = tokens[index - 1 : index + 1]
    after = tokens[index + 1] if index + 1 < len(tokens) else None
    if token.any("code") or (before.any("determiner", "generic", "preposition", "latest") and before.text != "all"):
        return False
    if token.any("event", "past"):
        # In front of a noun it is an adjective, as in `failed jobs`.
        modifies = after is not None and after.any(*TOPICS, "plural") and not after.any("ci")
        return not modifies and (token.any("event") or (after is not None and after.any("now")))
    if token.any("state-verb"):
        if token.any("plural"):
            return not before.any("number") and (after is not None or not token.any(*TOPICS))
        return before.any("plural") or before.text in ("all", "they", "we")
    return False


def _is_possession(statement: Statement) -> bool:
    content = statement.content
    if statement.subject[-1].text == "you" and "state" not in statement.said:
        return False
    return statement.verb.any("have") and bool(content) and not content[0].any("past")


def _judge_existence(statement: Statement, reporting: bool) -> Certainty:
    """`There are 9 jobs waiting`, `We have 17 open alerts`."""
    said = statement.said
    things = [token for token in statement.predicate if not token.any("adverb", "now") or token.any("negation")]
    if not things or tags_of(things[:3]) & {"setting", "slot"}:
        return Certainty.NONE
    known = not said.isdisjoint(TOPICS)
    stateful = statement.dated or not said.isdisjoint(STATES) or any(token.text in _CHANGE_WORDS for token in things)
    if things[0].any("number", "negation") and stateful:
        return Certainty.SURE if known else Certainty.LIKELY
    counts_work = "number" in tags_of(things[:5]) and (reporting or bool(said & {"pr", "issue", "queue", "measured"}))
    happening = known and ("state" in said or ("ing" in said and "issue" in said) or says_now(statement.predicate))
    return Certainty.LIKELY if counts_work or happening else Certainty.NONE


def _judge(statement: Statement, reporting: bool, premise: bool) -> Certainty:
    subject, about = statement.subject, statement.about
    first = next((token for token in subject if not token.any("now", "filler", "mark")), subject[0])
    numbered = is_specific(subject)
    surely_now = says_now([*subject, *statement.predicate])
    pronoun = len(subject) == 1 and first.any("pronoun")
    addressed = first.text in ("you", "you're") or (
        first.text == "your"
        and not ((about & set(TOPICS) and statement.said & {"now", *STATES}) or "state" in statement.verb.tags)
    )
    if addressed or _is_about_the_prompt(subject) or "slot" in about:
        return Certainty.NONE
    if pronoun and not (premise or reporting or surely_now or "enum" in statement.said):
        return Certainty.NONE
    counted = first.any("number") or first.text in _QUANTIFIERS or (first.text == "only" and "number" in about)
    gerund = (
        first.any("ing")
        and not first.any("lasting")
        and (len(subject) == 1 or subject[1].any("determiner", "generic", "plural"))
    )
    a_kind = first.any("generic", "relative") or (first.any(*STATES) and subject[-1].any("plural"))
    general = (gerund or a_kind) and not (first.any("determiner", *TOPICS) or counted)
    if general and not (numbered or surely_now):
        return Certainty.NONE
    pointed = numbered or surely_now or (statement.dated and not subject[-1].any("plural"))
    known = numbered or pronoun or not about.isdisjoint(TOPICS)
    bare_plural = subject[-1].any("plural") and not (counted or numbered or about & {"determiner", "possessive"})
    transience = _transience(statement, counted)
    # `is stale after a week` and `is open only on Mondays` give a rule.
    ruled = any(token.text in ("after", "before", "without", "only") for token in statement.predicate[1:4])
    if ruled and not pointed and (bare_plural or transience is not Transience.STATE_WORD):
        return Certainty.NONE
    passing = "being" in [token.text for token in statement.predicate[:2]] or (
        statement.verb.any("have") and "number" in statement.said
    )
    if bare_plural and not (statement.dated or reporting or passing):
        # `Backups are running` may be news, but `Logs are rotated` is how things work.
        return Certainty(transience is Transience.STATE_WORD or (transience is Transience.OF_ANYTHING and known))
    if transience is Transience.STATE_WORD and known:
        return Certainty.LIKELY if ruled else Certainty.SURE
    particular = (
        known
        or reporting
        or counted
        or bool(about & {"name", "possessive", "person"})
        or first.text in ("our", "my")
        or _is_proper_name(subject)
    )
    needed = (
        Transience.OF_A_NAMED_THING
        if numbered or surely_now
        else Transience.OF_A_KNOWN_THING
        if particular or statement.dated
        else Transience.OF_ANYTHING
    )
    if transience < needed and not (surely_now and (known or about & {"name"} or statement.said & {"number", "name"})):
        return Certainty.NONE
    stateful = not statement.said.isdisjoint(STATES) or statement.verb.any(*STATES) or "number" in statement.said
    core = not about.isdisjoint(CORE_TOPICS) and (first.any("determiner") or counted)
    return Certainty.SURE if stateful and (numbered or core or (known and surely_now)) else Certainty.LIKELY


def _is_proper_name(subject: list[Token]) -> bool:
    return len(subject) == 1 and subject[0].tags == {"word"} and not subject[0].raw.islower()


def _is_about_the_prompt(subject: list[Token]) -> bool:
    head = next((index for index, token in enumerate(subject) if index and token.any("preposition")), len(subject))
    return subject[head - 1].any("meta", "query-output") or (
        subject[0].text == "this" and len(subject) > 1 and not subject[-1].any(*TOPICS, "now")
    )


def _transience(statement: Statement, counted: bool) -> Transience:
    verb, content = statement.verb, statement.content
    been = any(token.text == "been" for token in statement.predicate[:3])
    if verb.any("be", "possessive") or (verb.any("have") and been):
        return _of_complement(statement, perfect=been)
    if (
        verb.any("have")
        and content
        and content[0].any("past", "event")
        and not (content[1:] and content[0].any("state") and content[1].any("plural"))
    ):
        return Transience.STATE_WORD if content[0].any("state") else Transience.OF_ANYTHING
    if verb.any("do", "modal"):
        denied = verb.any("negation") or "negation" in tags_of(statement.predicate[:1])
        return (
            Transience.OF_A_KNOWN_THING
            if denied and (verb.text.startswith("did") or statement.dated)
            else Transience(denied)
        )
    if verb.any("event", "past"):
        placed = (
            statement.dated
            or counted
            or bool(statement.said & {"number", "moment", "state"})
            or "latest" in statement.about
        )
        if verb.any("state"):
            return Transience.STATE_WORD if placed or is_specific(statement.subject) else Transience.OF_A_KNOWN_THING
        return Transience.OF_A_KNOWN_THING if placed or verb.any(*STATES) else Transience.OF_A_NAMED_THING
    return _of_present_verb(statement, counted)


def _of_present_verb(statement: Statement, counted: bool) -> Transience:
    """The simple present tells how things work, except for a few verbs of having and of outcome."""
    verb, content, said = statement.verb, statement.content, statement.said
    stem = verb.text.removesuffix("es") if verb.text.endswith(("sses", "shes")) else verb.text.removesuffix("s")
    if "setting" in statement.about or "slot" in said:
        return Transience.LASTING
    if stem in _OUTCOME_VERBS:
        definite = (
            counted
            or statement.dated
            or "number" in said
            or bool(statement.about & {"determiner", "possessive"} and statement.about & {"ci", "pr", "git"})
        )
        return Transience.OF_A_KNOWN_THING if definite else Transience.OF_A_NAMED_THING
    if not content or not (verb.any("have") or stem in _HOLDING_VERBS):
        if statement.dated and "number" in said:
            return Transience.OF_A_KNOWN_THING
        return Transience.OF_A_NAMED_THING if statement.dated else Transience.LASTING
    amount = content[0].any("number") and "setting" not in said
    if verb.any("have") or stem in ("hold", "contain", "show", "report"):
        troubled = any(
            token.any("state") or token.text.startswith(("conflict", "failure", "alarm", "alert"))
            for token in content[:4]
        )
        if troubled or (
            amount and (said & {*STATES, "pr", "issue", "queue", "measured"} or "queue" in statement.about or counted)
        ):
            return Transience.OF_ANYTHING if amount else Transience.OF_A_KNOWN_THING
    if counted and statement.subject[0].any("number") and statement.subject[-1].any("plural") and stem != "require":
        return Transience.OF_A_KNOWN_THING
    if statement.dated and (said & {"number", *TOPICS} or content[0].any("negation") or "negation" in said):
        return Transience.OF_A_KNOWN_THING
    return Transience.OF_A_NAMED_THING if said & {"number", *STATES, *TOPICS} else Transience.LASTING


def _of_complement(statement: Statement, perfect: bool) -> Transience:
    """What follows `is`: a state, an activity under way, a place, or a figure."""
    content = statement.content
    if statement.predicate[:1] and statement.predicate[0].text == "never":
        return Transience.LASTING
    if not content or content[0].any("slot") or (content[0].any("lasting") and not (perfect or statement.dated)):
        return Transience.LASTING
    head, rest = content[0], content[1:]
    after_past = statement.verb.text in ("was", "were", "wasn't", "weren't")
    if head.any("state", "mark") or (head.any("preposition") and "enum" in tags_of(rest[:1])):
        return Transience.STATE_WORD
    if head.any("ing") and not head.any("preposition"):
        return (
            Transience.OF_ANYTHING
            if len(statement.subject) > 1 or statement.about & {"name", *TOPICS} or statement.said & {"number", "now"}
            else Transience.OF_A_KNOWN_THING
        )
    marked = (
        any(token.any("now") or token.text in _DEGREES for token in statement.predicate[:2])
        or statement.predicate[-1].text == "yet"
    )
    if (
        perfect
        or "being" in [token.text for token in statement.predicate[:2]]
        or (marked and not head.any("generic", "determiner", "lasting"))
    ):
        return Transience.OF_ANYTHING
    if head.any("number", "version") or (
        head.text in ("at", "on", "over", "under", "past") and tags_of(rest[:3]) & {"number", "version"}
    ):
        return _of_figure(statement, content)
    if head.any("weak-state") or (head.any("past") and head.text.startswith("un")):
        # `is done by a script` and `is sent to the channel` say how things work.
        procedural = (
            head.any("past")
            and bool(rest)
            and rest[0].text in ("by", "via", "through", "as", "using", "to", "with", "from", "in", "into", "for")
            and not after_past
        )
        procedural = (
            procedural
            and head.text not in ("locked", "held", "delayed", "closed", "finished", "untested")
            and not head.text.startswith("un")
        )
        if procedural or (
            head.text
            in ("fine", "good", "normal", "valid", "skipped", "ok", "okay", "available", "clear", "short", "free")
            and not statement.about & {"service", "ci", "worker"}
        ):
            return Transience.OF_A_NAMED_THING
        return (
            Transience.OF_ANYTHING
            if statement.subject[0].text in ("the", "our", "my") and not statement.subject[-1].any("plural")
            else Transience.OF_A_KNOWN_THING
        )
    if head.any("preposition"):
        counted = statement.subject[0].any("number") and statement.subject[-1].any("plural")
        placed = head.text in ("in", "on", "with", "under", "at")
        # `is in maintenance mode` is a state, and `is in /etc` an address.
        in_a_state = (
            placed
            and bool(rest)
            and not tags_of(rest[:4]) & {"name", "url", "code", "quote", "file", "meta", "number"}
            and rest[0].text not in ("the", "this", "our", "my")
        )
        return (
            Transience.OF_A_KNOWN_THING
            if counted or in_a_state or tags_of(rest[:3]) & set(STATES)
            else Transience(placed)
        )
    if head.any("past"):
        return (
            Transience.OF_A_KNOWN_THING
            if after_past and statement.said & {"now", "number"}
            else Transience.OF_A_NAMED_THING
        )
    if head.any("generic", "determiner"):
        return (
            Transience.OF_A_KNOWN_THING
            if statement.dated and "state" in statement.said
            else Transience(bool(statement.said & {"state", "now"}))
        )
    if "latest" in statement.about and head.any("name", "ref") and "setting" not in statement.about:
        return Transience.OF_A_KNOWN_THING
    if head.text in ("past", "on", "off"):
        return Transience.OF_A_KNOWN_THING
    return (
        Transience.LASTING
        if head.any("name", "url", "code", "quote") and not statement.dated
        else Transience.OF_A_NAMED_THING
    )


def _of_figure(statement: Statement, content: list[Token]) -> Transience:
    near = tags_of(content[:5])
    if (
        statement.subject[-1].any("setting")
        or "moment" in near
        or any(token.text in ("port", "least", "most") for token in content[:3])
    ):
        return Transience.LASTING
    if near & {*STATES, "measured"} or any(token.text in ("old", "through") for token in content[:4]):
        return Transience.OF_ANYTHING
    if statement.about & {"figure", "latest"} or (
        content[0].any("preposition") and near & {"ratio", "version", "task"}
    ):
        return Transience.OF_ANYTHING
    return Transience.OF_ANYTHING if content[0].text == "at" else Transience.OF_A_NAMED_THING
