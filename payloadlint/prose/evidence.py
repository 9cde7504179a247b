"""The signs that a statement shows, by name. rules/data/weights.toml says what each one means and is worth."""

from collections.abc import Iterable, Iterator

from payloadlint.payload.model import Block
from payloadlint.payload.steps import label_end
from payloadlint.prose.clauses import Clause
from payloadlint.prose.passages import Passage, Scope
from payloadlint.prose.patterns import is_no_change
from payloadlint.prose.sentences import Sentence
from payloadlint.prose.statements import AFTER_A_STATE, Statement
from payloadlint.prose.tokens import STATES, TOPICS, Token, has_word, is_next, is_specific, places_of, tags_of
from payloadlint.prose.verbs import order_verb

# Each table of weights, with the signs to look up in it.
Evidence = Iterator[tuple[str, Iterable[str]]]

# A word may be in several lists, and the first of these decides what kind of head it is.
_HEADS = (
    "slot", "command", "duration", "date", "moment", "state", "chosen", "faint", "weak-state", "mark", "open-ended",
    "ratio", "measured", "number", "ref", "version", "negation", "yes-or-no", "past", "ing", "quote", "url", "code",
    "name", "generic", "determiner", "preposition",
)  # fmt: skip
_LONGEST_TITLE = 5
_NEARBY = 24
_STATES_AND_MARKS = frozenset({*STATES, "mark"})
_MARKS = ("tick", "cross", "caution", "mark")


def passage_evidence(passage: Passage) -> Evidence:
    yield "line", _line(passage)
    if (above := passage.lead or passage.heading) and above.sentences:
        title = above.sentences[-1]
        yield "heading", title.tags
        if passage.line.marker and _titles_a_report(title):
            yield "line", ("item-of-a-report",)
        if title.orders():
            yield "line", ("under-an-order",)
    if passage.columns:
        yield "first-column", tags_of(passage.columns[0])
        yield "other-columns", tags_of(token for column in passage.columns[1:] for token in column)


def statement_evidence(statement: Statement) -> Evidence:
    yield "form", (statement.form, *_wording(statement))
    yield statement.form, (_head(statement),)
    yield "words", statement.tags
    if statement.verb:
        yield "verb", (_tense(statement, statement.verb),)
    if statement.form == "value":
        yield "value-of", tags_of([*statement.subject, *statement.label[-4:]])
    yield "subject", _subject(statement)
    if statement.label:
        yield "label", (*tags_of(statement.label), *_label(statement))
    if statement.clause:
        yield "place", _place(statement, statement.clause)


def _titles_a_report(title: Sentence) -> bool:
    """`Already implemented`, `Known issues` and `Recent changes` make a claim of any item, whatever it says."""
    words = [token for token in title.tokens if token.any("word")]
    if not 0 < len(words) <= _LONGEST_TITLE or title.conditional or "schedule" in title.tags:
        return False
    return words[-1].any(*STATES, "dated", "inventory") or (words[0].any("latest", *STATES) and not title.orders())


def _line(passage: Passage) -> Iterator[str]:
    line = passage.line
    yield f"{passage.scope.name.lower()}-list" if passage.direct else passage.scope.name.lower()
    if line.block is Block.HEADING:
        yield "heading"
    if line.checkbox:
        yield "ticked" if line.checkbox == "x" else "open-box"
    if line.marker[:1].isdigit():
        yield "numbered-item"
    elif line.marker and (passage.heading or passage.lead):
        yield "item"
    if passage.lead and line.marker and passage.scope is Scope.PLAIN:
        yield "under-a-lead-in"
    if passage.ends_in_colon:
        yield "lead-in"
    if passage.tokens[0].any("tick"):
        yield "opens-with-a-tick"
    if "~~" in line.text:
        yield "struck-out"
    if any("slot" in sentence.tags for sentence in passage.sentences):
        yield "has-a-blank"
    if passage.cells:
        yield "row"
        if len(passage.cells[-1]) > 1 and order_verb(passage.cells[-1])[0]:
            yield "row-ends-in-an-order"
        if all(token.any(*STATES, "mark", "ratio", "comparison") for token in passage.cells[0]):
            yield "row-is-a-case"


def _wording(statement: Statement) -> Iterator[str]:
    words, tags, head, sentence = statement.words, statement.tags, statement.head, statement.sentence
    if "mark" in tags:
        yield next(mark for mark in _MARKS if mark in tags)
        if statement.form == "value" and statement.clause and words[0].any("mark"):
            yield "value-opens-with-a-mark"
    if not tags.isdisjoint(STATES) and any(map(_is_a_shouted_state, words)):
        yield "shouted-state"
    elif statement.passage.line.block is Block.HEADING and statement.topic is None and "mark" not in tags:
        yield "plain-heading"
    if is_no_change(words, tags):
        yield "no-change"
    if words[0].any("number") and has_word(words[1:3], ("of", "/")) and "number" in tags_of(words[2:5]):
        yield "share"
    if "ref" in tags and head and (statement.verb or not tags.isdisjoint((*STATES, "mark"))):
        yield "about-a-ref"
    if has_word(words, ("=",)):
        yield "equation"
    if "number" not in sentence.tags:
        nearby = sentence.tokens[:_NEARBY]
        if has_word(words, ("or",)) or (statement.clause and has_word(nearby, ("|", "/"))):
            yield "choice"
        if not statement.verb and _is_mostly_states(nearby):
            yield "many-states"
    if statement.subject and statement.tells_how:
        yield "manner-follows"
    if head and head.any(*STATES, "mark") and is_specific(statement.subject):
        yield "numbered-thing-with-a-state"
    if not statement.verb:
        yield from _verbless_wording(statement)
    elif not statement.tells_how:
        yield from (f"later-{tag}" for tag in tags_of(statement.after_head) & {*STATES, "trouble", "number"})


def _is_a_shouted_state(word: Token) -> bool:
    return word.raw.isupper() and word.any(*STATES) and len(word.raw) > 2 and not word.any("code")


def _is_mostly_states(tokens: list[Token]) -> bool:
    states = len(places_of(tokens, _STATES_AND_MARKS))
    return states > 2 and states * 2 > sum(token.any("word") for token in tokens)


def _verbless_wording(statement: Statement) -> Iterator[str]:
    words, head, rest = statement.words, statement.head, statement.after_head
    first = next((word for word in words if not word.any("mark")), words[0])
    if first.any("past", "ing", "event"):
        yield "opens-with-a-participle"
    if first.any("negation") and not statement.tags.isdisjoint((*STATES, "now")):
        yield "none-in-a-state"
    if head is None:
        return
    if head.any("number") and not statement.tags.isdisjoint((*STATES, "past")):
        yield "count-with-a-state"
    elif head.any("number") and len(words) < 3:
        yield "bare-number"
    elif head.any(*STATES, "past", "ing") and is_next(rest, 0, "word") and not rest[0].any(*AFTER_A_STATE):
        yield "adjective"


def _head(statement: Statement) -> str:
    head, rest = statement.head, statement.after_head
    if head is None:
        return "none"
    if head.any("number") and is_next(rest, 0, "duration"):
        return "duration"
    if head.text in ("at", "on") and tags_of(rest[:3]) & {"number", "version", "git", "ref"}:
        return "position"
    if head.any("lasting") and (statement.verb or not head.any(*STATES)):
        return "lasting"
    return next((tag for tag in _HEADS if tag in head.tags), "other")


def _tense(statement: Statement, verb: Token) -> str:
    head, opening = statement.head, statement.predicate[:3]
    if verb.any("have") and (has_word(opening, ("been",)) or (head and head.any("past", "event"))):
        return "perfect"
    if verb.any("be") and (has_word(opening, ("being",)) or (head and head.any("ing") and not head.any("lasting"))):
        return "progressive"
    kinds = ("modal", "was", "be", "have", "event", "past", "outcome-verb")
    return next((tag for tag in kinds if verb.any(tag)), "present")


def _subject(statement: Statement) -> Iterator[str]:
    subject = [word for word in statement.subject if word.any("negation") or not word.any("now", "filler", "mark")]
    if not subject:
        line = statement.passage.line
        yield "numbered" if label_end(line) > line.content else "none"  # `Phase 2 DONE`
        return
    tags = tags_of(subject)
    if not tags.isdisjoint(TOPICS):
        yield "known"
    if statement.form in ("sentence", "phrase") and statement.head:
        yield _kind_of_subject(subject)
        yield from tags & {"name", "figure", "latest"}


def _kind_of_subject(subject: list[Token]) -> str:
    first = subject[0]
    end = next((index for index, word in enumerate(subject) if index and word.any("preposition")), len(subject))
    noun = subject[end - 1]
    if is_specific(subject):
        return "numbered"
    if first.any("number", "negation") or first.text in ("there", "there's", "all", "both"):
        return "counted"
    if first.any("addressee"):
        return "addressee"
    if first.any("pronoun") and len(subject) == 1:
        return "pronoun"
    if first.any("generic", "relative") or (first.any("ing", *STATES) and not first.any(*TOPICS, "lasting")):
        return "generic"
    if noun.any("meta", "query-output", "setting") or first.text == "this":
        return "part-of-the-prompt"
    return "bare-plural" if noun.any("plural") and not tags_of(subject) & {"determiner", "possessive"} else "particular"


def _label(statement: Statement) -> Iterator[str]:
    label, head = statement.label, statement.head
    lists_things = head and not statement.verb and head.any("number", "name", "ref", "negation", "yes-or-no")
    if all(token.any(*STATES, "mark", "punct") for token in label):
        yield "state-of-things" if lists_things else "state-defined"
    if statement.form == "value" and statement.subject:
        if next((token for token in label if token.any("word")), label[0]).any("latest", "dated"):
            yield "opens-with-a-time"
        if statement.subject[-1].any("status"):
            yield "ends-in-status"


def _place(statement: Statement, clause: Clause) -> Iterator[str]:
    sentence = statement.sentence
    yield f"after-{clause.link}"
    if statement.is_passed_on or sentence.tokens[0].any("factive"):
        yield "announced"
    elif statement.passage.line.checkbox != "x":
        yield clause.mood.name.lower()
    if sentence is not statement.passage.sentences[0]:
        yield "later-sentence"
    if following := statement.following:
        if following[0].link in ("colon", "arrow"):
            yield "is-a-label"
        if following[0].verb and not statement.verb:
            yield "heads-an-order"
