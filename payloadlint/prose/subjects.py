"""A clause split at its verb, and what its subject refers to."""

from payloadlint.prose.signs import QUANTIFIERS, is_specific, says_now
from payloadlint.prose.tokens import STATES, TOPICS, Token, tags_of
from payloadlint.prose.verbs import FINITE


class Statement:
    def __init__(self, subject: list[Token], verb: Token, predicate: list[Token]) -> None:
        self.subject, self.verb, self.predicate = subject, verb, predicate
        self.about, self.said = tags_of(subject), tags_of(predicate)
        self.first = next((token for token in subject if not token.any("now", "filler", "mark")), subject[0])
        # The predicate without its adverbs and negations.
        self.content = [t for t in predicate if not t.any("adverb", "negation", "now") or t.any("number", *STATES)]
        self.dated = "now" in self.about or "now" in self.said
        self.surely_now = self.dated and says_now([*subject, *predicate])
        self.numbered = is_specific(subject)
        self.pronoun = len(subject) == 1 and self.first.any("pronoun")
        self.plural = subject[-1].any("plural")
        self.counted = self.first.any("number") or self.first.text in QUANTIFIERS
        self.counted |= self.first.text == "only" and "number" in self.about

    @property
    def known(self) -> bool:
        """The subject is a kind of thing that has states."""
        return self.numbered or self.pronoun or not self.about.isdisjoint(TOPICS)

    @property
    def particular(self) -> bool:
        """The subject is one thing that the author has in mind, of whatever kind."""
        proper_name = len(self.subject) == 1 and self.first.tags == {"word"} and not self.first.raw.islower()
        owned = self.first.text in ("our", "my") or not self.about.isdisjoint(("name", "possessive", "person"))
        return self.known or self.counted or owned or proper_name

    @property
    def bare_plural(self) -> bool:
        """`Logs`, as opposed to `the logs` or `3 logs`."""
        return self.plural and not (self.counted or self.numbered or self.about & {"determiner", "possessive"})

    @property
    def generic(self) -> bool:
        """`A PR`, `blocked PRs`, `merging a PR`: any of a kind."""
        first, subject = self.first, self.subject
        if first.any("determiner", *TOPICS) or self.counted or self.numbered:
            return False
        takes_object = len(subject) == 1 or subject[1].any("determiner", "generic", "plural")
        gerund = first.any("ing") and not first.any("lasting") and takes_object
        return gerund or first.any("generic", "relative") or (first.any(*STATES) and self.plural)

    @property
    def about_the_prompt(self) -> bool:
        """`You`, the author, `this skill`, `the output`, or a placeholder."""
        subject = self.subject
        if self.first.text in ("you", "you're") or "slot" in self.about:
            return True
        if self.first.text in ("i", "i'm") and self.verb.any("be"):
            return self.said.isdisjoint(("ref", "state"))
        if self.first.text == "your":
            return self.about.isdisjoint(TOPICS) or self.said.isdisjoint(("now", *STATES))
        end = next((index for index, token in enumerate(subject) if index and token.any("preposition")), len(subject))
        this_thing = subject[0].text == "this" and len(subject) > 1 and not subject[-1].any(*TOPICS, "now")
        return this_thing or subject[end - 1].any("meta", "query-output")


def read_statement(tokens: list[Token]) -> Statement | None:
    """None for words with no verb."""
    index = _verb_index(tokens)
    if index is None:
        return None
    verb = tokens[index]
    # In `it's` and `the build's`, one word is both the subject and the verb.
    contracted = "'" in verb.text and not verb.any("negation")
    return Statement(tokens[: index + contracted] or [verb], verb, tokens[index + 1 :])


def _verb_index(tokens: list[Token]) -> int | None:
    for index, token in enumerate(tokens):
        if token.any(*FINITE):
            return index
    for index, token in enumerate(tokens[:-1]):
        if token.any("possessive") and _is_contracted_verb(tokens[index + 1], tokens[-1]):
            return index
    return next((index for index in range(1, len(tokens)) if _is_main_verb(tokens, index)), None)


def _is_contracted_verb(following: Token, last: Token) -> bool:
    """`The build's still red`, as opposed to `the build's failing tests`."""
    return following.text in ("been", "still") or (following.any("now", "state", "negation") and not last.any(*TOPICS))


def _is_main_verb(tokens: list[Token], index: int) -> bool:
    before, token = tokens[index - 1 : index + 1]
    after = tokens[index + 1] if index + 1 < len(tokens) else None
    if token.any("code") or (before.any("determiner", "generic", "preposition", "latest") and before.text != "all"):
        return False
    if token.any("event", "past"):
        # In front of a noun it is an adjective, as in `failed jobs`.
        if after is None:
            return token.any("event")
        return (after.any("ci") or not after.any(*TOPICS, "plural")) and (token.any("event") or after.any("now"))
    if not token.any("state-verb"):
        return False
    if token.any("plural"):
        return not before.any("number") and (after is not None or not token.any(*TOPICS))
    return before.any("plural") or before.text in ("all", "they", "we")
