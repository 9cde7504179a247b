"""Sentences that order a read. In doubt one does, since a false error is the worse mistake."""

from payloadlint.payload.model import Block
from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, text_of
from payloadlint.prose.grammar.verbs import has_finite_verb
from payloadlint.reads.first.commands import is_a_program, is_a_reading_tool, quotes_a_command
from payloadlint.reads.first.sources import names_a_state_file, names_only_standing_texts
from payloadlint.reads.first.vocabulary import matches, words


def orders_a_read(passage: Passage, sentence: Sentence) -> bool:
    tokens = sentence.affirmed()
    if not tokens:
        return False
    if _is_a_standing_rule(passage, tokens) and not names_a_state_file(tokens):
        return False
    if passage.line.marker and _is_on_a_checklist(passage, tokens):
        return True
    if sentence.tokens[-1].text == "?" and (passage.line.marker or tokens[0].any("be", "have", "generic")):
        return True  # `Any new mail?` can only be answered by looking
    if names_a_state_file([token for token in tokens if token.raw[0] == "@"]):
        return True  # the host attaches it
    if passage.line.block in (Block.HEADING, Block.TABLE) and not sentence.orders():
        return quotes_a_command(tokens) or any(clause.tokens[0].text in words("reading") for clause in sentence.clauses)
    return quotes_a_command(tokens) or any(map(_reads, sentence.clauses))


def is_among_rules(passage: Passage) -> bool:
    """Under a heading such as `Principles`. A title such as `# Heartbeat rules` names the whole prompt."""
    heading = passage.heading
    if heading is None or (heading.row == 0 and heading.line.level == 1):
        return False
    return matches("rules-title", heading.line.text)


def _is_a_standing_rule(passage: Passage, tokens: list[Token]) -> bool:
    """It says how to work, and not what to do first."""
    is_a_step = passage.line.marker[:1].isdigit() and passage.line.indent == 0
    if has_word(tokens, ("first",)):
        return False
    return has_word(tokens[:2], words("not-first")) or (is_among_rules(passage) and not is_a_step)


def _is_on_a_checklist(item: Passage, tokens: list[Token]) -> bool:
    """Such an item needs no verb: it is only a file, or it or its title names a check."""
    if tokens[-1].text == "check" or (len(tokens) == 1 and names_a_state_file(tokens)):
        return True
    return any(title and matches("checks-title", title.line.text) for title in (item.lead, item.heading))


def _reads(clause: Clause) -> bool:
    if clause.mood is Mood.CONDITION:
        # `If there is unread mail` can only be settled by looking.
        return clause.opener == "if" and has_word(clause.tokens, words("current"))
    verb, rest = _verb_and_rest(clause)
    if not verb or names_only_standing_texts(rest):
        return False
    if verb in words("reading"):
        return bool(rest) or clause.mood is Mood.ORDER or verb == "check"  # but `Review:` is a label
    if verb in words("running") and any(map(is_a_program, rest[:4])):
        return True
    is_an_order = clause.mood is Mood.ORDER
    if is_an_order and verb in words("finding") and not clause.tags.isdisjoint(words("topics")):
        return True
    if is_an_order and verb in words("probing") and "service" in clause.tags:
        return True
    if verb in words("changing") or verb in words("recording"):
        return names_a_state_file(rest) and has_word(rest, words("taking"))
    if not has_finite_verb(clause.tokens[:2]) and any(map(is_a_reading_tool, clause.tokens)):
        return True
    return is_an_order and (names_a_state_file(rest) or has_word(rest, words("current")))


def _verb_and_rest(clause: Clause) -> tuple[str, list[Token]]:
    """The verb that may give an order, even where the clause does not look like one, and the words after it."""
    tokens = clause.tokens
    may_order = clause.mood is Mood.ORDER or (clause.mood is not Mood.BAN and clause.link in ("start", "colon", "stop"))
    if not may_order:
        return "", []
    # An order in a checklist's style, as in `Scan inbox`, can look like a statement.
    first = clause.verb or tokens[0]
    if (clause.verb or first.text == "your" or first.any("habit")) and first.text not in words("changing"):
        # `Use it to fetch`, `Start by scanning`, `Your job is to check`, `Every hour check`; not `Build it to check`.
        for index in range(1, len(tokens)):
            before = tokens[index - 1]
            if (before.text in ("to", "by") or before.any("duration")) and (verb := _reading_verb(tokens[index].text)):
                return verb, tokens[index + 1 :]
    rest = tokens[tokens.index(first) + 1 :]
    phrase = f"{first.text} {text_of(rest[:1])}"
    return (phrase if phrase in words("reading") else first.text), rest


def _reading_verb(word: str) -> str | None:
    """`scan`, of `scan` or `scanning`."""
    stem = word.removesuffix("ing")
    spellings = (word,) if stem == word else (stem, stem[:-1], f"{stem}e")
    return next((each for each in spellings if each in words("reading")), None)
