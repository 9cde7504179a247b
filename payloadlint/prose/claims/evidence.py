"""The signs that a statement shows, by name. rules/data/weights.toml says what each one means and is worth."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from payloadlint.payload.model import Block
from payloadlint.payload.steps import label_end
from payloadlint.prose.claims.patterns import is_no_change
from payloadlint.prose.claims.statements import AFTER_A_STATE, Statement
from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.passages import Scope
from payloadlint.prose.grammar.tokens import STATES, TOPICS, Tags, Token, has_word, is_next, is_specific, tags_of

# Each table of weights, with the signs to look up in it.
Evidence = Iterator[tuple[str, Iterable[str]]]

# A word may be in several lists, and the first of these decides what kind of head it is.
_HEADS = (
    "slot", "command", "duration", "date", "moment", "state", "chosen", "faint", "weak-state", "mark", "open-ended",
    "ratio", "measured", "number", "ref", "version", "negation", "yes-or-no", "past", "ing", "quote", "url", "code",
    "name", "generic", "determiner", "preposition",
)  # fmt: skip
_NEARBY = 24
_REPORTING = (*STATES, "past", "ref", "date", "trouble", "ratio", "measured")
_BEFORE_A_NAME = ("preposition", "generic", "manner", "marking")
_MARKS = ("tick", "cross", "caution", "mark")


def statement_evidence(statement: Statement) -> Evidence:
    yield "form", (statement.form, *_wording(statement))
    yield statement.form, (_head(statement),)
    yield "words", statement.tags
    yield "beside", statement.sentence.tags - statement.tags
    if statement.verb:
        yield "verb", (_tense(statement, statement.verb),)
    if statement.form == "value":
        yield "value-of", _naming([*statement.subject, *statement.label[-4:]])
    yield "subject", _subject(statement)
    if statement.label:
        yield "label", (*_naming(statement.label), *_label(statement))
    if statement.clause:
        yield "place", _place(statement, statement.clause)


def _naming(words: list[Token]) -> Tags:
    """The tags of a label. `Version` names a setting, and `Current version` does not."""
    tags = tags_of(words)
    return tags - {"setting"} if "latest" in tags else tags


def _wording(statement: Statement) -> Iterator[str]:
    words, tags, head, sentence = statement.words, statement.tags, statement.head, statement.sentence
    if "mark" in tags:
        yield from _marking(statement)
    if not tags.isdisjoint(STATES) and any(_is_a_shouted_state(words, index) for index in range(len(words))):
        yield "shouted-state"
    elif statement.passage.line.block is Block.HEADING and statement.topic is None and "mark" not in tags:
        yield "plain-heading"
    if is_no_change(words, tags):
        yield "no-change"
    if "number" in tags_of(words[:2]) and has_word(words[1:3], ("of", "/")) and "number" in tags_of(words[2:5]):
        yield "share"
    yield from _timing(statement)
    if "negation" in tags and any(_falls_short(word, after) for word, after in pairwise(words)):
        yield "falls-short"
    if has_word(words, ("=",)):
        yield "equation"
    if "number" not in sentence.tags and _offers_a_choice(statement):
        yield "choice"
    if statement.subject and statement.tells_how:
        is_passive = head and head.any("past") and statement.verb and _tense(statement, statement.verb) == "be"
        yield "how-it-is-done" if is_passive else "manner-follows"
    if not statement.verb:
        yield from _verbless_wording(statement)
    elif head and _tense(statement, statement.verb) == "present" and _is_an_adjective(head, statement.after_head):
        yield "adjective"
    elif not statement.tells_how:
        yield from (f"later-{tag}" for tag in tags_of(statement.after_head) & set(STATES))


def _marking(statement: Statement) -> Iterator[str]:
    words = statement.words
    yield next(mark for mark in _MARKS if mark in statement.tags)
    if not words[0].any("mark"):
        if any(word.any("mark") and before.any(*_BEFORE_A_NAME) for before, word in pairwise(words)):
            yield "mark-is-named"
    elif statement.form == "value" and statement.clause:
        yield "value-opens-with-a-mark"
    elif statement.passage.scope is not Scope.STATUS and statement.sentence.tags.isdisjoint(_REPORTING):
        yield "mark-is-a-bullet"


def _timing(statement: Statement) -> Iterator[str]:
    tags, head, sentence = statement.tags, statement.head, statement.sentence
    if "date" in tags and "edited" in tags and statement.topic and "latest" not in sentence.tags:
        yield "edit-stamp"
    if head and head.any("switched-off"):
        yield "switched-off"
    if statement.has_a_proviso:
        yield "proviso"


def _falls_short(word: Token, after: Token) -> bool:
    return word.any("negation") and after.any("achieved", "functioning")


def _is_a_shouted_state(words: list[Token], index: int) -> bool:
    """Whether a word is a state in capitals, such as `DONE`, and not the adjective of `SCHEDULED TASKS`."""
    word = words[index]
    if not (word.any(*STATES) and word.raw.isupper()) or len(word.raw) < 3 or word.any("code", "colour"):
        return False
    return not (is_next(words, index + 1, "plural") and words[index + 1].raw.isupper())


def _offers_a_choice(statement: Statement) -> bool:
    nearby = statement.sentence.tokens[:_NEARBY]
    return has_word(statement.words, ("or",)) or (statement.clause is not None and has_word(nearby, ("|", "/")))


def _verbless_wording(statement: Statement) -> Iterator[str]:
    words, head, rest = statement.words, statement.head, statement.after_head
    first = next((word for word in words if not word.any("mark")), words[0])
    if first.any("past", "ing", "event"):
        yield "logs-work" if words[0].any("logged") and len(words) > 1 else "opens-with-a-participle"
    if head is None:
        return
    if (head.any("number") or words[0].any("number")) and not statement.tags.isdisjoint((*STATES, "past")):
        yield "count-with-a-state"
    elif head.any("number") and len(words) < 3:
        yield "bare-number"
    elif head.any("ref") and tags_of(statement.label).isdisjoint((*STATES, "status", "latest", "now")):
        yield "only-names-a-ref"
    elif _is_an_adjective(head, rest) and not words[-1].any(*STATES):
        yield "adjective"


def _is_an_adjective(head: Token, rest: list[Token]) -> bool:
    describes = head.any(*STATES, "past", "ing") and not head.any("takes-object")
    return describes and is_next(rest, 0, "word") and not rest[0].any("determiner", *AFTER_A_STATE)


def _head(statement: Statement) -> str:
    head, rest = statement.head, statement.after_head
    if head is None:
        return "none"
    if head.any("number") and is_next(rest, 0, "duration"):
        return "duration"
    if head.text in ("at", "on") and any(map(_is_a_position, rest[:3])) and not rest[0].any("setting"):
        return "position"
    if head.any("lasting") and (statement.verb or not head.any(*STATES) or has_word(rest[:1], ("in",))):
        return "lasting"
    return next((tag for tag in _HEADS if tag in head.tags), "other")


def _is_a_position(word: Token) -> bool:
    """Whether a word says how far something has got, as `40%` and `main` do and a path does not."""
    return word.any("number", "version", "ref") or (word.any("git") and "/" not in word.text)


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
    if statement.form in ("sentence", "phrase") and statement.head:
        yield "counted" if statement.words[0].text == "all" else _kind_of_subject(subject)
        # `The current task is in TASK.md` only says where to look.
        describes = statement.verb and not statement.head.any("preposition", "determiner", "generic")
        if describes and "as-it-stands" in tags_of(subject[:2]):
            yield "as-it-stands"


def _kind_of_subject(subject: list[Token]) -> str:
    first = subject[0]
    ends = (index for index, word in enumerate(subject) if index and word.any("preposition", "negation"))
    end = next(ends, len(subject))
    noun = subject[end - 1]
    if is_specific(subject):
        return "numbered"
    if first.any("number", "negation") or first.text in ("there", "there's", "all", "both"):
        return "counted"
    if first.any("addressee"):
        return "addressee"
    if first.any("pronoun") and len(subject) == 1:
        return "pronoun"
    names_a_kind = first is not noun and first.any("ing", *STATES) and not first.any(*TOPICS, "lasting")
    if names_a_kind or first.any("generic", "relative"):
        return "generic"
    if noun.any("meta", "query-output", "setting") or first.text == "this":
        return "part-of-the-prompt"
    return "bare-plural" if noun.any("plural") and not tags_of(subject) & {"determiner", "possessive"} else "particular"


def _label(statement: Statement) -> Iterator[str]:
    label, head = statement.label, statement.head
    lists_things = head and not statement.verb and head.any("number", "name", "ref", "negation", "yes-or-no")
    if label[0].any("achieved", "held-up") and len(label) < 3 and _names_work(statement):
        yield "work-in-a-state"
    elif not lists_things and all(token.any(*STATES, "mark", "punct") for token in label):
        yield "state-defined"
    first = next((token for token in label if token.any("word")), label[0])
    if statement.form == "value" and statement.subject and first.any("latest", "dated"):
        yield "opens-with-a-time"


def _names_work(statement: Statement) -> bool:
    """Whether the words after `Done:` name work, such as `login and search`, and do not define the label."""
    after_a_colon = statement.clause is not None and statement.clause.link == "colon"
    return after_a_colon and not statement.verb and statement.tags.isdisjoint((*STATES, "generic", "number", "past"))


def _place(statement: Statement, clause: Clause) -> Iterator[str]:
    sentence = statement.sentence
    yield f"after-{clause.link}"
    is_announced = statement.is_passed_on or sentence.tokens[0].any("factive")  # `Mention that…`, `Note that…`
    if not is_announced and statement.passage.line.checkbox != "x":
        yield clause.mood.name.lower()
    if sentence is not next((each for each in statement.passage.sentences if "word" in each.tags), sentence):
        yield "later-sentence"
    is_checked_off = clause.tokens[0].any("tick") and clause.mood is Mood.STATEMENT
    if not is_checked_off and any(following.link in ("colon", "arrow") for following in statement.following[:1]):
        yield "is-a-label"
