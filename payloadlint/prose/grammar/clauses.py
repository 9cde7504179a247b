"""Splits a sentence into clauses, each with the word that links it to the one before."""

from collections.abc import Iterator
from enum import Enum, auto

from payloadlint.prose.grammar.tokens import Token, places_of, shared, span_of, tags_of, wordset
from payloadlint.prose.grammar.verbs import has_finite_verb, imperative_verb
from payloadlint.text.source import Span

_BREAKS = {",": "comma", ";": "stop", "—": "stop", "|": "stop", "·": "stop", ":": "colon", "(": "open", ")": "close"}
_LINKING = wordset("punct arrow condition reason result contrast relative conjunction")
_LOOKAHEAD = 14


class Mood(Enum):
    STATEMENT = auto()
    CONDITION = auto()
    SUPPOSED = auto()  # shaped like a statement, but under a condition, a check, a goal or an example
    QUESTION = auto()
    ORDER = auto()
    BAN = auto()


class Clause:
    """A part of a sentence, whose `link` says how it joins the clause before it.

    That is `start`, a value of `_BREAKS`, `arrow`, `and`, `condition`, `reason`, `result`, `relative`, or `aside` for
    a relative clause after a comma.
    """

    __slots__ = ("detached", "link", "mood", "opener", "tags", "tokens", "verb")

    def __init__(self, link: str, opener: str, tokens: list[Token], detached: bool) -> None:
        self.link = link
        self.opener = opener  # the linking word
        self.detached = detached  # a semicolon or an `and` stands before that word
        self.tokens = tokens
        self.tags = shared(tags_of(tokens))
        self.mood = Mood.STATEMENT
        self.verb: Token | None = None  # of an order or a ban

    @property
    def is_order(self) -> bool:
        """Whether it tells the agent what to do or what not to do. A ban is an order too."""
        return self.mood is Mood.ORDER or self.mood is Mood.BAN

    @property
    def is_ban(self) -> bool:
        """Whether it tells the agent not to do something."""
        return self.mood is Mood.BAN

    @property
    def span(self) -> Span:
        return span_of(self.tokens)


def split_clauses(tokens: list[Token]) -> Iterator[Clause]:
    link, opener, detached = "start", "", False
    current: list[Token] = []
    read = 0
    for index in places_of(tokens, _LINKING):
        current += tokens[read:index]
        token, read = tokens[index], index + 1
        found = _link_at(tokens, index, current, link)
        if found is None:
            if token.text not in (".", "!", "?"):
                current.append(token)
            continue
        if len(current) > 3 or not all(word.any("filler", "factive") for word in current):
            yield Clause(link, opener, current, detached)
            link, opener, detached = found, token.text, False
        elif found != "comma" and (found != "and" or link == "comma"):
            # Two linking words in a row, as in `; if`: the second one decides.
            link, opener, detached = found, token.text, link in ("stop", "result", "and", "open")
        current = []
    if current := current + tokens[read:]:
        yield Clause(link, opener, current, detached)


def _link_at(tokens: list[Token], index: int, current: list[Token], link: str) -> str | None:
    """The kind of clause boundary that this token is, or None if it is not one."""
    token = tokens[index]
    if token.any("arrow"):
        return "arrow"
    if token.any("punct") and not token.any("conjunction"):
        return _BREAKS.get(token.text)
    ahead = _up_to_punctuation(tokens[index + 1 : index + 1 + _LOOKAHEAD])
    if token.any("condition", "result") and (ahead or not current):
        if current and token.any("condition-if-first") and not (token.text == "the moment" and has_finite_verb(ahead)):
            return None
        return "condition" if token.any("condition") else "result"
    if not ahead:
        return None
    if token.any("reason"):
        return "reason" if _gives_a_reason(token, current, ahead) else None
    if token.any("contrast"):
        # With no comma, `when A but B` and `that are approved but not merged` are one condition.
        return "and" if current and token.text == "but" and link in ("condition", "relative") else "stop"
    if token.any("relative"):
        return _relative_link(token, current, ahead, link)
    return "and" if _joins_clauses(current, ahead, link) else None


def _up_to_punctuation(tokens: list[Token]) -> list[Token]:
    for index, token in enumerate(tokens):
        if token.text in _BREAKS or token.text == ".":
            return tokens[:index]
    return tokens


def _gives_a_reason(word: Token, current: list[Token], ahead: list[Token]) -> bool:
    """Whether the word opens a reason, as in `since it is red` but not `since Monday` or `as needed`."""
    if not word.any("reason-if-verb"):
        return True
    if ahead[0].any("latest", "be", "past") or not has_finite_verb(ahead[:9]):
        return False
    return not current or word.text == "since" or ahead[0].any("pronoun", "determiner")


def _relative_link(word: Token, current: list[Token], ahead: list[Token], link: str) -> str | None:
    if not current:
        return "aside" if link in ("comma", "open") and word.text in ("which", "who") else None
    if word.text == "that" and (current[-1].any("preposition", "filler", "factive") or not has_finite_verb(ahead)):
        return None  # `with that SHA`
    return "relative"


def _joins_clauses(current: list[Token], ahead: list[Token], link: str) -> bool:
    """Whether an `and` or an `or` joins two clauses, and not two nouns."""
    if not current:
        return link == "comma"
    return imperative_verb(ahead)[0] is not None or (has_finite_verb(current) and has_finite_verb(ahead[1:]))
