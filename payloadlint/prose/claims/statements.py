"""Cuts a passage into the statements that could be claims, and each statement into its parts."""

from collections.abc import Iterator
from itertools import takewhile, zip_longest

from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.scopes import supposes_its_value
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import STATES, TOPICS, Token, has_word, is_next, tags_of
from payloadlint.prose.grammar.verbs import FINITE, has_finite_verb, imperative_verb

_LONGEST_LABEL = 10
# These languages put no space around their `if`.
_UNSPACED_IFS = ("如果", "若", "場合", "なら", "たら", "면 ")
# Any other word after a state makes it an adjective.
AFTER_A_STATE = ("preposition", "now", "conjunction", "number", "adverb", "mark", "ref", *STATES)
_LEAD_TO_A_STATEMENT = ("reason", "result", "contrast", "factive", "telling", "arrow")
_HINTS = {*STATES, "number", "now", "latest", "mark", "ref", "version", "negation", "past", "ing", "event", "trouble"}
_HINTS |= {"outcome-verb", "sameness", "git", "date", "as-it-stands"}
_OF_A_MOMENT = ("dated", "date", "tick", "version", "measured")
_UNREAL = (Mood.CONDITION, Mood.QUESTION, Mood.BAN)


class Statement:
    """Words that could be a claim. `CI: the build is red` has a label, a subject, a verb and a predicate, `red`.

    With a verb its `form` is `sentence`. Without one it is a `value` (`CI: red`, or a table's cell), a `remark`
    (`CI (red)`) or a `phrase` (`CI red`). The first two take their subject from `topic`. Any part may be empty.
    """

    def __init__(
        self,
        passage: Passage,
        sentence: Sentence,
        clause: Clause | None,
        words: list[Token],
        label: list[Token],
        topic: list[Token] | None = None,
    ) -> None:
        self.passage, self.sentence, self.clause = passage, sentence, clause
        self.words, self.label, self.topic = words, label, topic
        self.tags = clause.tags if clause and words is clause.tokens else tags_of(words)
        self.subject, self.verb, self.predicate = _split(words)
        self.form = "sentence" if self.verb else "phrase"
        if topic is not None and not self.verb:
            self.form = "remark" if clause and clause.link == "open" else "value"
            if not (self.subject and self.predicate) or words[0].any("number"):
                self.subject, self.predicate = topic, words
        place = _head_index(self.predicate)
        self.head = self.predicate[place] if self.predicate else None
        self.after_head = self.predicate[place + 1 :]

    @property
    def following(self) -> list[Clause]:
        """The later clauses of its sentence."""
        clauses = self.sentence.clauses
        return clauses[clauses.index(self.clause) + 1 :] if self.clause else []

    @property
    def is_passed_on(self) -> bool:
        return self.clause is not None and _is_passed_on(self.sentence, self.clause)

    @property
    def tells_how(self) -> bool:
        """Whether it says how things work, as `is merged by the bot` does and `is blocked by lint` does not."""
        return is_next(self.after_head, 0, "manner") and self.tags.isdisjoint(("now", "obstructed"))

    @property
    def has_a_proviso(self) -> bool:
        """Whether it says when a state counts, as in `is complete only after review`."""
        verb, head, rest = self.verb, self.head, self.after_head
        if not (verb and head and is_next(rest, 0, "proviso")) or not verb.any("be") or verb.any("was"):
            return False
        names_an_event = head.any("state") and rest[0].text != "only" and is_next(rest, 1, "determiner", "latest")
        return not (names_an_event or head.any("ing", "obstructed") or "now" in self.tags)

    def extent(self) -> list[Token]:
        """The words to point at: a whole row or ticked task, a label with its whole value, or else the clause."""
        passage, words = self.passage, self.words
        if self.clause is None:
            words = passage.tokens
        elif passage.line.checkbox == "x" and self.sentence is passage.sentences[0]:
            words = self.sentence.tokens
        elif self.topic and self.form == "value":
            rest = takewhile(lambda other: other.mood is Mood.STATEMENT and other.link != "result", self.following)
            start, end = self.topic[0].start, [self.clause, *rest][-1].span.end
            words = [token for token in self.sentence.tokens if start <= token.start < end]
            if sum((word.text == "(") - (word.text == ")") for word in words) > 0:
                words += [token for token in self.sentence.tokens if token.start >= end and token.text == ")"][:1]
        inner = [index for index, word in enumerate(words) if not word.any("punct") or word.text == ")"]
        return words[inner[0] : inner[-1] + 1] if inner else words


def statements_in(passage: Passage) -> Iterator[Statement]:
    text = passage.line.text
    ticked = passage.line.checkbox == "x" or "~~" in text
    if passage.line.checkbox == "x" and _is_a_standing_rule(passage):
        return
    if not ticked and passage.is_bound and all(each.tags.isdisjoint(_OF_A_MOMENT) for each in passage.sentences):
        return
    if passage.cells:
        for column, cell in zip_longest(passage.columns[1:], passage.cells[1:]):
            if words := list(takewhile(lambda token: token.text not in (",", ";", "—"), cell or [])):
                yield Statement(passage, passage.sentences[0], None, words, column or [], topic=passage.cells[0])
    elif not any(word in text for word in _UNSPACED_IFS):
        yield from _statements_in_prose(passage, ticked)


def _is_a_standing_rule(passage: Passage) -> bool:
    """Whether a ticked box is only a bullet, as it is before `Never force-push` or under `Confirm:`."""
    if passage.tokens[0].text in ("never", "always", "do not", "don't"):
        return True
    above = passage.lead or passage.heading
    if above is None or above.line.checkbox or not above.sentences:
        return False
    title = above.sentences[-1]
    if title.tokens[0].text == "before" and is_next(title.tokens, 1, "addressee", "ing"):
        return True
    return above.ends_in_colon and title.clauses[-1].tokens[0].any("confirming")


def _statements_in_prose(passage: Passage, ticked: bool) -> Iterator[Statement]:
    label: list[Token] = []  # it reaches to the end of the passage
    for sentence in passage.sentences:
        is_first = sentence is passage.sentences[0]
        previous: Clause | None = None
        clauses = [] if not ticked and _asserts_nothing(passage, sentence) else sentence.clauses
        for clause in clauses:
            if previous and _is_label(previous, clause):
                label = [*label[-_LONGEST_LABEL:], *previous.tokens]
                reports = ticked or not clause.tags.isdisjoint(("dated", "switched-off"))
                if not reports and supposes_its_value(previous.tokens):
                    break
                if _is_a_value(clause, previous):
                    yield Statement(passage, sentence, clause, clause.tokens, label, topic=previous.tokens)
            elif (ticked and is_first and not previous) or _may_be_a_claim(passage, sentence, clause):
                topic = previous.tokens[-3:] if previous and clause.link == "open" else None
                yield Statement(passage, sentence, clause, _with_its_subject(sentence, clause), label, topic)
            previous = clause
        if is_first and _is_a_run_in_title(passage):
            label = sentence.tokens[:-1]


def _asserts_nothing(passage: Passage, sentence: Sentence) -> bool:
    """Whether a sentence is plainly one condition, order or question, so that its clauses need no reading."""
    tokens = sentence.tokens
    if not sentence.tags.isdisjoint(("dated", "date", "mark")):
        return False
    if tokens[0].any("condition"):
        return "person" not in sentence.tags
    if not sentence.tags.isdisjoint(_LEAD_TO_A_STATEMENT) or has_word(tokens, (":", ";", "—", "(", "|", "·", "which")):
        return False
    if tokens[-1].text == "?" or (sentence.tags.isdisjoint(_HINTS) and not _may_report(passage)):
        return True
    runs_on = not sentence.tags.isdisjoint(("be", "have", "now")) and has_word(tokens, (",", "and"))
    return not runs_on and imperative_verb(tokens)[0] is not None


def _may_report(passage: Passage) -> bool:
    """Whether it stands where any words may be a report: under a status heading, or in a list with a title."""
    return passage.scope is Scope.STATUS or bool(passage.line.marker and (passage.lead or passage.heading))


def _is_label(clause: Clause, following: Clause) -> bool:
    if following.link not in ("colon", "arrow") and following.opener != "—":
        return False
    short = len(clause.tokens) <= _LONGEST_LABEL
    return short and clause.mood not in _UNREAL and clause.tags.isdisjoint(("be", "have", "modal"))


def _is_a_value(clause: Clause, label: Clause) -> bool:
    """Whether a clause after a label is a fixed value, as even `clean` is in `Git: clean up to date`."""
    if clause.tokens[0].any("slot", "command") and clause.tags.isdisjoint(STATES):
        return False
    if clause.mood is Mood.SUPPOSED:
        return not (label.is_order or has_finite_verb(clause.tokens))  # `Look for: failed jobs` reports none
    reports = clause.tokens[0].any(*STATES) or "tick" in clause.tags
    return clause.mood is Mood.STATEMENT or (clause.mood is Mood.ORDER and reports)


def _is_a_run_in_title(passage: Passage) -> bool:
    """Whether a passage opens with a title in bold, as in `**Flake.** The job passed before.`"""
    bold = passage.line.text.startswith("**", passage.line.content)
    return bold and len(passage.sentences[0].tokens) < _LONGEST_LABEL


def _may_be_a_claim(passage: Passage, sentence: Sentence, clause: Clause) -> bool:
    """Whether a clause hints at state and asserts it, as even `✅ Add a cache` and `Say that CI is red` do."""
    # Its place makes a report of a list item's opening words, but not of each aside after them.
    opens_an_item = bool(passage.line.marker) and clause is passage.sentences[0].clauses[0]
    if clause.tags.isdisjoint(_HINTS) and not (
        _may_report(passage) and (opens_an_item or has_finite_verb(clause.tokens))
    ):
        return False
    if clause.mood is Mood.STATEMENT or "tick" in clause.tags:
        return clause.mood not in _UNREAL
    marked = ("dated" in clause.tags and clause.opener != "what") or clause.tokens[-1].any("mark")
    return clause.mood is Mood.SUPPOSED and (marked or _is_passed_on(sentence, clause))


def _is_passed_on(sentence: Sentence, clause: Clause) -> bool:
    if clause.opener != "that" or clause is sentence.clauses[0] or clause.tokens[0].any(*FINITE):
        return False
    order = sentence.clauses[sentence.clauses.index(clause) - 1]
    return (order.verb or order.tokens[0]).any("telling") and order.mood not in _UNREAL and not sentence.conditional


def _with_its_subject(sentence: Sentence, clause: Clause) -> list[Token]:
    """The clause's words, with the subject put back if another clause parted it from its verb."""
    clauses, tokens = sentence.clauses, clause.tokens
    index = clauses.index(clause)
    if index and tokens[0].any("be", "have") and not tokens[0].any("pronoun", "person"):
        # `PR #48, which is approved` and `The ticket, case 7, has not…`
        return (clauses[index - 1].tokens[-3:] if clause.link in ("aside", "relative") else clauses[0].tokens) + tokens
    following = clauses[index + 1] if index + 1 < len(clauses) else None
    if following and following.link == "relative" and tokens[0].any("determiner") and not has_finite_verb(tokens):
        # `The deploy that broke is still failing`
        verbs = [place for place, token in enumerate(following.tokens) if place and token.any("be", "have")]
        return tokens + following.tokens[verbs[-1] :] if verbs else tokens
    return tokens


def _split(words: list[Token]) -> tuple[list[Token], Token | None, list[Token]]:
    index = _verb_index(words)
    if index is not None:
        # In `it's` and `the build's`, one word is both the subject and the verb.
        contracted = "'" in words[index].text and not words[index].any("negation")
        return words[: index + contracted], words[index], words[index + 1 :]
    index = next((index for index in range(len(words)) if _is_said_of_something(words, index)), len(words))
    subject = [word for word in words[:index] if not word.any("mark", "adverb") or word.any("negation")]
    return subject, None, words[index:]


def _verb_index(words: list[Token]) -> int | None:
    for index, word in enumerate(words):
        contracted = word.any("possessive") and is_next(words, index + 1, "now", "adverb")
        if contracted or (word.any(*FINITE) and word.raw != "AM"):
            return index
    return next((index for index in range(1, len(words) - 1) if _is_main_verb(*words[index - 1 : index + 2])), None)


def _is_main_verb(before: Token, word: Token, after: Token) -> bool:
    if word.any("past") and after.any("determiner", "generic") and before.any(*TOPICS, "person", "name"):
        return True  # `the last run added a cache`
    if not word.any("event", "state-verb") or word.any("code"):
        return False
    if before.any("determiner", "generic", "preposition", "latest", "mark"):
        return False
    if word.any("event"):
        return not after.any("plural")  # in `failed jobs` it is an adjective
    return not before.any("number") and word.any("plural") != before.any("plural")


def _is_said_of_something(words: list[Token], index: int) -> bool:
    """Whether a word says what state something is in. In `failing tests` it only names a kind."""
    word = words[index]
    if word.any("mark"):
        return index > 0
    if word.text == "=" or (word.text == "at" and is_next(words, index + 1, "number")):
        return True
    if index == 0 and word.any("ing") and not word.any(*STATES) and is_next(words, 1, "state"):
        return False  # `Trading halted`
    if not word.any(*STATES) and (word.any("lasting", *TOPICS) or not word.any("past", "ing")):
        return False
    return index + 1 == len(words) or words[index + 1].any(*AFTER_A_STATE) or word.any("takes-object")


def _head_index(predicate: list[Token]) -> int:
    """The place of the first word of substance. A mark counts only when it stands alone."""
    for index, word in enumerate(predicate):
        if word.any("number", *STATES) or not word.any("adverb", "negation", "now", "mark", "punct"):
            return index
    return 0
