"""Splits words into sentences, whose clauses are worked out only when a rule asks for them."""

from itertools import pairwise

from payloadlint.prose.grammar.clauses import Clause, Mood, split_clauses
from payloadlint.prose.grammar.moods import assign_moods
from payloadlint.prose.grammar.tokens import Token, places_of, shared, span_of, tags_of
from payloadlint.text.source import Span

# A longer run of words is no sentence, and cutting it keeps every later pass linear.
_LONGEST = 120
_BOUNDARY_TAGS = frozenset({"punct", "quote"})


class Sentence:
    __slots__ = ("_clauses", "tags", "tokens")

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.tags = shared(tags_of(tokens))
        self._clauses: list[Clause] | None = None

    @property
    def clauses(self) -> list[Clause]:
        """Its clauses, with their moods. There is always at least one."""
        if self._clauses is None:
            self._clauses = list(split_clauses(self.tokens)) or [Clause("start", "", self.tokens, detached=False)]
            assign_moods(self._clauses, question=self.tokens[-1].text == "?")
        return self._clauses

    @property
    def conditional(self) -> bool:
        return "otherwise" in self.tags or any(each.mood in (Mood.CONDITION, Mood.QUESTION) for each in self.clauses)

    @property
    def is_order(self) -> bool:
        """Whether any of its clauses tells the agent what to do or what not to do."""
        return any(clause.is_order for clause in self.clauses)

    @property
    def is_ban(self) -> bool:
        """Whether any of its clauses tells the agent not to do something."""
        return any(clause.is_ban for clause in self.clauses)

    @property
    def span(self) -> Span:
        return span_of(self.tokens[:-1] if len(self.tokens) > 1 and self.tokens[-1].any("punct") else self.tokens)

    def orders(self) -> list[Clause]:
        """The clauses that tell the agent to do something, without the bans."""
        return [clause for clause in self.clauses if clause.mood is Mood.ORDER]

    def affirmed(self) -> list[Token]:
        """The words that are not under a ban or ruled out by `not on…` or `rather than…`."""
        kept: list[Token] = []
        carries_on = False  # a ban with a verb covers the clauses that lean on that verb
        for clause in self.clauses:
            carries_on = carries_on and not clause.is_order and clause.link != "stop"
            banned = clause.is_ban or carries_on
            carries_on = carries_on or (clause.is_ban and clause.verb is not None)
            if not banned and not (kept and clause.tokens[0].text in ("not", "never", "rather", "instead of")):
                kept += clause.tokens
        return kept


def split_sentences(tokens: list[Token]) -> list[Sentence]:
    cuts = [0]
    depth = 0
    for index in places_of(tokens[:-1], _BOUNDARY_TAGS):
        token = tokens[index]
        if token.raw in "()":
            depth = depth + 1 if token.raw == "(" else max(0, depth - 1)
        elif not depth and _ends_a_sentence(token, tokens[index + 1]):
            cuts.append(index + 1)
    if len(cuts) == 1 and 0 < len(tokens) <= _LONGEST:
        return [Sentence(tokens)]
    return [
        Sentence(tokens[start : min(start + _LONGEST, end)])
        for first, end in pairwise([*cuts, len(tokens)])
        for start in range(first, end, _LONGEST)
    ]


def _ends_a_sentence(token: Token, following: Token) -> bool:
    if token.any("quote"):
        return token.raw[-2] in ".!?" and following.raw[0].isupper()
    return token.text in (".", "!", "?") and not (following.start == token.end and following.raw.isascii())
