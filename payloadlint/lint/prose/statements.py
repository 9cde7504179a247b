"""Does one asserted clause give a state that can change? Found from its subject and its predicate."""

from enum import IntEnum

from payloadlint.lint.prose.clauses import FINITE
from payloadlint.lint.prose.tokens import TOPICS, Tags, Token, tags_of

STATES = ("state", "weak-state")
_COMPARISONS = {">", "<", ">=", "<=", "≥", "≤", "==", "!="}
_CHANGE_WORDS = {"new", "change", "changes", "changed", "update", "updates", "activity", "progress", "movement", "news"}
_STRONG_NOW = {"currently", "right now", "at the moment", "at present", "presently", "as of", "so far", "ago"}
_STRONG_NOW |= {"yesterday", "this morning", "last night"}


class Certainty(IntEnum):
    NONE = 0
    LIKELY = 1
    SURE = 2


def judge_clause(tokens: list[Token], reporting: bool = False, premise: bool = False) -> Certainty:
    """`reporting`: it stands in a status report. `premise`: it is given as a reason or as an aside about something."""
    tags = tags_of(tokens)
    if "slot" in tags and not tags & {"be", "have"}:
        return Certainty.NONE
    if is_no_change(tokens, tags):
        return Certainty.SURE
    if any(token.text in _COMPARISONS for token in tokens) or ("habit" in tags and not _says_now(tokens)):
        return Certainty.NONE
    verb = _finite_verb(tokens)
    if verb is None:
        return _judge_fragment(tokens, tags, reporting)
    subject, predicate = tokens[: verb + ("possessive" in tokens[verb].tags)], tokens[verb + 1 :]
    if tokens[verb].text == "there's" or (subject and subject[-1].text in ("there", "we") and tokens[verb].any("be", "have")):
        found = _judge_existence(predicate, tags)
        if found or not subject or subject[-1].text == "there":
            return found
    return _judge_predication(subject or tokens[:1], tokens[verb], predicate, reporting, premise or not subject and "'" not in tokens[0].text)


def is_no_change(tokens: list[Token], tags: Tags) -> bool:
    """`nothing new since last tick` and its kin."""
    words = [token.text for token in tokens]
    if "same" in words[:4] and "as" in words and (tags & {"latest", "now"} or "before" in words):
        return words[0] in ("same", "still", "everything", "it's", "status", "state") or tokens[0].any("determiner")
    if words[0] == "unchanged" or ("unchanged" in words and ("since" in words or "from" in words)):
        return "generic" not in tags
    if "negation" not in tags or tokens[0].any("generic") or "modal" in tags:
        return False
    opens = words[0] in ("no", "nothing", "nobody", "none", "zero", "still", "there", "there's", "no one", "nothing's")
    return opens and ("since" in words or (not _CHANGE_WORDS.isdisjoint(words) and "now" in tags))


def _says_now(tokens: list[Token]) -> bool:
    return any(token.text in _STRONG_NOW for token in tokens)


def _finite_verb(tokens: list[Token]) -> int | None:
    for index, token in enumerate(tokens):
        if token.any(*FINITE):
            return index
    for index, token in enumerate(tokens[:-1]):
        if "possessive" in token.tags and tokens[index + 1].any("now", "state", "negation") and not tokens[-1].any(*TOPICS):
            return index
    for index, token in enumerate(tokens[1:], 1):
        before, after = tokens[index - 1], tokens[index + 1 : index + 2]
        if before.any("determiner", "generic", "preposition", "latest") and before.text != "all":
            continue
        if "event" in token.tags and not (after and after[0].any(*TOPICS) and not after[0].any("number", "ci")):
            return index
        if "state-verb" in token.tags and "code" not in token.tags:
            plural_subject = "plural" in before.tags or before.text in ("all", "they", "we")
            if ("plural" in token.tags and (after or not token.any(*TOPICS)) and not before.any("number")) or (plural_subject and "plural" not in token.tags):
                return index
    return None


def is_specific(tokens: list[Token]) -> bool:
    """Whether these words pick out one thing by number: `#41`, `PR 41`, `worker-3`."""
    return any(
        token.any("ref", "url", "version")
        or ("numbered" in token.tags and token.any(*TOPICS))
        or ("number" in token.tags and index > 0 and tokens[index - 1].any(*TOPICS) and token.text.isdigit())
        for index, token in enumerate(tokens)
    )


def _judge_existence(rest: list[Token], tags: Tags) -> Certainty:
    """`There are 9 jobs waiting`, `We have 17 open alerts`."""
    content = [token for token in rest if not token.any("adverb") or token.any("negation")]
    if not content or "setting" in tags:
        return Certainty.NONE
    counted = content[0].any("number", "negation")
    stateful = tags_of(content) & {*STATES, "now"} or "now" in tags or any(token.text in _CHANGE_WORDS for token in content)
    if counted and stateful:
        return Certainty.SURE if tags & set(TOPICS) else Certainty.LIKELY
    if (counted and tags & {"pr", "issue", "queue"}) or (tags & set(TOPICS) and ("state" in tags or _says_now(rest) or tags >= {"now", "issue"})):
        return Certainty.LIKELY
    return Certainty.NONE


def _judge_predication(subject: list[Token], verb: Token, predicate: list[Token], reporting: bool, premise: bool) -> Certainty:
    everything = [*subject, verb, *predicate]
    about, said = tags_of(subject), tags_of(predicate)
    now = "now" in about or "now" in said
    surely_now = _says_now(everything)
    specific = is_specific(subject)
    first = next((token for token in subject if not token.any("now", "filler", "mark")), subject[0])
    counted = "number" in first.tags or first.text in ("none", "no", "both", "all", "nothing", "nobody")
    known = specific or not about.isdisjoint(TOPICS)
    if not (specific or surely_now or (now and first.text in ("a", "an", "some", "only"))) and (first.any("generic") and not (first.text == "only" and "number" in about)):
        return Certainty.NONE
    if first.text in ("you", "you're") or subject[-1].any("query-output") or first.any("relative") and not first.any("determiner"):
        return Certainty.NONE
    if len(subject) > 12 or any(token.text in ("after", "before", "without", "only") for token in predicate) and not (specific or now or "event" in verb.tags):
        return Certainty.NONE
    pronoun = len(subject) == 1 and first.any("pronoun")
    if pronoun and not (now or premise or reporting or "enum" in said):
        return Certainty.NONE
    if first.any(*STATES) and not specific and not now and subject[-1].any("plural"):
        return Certainty.NONE
    strength = _predicate_strength(subject, verb, predicate, specific, counted, now)
    anchored = known or pronoun or reporting or now or counted or "name" in about
    if strength == 2 and (known or pronoun):
        bare_plural = subject[-1].any("plural") and not (counted or first.any("determiner") or specific or now)
        return Certainty.LIKELY if bare_plural else Certainty.SURE
    if strength == 2 or (strength == 1 and anchored):
        core = not about.isdisjoint({"pr", "queue", "worker"}) and (first.any("determiner") or counted)
        return Certainty.SURE if specific or core or (known and now) else Certainty.LIKELY
    if surely_now and (known or said & {"number", "version"} or "name" in about) and "setting" not in about:
        return Certainty.LIKELY
    return Certainty.NONE


def _predicate_strength(subject: list[Token], verb: Token, predicate: list[Token], specific: bool, counted: bool, now: bool) -> int:
    """2 for a predicate that is a state of anything, 1 for one that is a state of the right subject, else 0."""
    about, said = tags_of(subject), tags_of(predicate)
    content = [token for token in predicate if not token.any("adverb", "negation", "now") or token.any("number")]
    head = content[0] if content else None
    negated = verb.any("negation") or any(token.any("negation") for token in predicate[:2])
    if "event" in verb.tags and not verb.any(*FINITE):
        dated = now or specific or "latest" in about or counted
        return 2 if verb.any("state") and dated else int(dated or verb.any(*STATES) or bool(said & {"number", "state"}))
    if verb.any("be", "possessive") or (verb.any("have") and any(token.text == "been" for token in predicate[:3])):
        return _complement_strength(subject, content, specific, now or verb.any("have") or verb.text in ("was", "were"))
    if head is None:
        return int(verb.text in ("pass", "passes", "fail", "fails", "compiles") and "ci" in about)
    if verb.any("have", "do", "modal") and head.any("past", "event", "state-verb", "verb") and not head.any("state") or verb.any("have") and head.any("event"):
        perfect = verb.any("have") or verb.text in ("did", "didn't")
        return int((perfect and (head.any("event", *STATES) or now or specific)) or (negated and (specific or now)))
    if "setting" in about or "setting" in said and not specific:
        return 0
    if verb.text in ("fails", "fail", "passes", "pass", "crashes", "conflicts", "times out", "lags", "sits", "stands"):
        return int(specific or counted or now or ("ci" in about and subject[0].any("determiner")) or "number" in said)
    if verb.any("have") or verb.text in ("holds", "contains", "shows", "reports", "returns", "needs", "lacks", "awaits", "blocks"):
        stateful = not said.isdisjoint({"state", "enum"}) or (head.any("number") and not said.isdisjoint({"weak-state", "pr", "issue", "queue", "figure"}))
        if specific:
            return int(stateful or now or not said.isdisjoint({"pr", "number", "git", "ci", "figure"}))
        return int((stateful and (verb.any("have") or head.any("number", "state"))) or (now and bool(said & {"number", *TOPICS})) or ("queue" in about and head.any("number")) or any(token.text in ("conflicts", "failures") for token in content[:3]))
    return int(now and specific)


def _complement_strength(subject: list[Token], content: list[Token], specific: bool, dated: bool) -> int:
    """What follows `is`: a state, a figure, or an activity under way."""
    if not content:
        return 0
    about = tags_of(subject)
    head, rest = content[0], content[1:]
    if head.any("preposition") and rest and not head.any(*STATES):
        if rest[0].any("enum"):
            return 2
        if head.text in ("at", "on", "in", "over", "under") and any(token.any("number", "version") for token in rest[:3]):
            return int("setting" not in about and (dated or specific or head.text == "at" or "task" in tags_of(rest) or rest[0].any("version")) and not any(":" in token.text or token.text == "port" for token in rest[:3]))
        return int(head.text in ("in", "on", "under") and (any(token.any(*STATES) for token in rest[:3]) or (specific or dated) and bool(tags_of(rest[:3]) & {"pr", "queue", "task"})))
    if head.any("state", "mark"):
        return 2
    if head.any("weak-state"):
        # `is done by a script` and `is ready to use` describe how things work.
        if not (specific or dated) and rest and (rest[0].text in ("by", "via", "through", "as", "using") or head.text in ("scheduled", "sent", "published", "configured", "installed", "processed", "assigned", "delivered", "available", "skipped", "updated", "tagged", "applied", "pushed", "mounted", "uploaded", "reviewed", "left", "fine", "ok", "okay", "good", "normal", "valid")):
            return 0
        return int(dated or specific or head.text not in ("slow", "fine", "good", "normal", "valid", "skipped", "ok", "okay") or not about.isdisjoint({"service", "ci"}))
    if head.any("number", "version"):
        if "setting" in about:
            return 0
        return int(dated or any(token.any(*STATES) or token.text == "old" for token in rest[:3]) or not about.isdisjoint({"figure", "latest"}))
    if head.any("ing"):
        return int(dated or specific or not about.isdisjoint(TOPICS))
    if head.any("past"):
        return int(specific and dated or dated and "now" in tags_of(rest))
    if head.any("generic", "determiner") and rest:
        return int((specific and any(token.any(*STATES, "issue") and token.text != "issue" for token in rest[:2])) or ("latest" in about and "number" in tags_of(rest)))
    return int("latest" in about and head.any("name", "ref") and subject[0].any("determiner", "latest") and "setting" not in about)


def _judge_fragment(tokens: list[Token], tags: Tags, reporting: bool) -> Certainty:
    """No verb: `4 PRs failing`, `CI green`, `BLOCKED REVIEW_REQUIRED`."""
    words = [token for token in tokens if not token.any("mark", "punct")]
    if not words or len(words) > 14 or words[0].any("generic", "quote") or tags & {"sample"} - tags_of(words[1:]):
        return Certainty.NONE
    known = not tags.isdisjoint(TOPICS)
    specific = is_specific(tokens)
    if all("enum" in token.tags for token in words):
        return Certainty.SURE if len(words) > 1 else Certainty.LIKELY if "_" in words[0].raw and "code" not in tags and words[0].raw[:3] != "NO_" else Certainty.NONE
    if specific and "enum" in tags:
        return Certainty.SURE
    # A state in front of its noun only names a kind of thing, as in `failing tests`.
    predicated = [
        token
        for token, after in zip(words, [*words[1:], None], strict=True)
        if token.any(*STATES) and (after is None or after.any("preposition", "now", "conjunction", "number", "adverb", *STATES) or token.text in ("awaiting", "pending", "behind", "ahead"))
    ]
    counted = (words[0].any("number") and not words[0].text.endswith("+")) or words[0].text in ("no", "all", "both", "nothing", "none")
    if words[0].any("now", "adverb") and len(words) > 1 and words[1].any("number", "negation"):
        counted = True
    if counted and "setting" not in tags and len(words) > 1:
        if predicated or (tags & {"state", "weak-state"} and known) or (known and any(token.text == "new" for token in words)):
            return Certainty.SURE if tags & {"pr", "queue", "worker"} and words[0].any("number") else Certainty.LIKELY
        if (known and ("now" in tags or (reporting and "plural" in tags))) or ("queue" in tags and any(token.text == "in" for token in words)):
            return Certainty.LIKELY
    if predicated and predicated[0] is not words[0]:
        if specific:
            return Certainty.SURE if predicated[0].any("state") else Certainty.LIKELY
        if (known or "name" in tags or reporting) and words.index(predicated[0]) <= 5 and (predicated[0].any("state") or reporting or "now" in tags or len(words) < 5):
            return Certainty.LIKELY
    if words[0].any("now") and words[0].text in (*_STRONG_NOW, "still") and (tags & {*STATES, "number", "ing", "version"}):
        return Certainty.LIKELY
    if words[0].any("state") and len(words) > 1 and words[1].any("preposition") and (reporting or specific or words[0].text in ("waiting", "blocked", "stuck")):
        return Certainty.LIKELY
    if known and "ratio" in tags and "setting" not in tags and (reporting or any(token.text == "at" for token in words)):
        return Certainty.LIKELY
    return Certainty.NONE
