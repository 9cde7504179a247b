"""Sentences and their clauses, each with a mood: does it assert, suppose, ask or order?"""

from collections.abc import Iterator
from enum import Enum, auto

from payloadlint.lint.prose.tokens import TOPICS, Token, span_of, tags_of
from payloadlint.source import Span

# A longer run of words is no sentence, and cutting it keeps every later pass linear.
_LONGEST_SENTENCE = 120
FINITE = ("be", "have", "do", "modal")
_BREAKS = {",": "comma", ";": "stop", "—": "stop", "|": "stop", "·": "stop", ":": "colon", "(": "open", ")": "close"}
_LINKING = frozenset({"punct", "arrow", "condition", "reason", "result", "contrast", "relative", "conjunction"})
# Elsewhere in a sentence these are other words.
_CONDITIONS_AT_START = {"se", "als", "falls", "ob", "om", "provided", "providing", "the moment"}
_UNCONDITIONING = {"until", "till", "while", "so that", "in order"}


class Mood(Enum):
    STATEMENT = auto()
    CONDITION = auto()
    SUPPOSED = auto()  # shaped like a statement, but under a condition, a check, a goal or an example
    QUESTION = auto()
    ORDER = auto()
    BAN = auto()


class Clause:
    __slots__ = ("detached", "link", "mood", "opener", "tags", "tokens", "verb")

    def __init__(self, link: str, opener: Token | None, tokens: list[Token], detached: bool = False) -> None:
        self.detached = detached  # a semicolon or a dash stands before its linking word
        self.link = link  # how it joins the clause before it
        self.opener = opener
        self.tokens = tokens
        self.tags = tags_of(tokens)
        self.mood = Mood.STATEMENT
        self.verb: Token | None = None  # of an order or a ban

    @property
    def span(self) -> Span:
        return span_of(self.tokens)


class Sentence:
    __slots__ = ("clauses", "conditional", "tags", "tokens")

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.tags = tags_of(tokens)
        self.clauses = list(_split_clauses(tokens))
        _assign_moods(self.clauses, question=tokens[-1].text == "?")
        self.conditional = "otherwise" in self.tags or any(
            clause.mood in (Mood.CONDITION, Mood.QUESTION) for clause in self.clauses
        )

    @property
    def span(self) -> Span:
        return span_of(self.tokens[:-1] if len(self.tokens) > 1 and "punct" in self.tokens[-1].tags else self.tokens)

    def orders(self) -> list[Clause]:
        return [clause for clause in self.clauses if clause.mood is Mood.ORDER]

    def affirmed(self) -> list[Token]:
        """The words that are not under a ban or ruled out by `not on…` or `rather than…`."""
        kept: list[Token] = []
        banned = False
        for clause in self.clauses:
            banned = clause.mood is Mood.BAN or (banned and clause.mood is not Mood.ORDER and clause.link != "stop")
            if not banned and not (kept and clause.tokens[0].text in ("not", "never", "rather", "instead of")):
                kept += clause.tokens
        return kept


def split_sentences(tokens: list[Token]) -> list[Sentence]:
    sentences = []
    start = depth = 0
    for index, token in enumerate(tokens, 1):
        ends = False
        if "punct" in token.tags:
            depth = max(0, depth + (token.text == "(") - (token.text == ")"))
            glued = index < len(tokens) and tokens[index].start == token.end and tokens[index].raw.isascii()
            ends = token.text in ".!?" and not glued and not depth
        elif "quote" in token.tags and token.raw[-2] in ".!?" and index < len(tokens):
            ends = tokens[index].raw[0].isupper()
        if ends or index == len(tokens) or index - start == _LONGEST_SENTENCE:
            sentences.append(Sentence(tokens[start:index]))
            start, depth = index, 0
    return [sentence for sentence in sentences if sentence.clauses]


def _split_clauses(tokens: list[Token]) -> Iterator[Clause]:
    link, opener, detached = "start", None, False
    current: list[Token] = []
    for index, token in enumerate(tokens):
        found = None if _LINKING.isdisjoint(token.tags) else _link_at(tokens, index, current, link)
        if found is None:
            if "punct" not in token.tags or token.text not in ".!?":
                current.append(token)
            continue
        if any(not word.any("filler", "factive") for word in current):
            yield Clause(link, opener, current, detached)
            detached = False
        elif found == "comma" or (found == "and" and link != "comma"):
            found, token = link, opener or token
        else:
            detached = link in ("stop", "result", "and", "open")
        link, opener, current = found, token, []
    if current:
        yield Clause(link, opener, current, detached)


def _link_at(tokens: list[Token], index: int, current: list[Token], link: str) -> str | None:
    """The kind of clause boundary that this token is, if it is one."""
    token = tokens[index]
    tags = token.tags
    if "arrow" in tags:
        return "arrow"
    if "punct" in tags and "conjunction" not in tags:
        return _BREAKS.get(token.text)
    ahead = _up_to_punctuation(tokens, index + 1)
    if not ahead and not (tags & {"condition", "result"} and not current):
        return None
    if "condition" in tags:
        # `se`, `als` and `falls` open a condition in other languages, but only at the start.
        foreign = token.text in _CONDITIONS_AT_START
        return None if foreign and current else "condition"
    if "reason" in tags:
        if token.text not in ("since", "as", "given", "considering"):
            return "reason"
        verb = has_finite_verb(ahead[:9]) and not ahead[0].any("latest", "be", "past")
        return (
            "reason"
            if verb and (not current or token.text == "since" or ahead[0].any("pronoun", "determiner"))
            else None
        )
    if "result" in tags:
        return "result"
    if "contrast" in tags:
        return "stop"
    if "relative" in tags:
        if not current:
            return "aside" if link in ("comma", "open") and token.text in ("which", "who") else None
        if token.text == "that" and current[-1].any("preposition", "filler", "factive"):
            return None
        return "relative" if token.text != "that" or has_finite_verb(ahead) else None
    if not current:
        return "and" if link == "comma" else None
    starts_clause = order_verb(ahead)[0] or (has_finite_verb(current) and has_finite_verb(ahead[1:]))
    return "and" if starts_clause else None


def _up_to_punctuation(tokens: list[Token], start: int) -> list[Token]:
    ahead = tokens[start : start + 14]
    end = next((index for index, token in enumerate(ahead) if token.text in _BREAKS or token.text == "."), None)
    return ahead[:end]


def has_finite_verb(tokens: list[Token]) -> bool:
    return any(
        token.any(*FINITE) or (index > 0 and ("event" in token.tags or token.tags >= {"state-verb", "plural"}))
        for index, token in enumerate(tokens)
    )


def order_verb(tokens: list[Token]) -> tuple[Token | None, bool]:
    """The verb, if these words give an order, and whether the order is a ban."""
    banned = addressed = False
    for index, token in enumerate(tokens):
        if "ban" in token.tags or (addressed and "negation" in token.tags):
            banned = True
        elif token.text in ("can", "could", "would") and index == 0 and [word.text for word in tokens[1:2]] == ["you"]:
            return next((word for word in tokens[2:] if not word.any("filler")), None), False
        elif token.text in ("you", "we") and tokens[index + 1 : index + 2] and "modal" in tokens[index + 1].tags:
            addressed = True
        elif not ("filler" in token.tags or "mark" in token.tags or (addressed and "modal" in token.tags)):
            if "word" in token.tags and (banned or addressed or _is_imperative(token, tokens[index + 1 :])):
                return token, banned
            break
    return None, False


def _is_imperative(word: Token, rest: list[Token]) -> bool:
    if word.text == "zero" and rest and rest[0].any("plural"):
        return False
    if not word.any("verb", "checking"):
        # An unlisted word in front of an object is a verb all the same.
        unlisted = word.tags <= {"word", "reset", "hang", "review", "speech", "name"} and not word.text.endswith("ly")
        objects = ("the", "a", "an", "any", "it", "them", "each", "every", "all", "your")
        return ("silence" in word.tags and " " in word.text) or (
            unlisted and bool(rest) and rest[0].text in objects and not has_finite_verb(rest)
        )
    if not rest:
        return not word.any(*TOPICS, "weak-state", "status") or word.text in ("merge", "retry", "rebase", "restart")
    if rest[0].any("be", "have", "modal", "now") and rest[0].text not in ("now", "again", "for now", "today"):
        return False
    if not word.any("checking") and rest[0].any("plural") and rest[1:2] and rest[1].any("be", "have"):
        return False
    if not word.any(*TOPICS, "weak-state", "status") or (
        word.text == "check" and not any(token.any("number") for token in rest[1:2])
    ):
        return True
    # `Build 412 failed` and `Merge queue is stuck` begin with a noun; `Merge approved PRs` does not.
    for index, token in enumerate(rest[:5]):
        if token.any("be", "have", "modal"):
            return False
        if token.any("state", "event", "weak-state"):
            after = rest[index + 1 : index + 2]
            if not after or after[0].any("preposition", "now", "mark", "number", "conjunction"):
                return token.text in ("up", "out", "down") and bool(after)
        elif token.any("determiner", "generic", "pronoun", "preposition"):
            break
    return True


def _assign_moods(clauses: list[Clause], question: bool) -> None:
    # In `It is over when:` the condition is the list that follows.
    opens_a_list = len(clauses[-1].tokens) > 1 and clauses[-1].tokens[-1].any("condition") if clauses else False
    supposing = (
        "fronted" if opens_a_list else ""
    )  # why statements are not asserted here: "fronted" lasts to the end, "local" to the next stop
    for index, clause in enumerate(clauses):
        _strip_factive(clause)
        previous = clauses[index - 1] if index else None
        following = clauses[index + 1] if index + 1 < len(clauses) else None
        excuse = (
            clause.link == "reason" and previous is not None and previous.tokens[-1].text in ("just", "only", "merely")
        )
        if supposing == "local" and clause.link in ("stop", "reason", "result", "aside") and not excuse:
            supposing = ""
        clause.verb, banned = (None, False) if clause.link in ("condition", "relative") else order_verb(clause.tokens)
        if _is_condition(clause, following):
            clause.mood, clause.verb = Mood.CONDITION, None
            trailing = previous is not None and clause.link == "condition" and previous.mood is not Mood.CONDITION
            supposing = supposing or ("local" if trailing else "fronted")
            if trailing or clause.link == "and":
                _suppose_main_clause(clauses, index)
        elif clause.verb:
            carried = previous and previous.mood is Mood.BAN and clause.opener and clause.opener.text in ("or", "nor")
            clause.mood = Mood.BAN if banned or carried else Mood.ORDER
            if _takes_a_clause(clause, following):
                supposing = supposing or "local"
        elif previous and previous.mood is Mood.CONDITION and clause.link in ("and", "relative"):
            clause.mood = Mood.CONDITION
        elif clause.link == "condition":
            clause.mood = Mood.SUPPOSED
        elif question and not (following and following.link == "stop"):
            clause.mood = Mood.QUESTION
        elif excuse or clause.link == "relative" or _is_hypothetical(clause) or _is_alternative(clause, following):
            clause.mood = Mood.SUPPOSED
            supposing = supposing or "local"
        elif supposing and not (clause.link in ("open", "aside") and _says_now(clause)):
            clause.mood = Mood.SUPPOSED


def _strip_factive(clause: Clause) -> None:
    """`Note that X` and `The team should know that X` assert X."""
    if "factive" in clause.tags:
        for index, token in enumerate(clause.tokens[:-1]):
            if "factive" in token.tags and (index == 0 or "know" in token.text):
                rest = clause.tokens[index + 1 :]
                if token.text.endswith("that") or rest[0].text == "that" or has_finite_verb(rest[:7]):
                    clause.tokens = rest[1:] if rest[0].text == "that" and len(rest) > 1 else rest
                    clause.tags = tags_of(clause.tokens)
                return


def _is_condition(clause: Clause, following: Clause | None) -> bool:
    if clause.link == "condition":
        # `When you last looked` and `when we rotated the keys` are dates.
        dated = clause.opener is not None and clause.opener.text == "when" and clause.tokens[0].any("person")
        return not (
            dated
            and any(token.any("past", "event") for token in clause.tokens[1:3])
            and not clause.tags & {"be", "have"}
        )
    first = clause.tokens[0]
    if first.text in ("should", "were") and clause.link == "start":
        return following is not None
    if first.text in ("after", "before", "where", "for", "on", "upon", "with") and clause.link == "start":
        supposes = has_finite_verb(clause.tokens[1:]) or "generic" in clause.tags
        return following is not None and supposes and "person" not in clause.tags and "factive" not in following.tags
    if following and following.link == "arrow" and not clause.verb:
        # `PR #41 → blocked` gives a value; `blocked → ask why` gives a rule.
        if "ref" in clause.tags and "now" in clause.tags:
            return False
        return not (
            following.tokens[0].any("state", "mark", "number") and clause.tags.isdisjoint({"state", "weak-state", "be"})
        )
    return False


def _suppose_main_clause(clauses: list[Clause], index: int) -> None:
    """`The PR is ready when CI is green` says nothing of any PR. `It is blocked until Monday` does."""
    opener = clauses[index].opener
    if opener is None or (clauses[index].detached and opener.any("condition")):
        return
    for clause in reversed(clauses[:index]):
        if clause.mood is Mood.STATEMENT and (
            opener.text not in _UNCONDITIONING or clause.tags.isdisjoint({"ref", "now", "numbered"})
        ):
            clause.mood = Mood.SUPPOSED
        if clause.link != "and":
            break


def _takes_a_clause(order: Clause, following: Clause | None) -> bool:
    """Whether the words after this order are its object, as in `Verify that A is up, B is green`."""
    if following is None or order.verb is None:
        return False
    if following.link == "open":
        return False
    checks = "checking" in order.verb.tags and order.verb.text not in ("wait", "keep")
    return has_finite_verb(order.tokens[2:]) or (checks and (following.link != "comma" or "state" in order.tags))


def _is_hypothetical(clause: Clause) -> bool:
    if clause.tags.isdisjoint({"modal", "criteria", "sample"}) and clause.tokens[0].text not in ("we", "i"):
        return False
    words = [token.text for token in clause.tokens]
    if "want" in words or words[0] in ("e.g.", "eg", "for example", "for instance", "such as", "like", "i.e."):
        return True
    for index, token in enumerate(clause.tokens):
        if "modal" in token.tags:
            return token.text not in ("can't", "cannot", "won't") or "ref" not in clause.tags
        if token.text in ("mean", "means") or (
            "be" in token.tags
            and index
            and "criteria" in clause.tokens[index - 1].tags
            and not clause.tokens[index - 1].any(*TOPICS)
        ):
            return True
        if token.any(*FINITE):
            break
    return False


def _is_alternative(clause: Clause, following: Clause | None) -> bool:
    """Whoever says `A or B` knows neither."""
    return following is not None and following.opener is not None and following.opener.text == "or"


def _says_now(clause: Clause) -> bool:
    return any(token.text in ("currently", "right now", "at the moment", "as of") for token in clause.tokens)
