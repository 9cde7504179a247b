"""Tells whether a sentence recommends what it mentions, and finds the earlier words that it depends on."""

from itertools import chain

from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, tags_of


def lead_up(passage: Passage, sentence: Sentence) -> list[Token]:
    """The words that give a sentence with no condition its setting: the sentences before it, or its lead-in."""
    if any(clause.mood is Mood.CONDITION and clause.tokens[0].text not in ("yes", "so") for clause in sentence.clauses):
        return []
    index = passage.sentences.index(sentence)
    before = passage.sentences[max(0, index - 2) : index] or (passage.lead.sentences[-1:] if passage.lead else [])
    return list(chain(*(other.affirmed() for other in before), *passage.columns))


def is_endorsed(sentence: Sentence, token: Token) -> bool:
    """Whether the sentence tells the agent to do or believe this, rather than supposing, denying or forbidding it."""
    clause = next((clause for clause in sentence.clauses if token in clause.tokens), None)
    if clause is None or _is_supposed(sentence, clause, token) or token not in sentence.affirmed():
        return False
    outer = sentence.clauses[sentence.clauses.index(clause) - 1]
    if clause.link == "relative" and any(word.any("negation") and word.text != "no" for word in outer.tokens[-4:]):
        return False  # `does not prove that…`
    lists_what_not_to_do = sentence.tokens[0].text == "not" and sentence.tokens[-1].text == ":"
    if clause.mood is Mood.QUESTION or lists_what_not_to_do or "disowning" in sentence.tags:
        return False
    negations = [index for index, word in enumerate(clause.tokens) if word.any("negation")]
    return not any(_denies(clause.tokens, index, token) for index in negations)


def _is_supposed(sentence: Sentence, clause: Clause, token: Token) -> bool:
    """Whether the token is in a condition. With no comma, `When quiet you can stop` ends it at `you can`."""
    if clause.mood is not Mood.CONDITION:
        return False
    main = next((word for word in clause.tokens[2:] if word.any("modal")), None)
    unparted = all(other.mood is Mood.CONDITION for other in sentence.clauses)
    is_last = token is sentence.tokens[-2 if sentence.tokens[-1].any("punct") else -1]
    return not (unparted and (is_last or (main and main.start < token.start)))


def _denies(tokens: list[Token], index: int, token: Token) -> bool:
    """Whether a negation denies the token: `never resets` does, and `no output means…` only names a case."""
    word = tokens[index]
    if word.text == "zero" or word is token:
        return False
    ahead = tokens[index + 1 : index + 4]
    after = tags_of(ahead)
    if word.text == "without" or (word.text == "no" and token.any("reset") and "grounds" not in after):
        return token in tokens[index + 1 : index + 3]
    if word.start > token.start:
        return "qualifying" in after
    if word.text in ("no", "nothing"):
        return "grounds" in after and not has_word(ahead, ("life",))
    between = [other for other in tokens[index + 1 :] if other.start < token.start]
    if between and between[0].any("concluding"):
        return True  # `does not mean that it is…`
    return not any(other.text in ("=", "means", "should", "counts as", "is", "are") for other in between[1:])
