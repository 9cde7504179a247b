"""Which sentences tell the agent to read. In doubt one does, since a false error is the worse mistake."""

from payloadlint.payload.model import Block
from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, text_of
from payloadlint.prose.grammar.verbs import has_finite_verb
from payloadlint.reads.vocabulary import is_a_file, is_a_state_file, matches, words
from payloadlint.shell.meaning import programs


def asks_for_a_read(passage: Passage, sentence: Sentence) -> bool:
    """Whether a sentence has the agent read by its words alone, apart from any command that it gives."""
    tokens = sentence.affirmed()
    if passage.line.marker and _is_on_a_checklist(passage, tokens):
        return True
    if sentence.tokens[-1].text == "?" and (passage.line.marker or tokens[0].any("be", "have", "generic")):
        return True  # `Any new mail?` can only be answered by looking
    if any(token.raw[0] == "@" and is_a_state_file(token) for token in tokens):
        return True  # the host attaches it
    if passage.line.block in (Block.HEADING, Block.TABLE) and not sentence.orders():
        return any(clause.tokens[0].text in words("reading") for clause in sentence.clauses)
    return any(map(is_a_read, sentence.clauses))


def is_a_standing_rule(passage: Passage, tokens: list[Token]) -> bool:
    """Whether these words say how to work in general, and not what to do first."""
    if has_word(tokens, ("first",)) or any(map(is_a_state_file, tokens)):
        return False
    is_a_step = passage.line.marker[:1].isdigit() and passage.line.indent == 0
    is_general = has_word(tokens[:2], words("not-first")) and tokens[0].text != "look"
    return is_general or (is_among_rules(passage) and not is_a_step)


def is_among_rules(passage: Passage) -> bool:
    """Whether a passage is under a heading such as `Principles`. A title such as `# Heartbeat rules` does not count."""
    heading = passage.heading
    if heading is None or (heading.row == 0 and heading.line.level == 1):
        return False
    return matches("rules-title", heading.line.text)


def _is_on_a_checklist(item: Passage, tokens: list[Token]) -> bool:
    """Whether a list item needs no verb, because it is only a file, or it or its title names a check."""
    if tokens[-1].text == "check" or (len(tokens) == 1 and is_a_state_file(tokens[0])):
        return True
    return any(title and matches("checks-title", title.line.text) for title in (item.lead, item.heading))


def is_a_read(clause: Clause) -> bool:
    """Whether the agent must look at something that has a state in order to obey this clause."""
    if clause.mood is Mood.CONDITION:
        # `If there is unread mail` can only be settled by looking.
        return clause.opener == "if" and has_word(clause.tokens, words("current"))
    verb, rest = _verb_and_rest(clause)
    names_state = any(map(is_a_state_file, rest))
    if not verb or (not names_state and _names_only_standing_texts(rest)):
        return False
    if verb in words("reading"):
        return bool(rest) or clause.is_order or verb == "check"  # but `Review:` is a label
    if verb in words("running") and has_word(_plain(rest[:4]), programs("known") | words("runnable")):
        return True
    is_an_order = clause.verb is not None
    if is_an_order and verb in words("finding") and not clause.tags.isdisjoint(words("topics")):
        return True
    if is_an_order and verb in words("probing") and "service" in clause.tags:
        return True
    if verb in words("changing") or verb in words("recording"):
        return names_state and has_word(rest, words("taking"))
    names_a_tool = any(token.any("name") and matches("reading-tool", token.text) for token in clause.tokens)
    if names_a_tool and not has_finite_verb(clause.tokens[:2]):
        return True
    return is_an_order and (names_state or has_word(rest, words("current")))


def _plain(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if not token.any("code")]


def _names_only_standing_texts(tokens: list[Token]) -> bool:
    """Whether these words are like `CLAUDE.md` or `the guide`, and not like `CLAUDE.md and the open issues`."""
    if not any(token.text in words("standing-text") or is_a_file(token) for token in tokens):
        return False
    return not any(token.any("pr", "queue", "issue", "git") and not token.any("name") for token in tokens)


def _verb_and_rest(clause: Clause) -> tuple[str, list[Token]]:
    """The word that says what to do, and the words after it. A checklist's `Scan inbox` has one, though no verb."""
    tokens = clause.tokens
    if clause.is_ban or not (clause.verb or clause.link in ("start", "colon", "stop")):
        return "", []
    first = clause.verb or tokens[0]
    if clause.verb and first.text not in words("changing"):
        # The verb that counts may come later, as in `Use it to fetch` and `Start by scanning`.
        for index in range(1, len(tokens)):
            if tokens[index - 1].text in ("to", "by") and (verb := _reading_verb(tokens[index].text)):
                return verb, tokens[index + 1 :]
    rest = tokens[tokens.index(first) + 1 :]
    phrase = f"{first.text} {text_of(rest[:1])}"
    return (phrase if phrase in words("reading") else first.text), rest


def _reading_verb(word: str) -> str | None:
    """The verb of reading that a word is a form of: `scan`, for `scan` or `scanning`."""
    stem = word.removesuffix("ing")
    spellings = (word,) if stem == word else (stem, stem[:-1], f"{stem}e")
    return next((each for each in spellings if each in words("reading")), None)
