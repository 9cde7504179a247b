"""The words that a sentence leans on, for rules that judge an instruction as a whole."""

from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, tags_of


def lead_up(passage: Passage, sentence: Sentence) -> list[Token]:
    """What sets the scene for a sentence with no condition of its own: the sentences before it, or its lead-in."""
    if any(clause.mood is Mood.CONDITION and clause.tokens[0].text not in ("yes", "so") for clause in sentence.clauses):
        return []
    index = passage.sentences.index(sentence)
    before = passage.sentences[max(0, index - 2) : index] or (passage.lead.sentences[-1:] if passage.lead else [])
    return [token for other in before for token in other.affirmed()] + [
        token for cell in passage.columns for token in cell
    ]


def is_endorsed(sentence: Sentence, token: Token) -> bool:
    """Whether the sentence tells the agent to do or believe this, rather than supposing, denying or forbidding it."""
    clause = next((clause for clause in sentence.clauses if token in clause.tokens), None)
    if clause is None or _is_supposed(sentence, clause, token) or token not in sentence.affirmed():
        return False
    outer = sentence.clauses[sentence.clauses.index(clause) - 1]
    if clause.link == "relative" and any(word.any("negation") and word.text != "no" for word in outer.tokens[-4:]):
        return False  # `does not prove that…`
    if (
        clause.mood is Mood.QUESTION
        or (sentence.tokens[0].text == "not" and sentence.tokens[-1].text == ":")
        or any(word.any("disowning") for word in sentence.tokens if not word.any("quote"))
    ):
        return False
    return not any(
        _denies(clause.tokens, index, token) for index, word in enumerate(clause.tokens) if word.any("negation")
    )


def _is_supposed(sentence: Sentence, clause: Clause, token: Token) -> bool:
    """In `When it is quiet you can call it idle`, with no comma, the condition ends at `you can`."""
    if clause.mood is not Mood.CONDITION:
        return False
    main = next((word for word in clause.tokens[2:] if word.any("modal")), None)
    unparted = all(other.mood is Mood.CONDITION for other in sentence.clauses)
    return not (
        unparted
        and (
            token is sentence.tokens[-2 if sentence.tokens[-1].any("punct") else -1]
            or (main and main.start < token.start)
        )
    )


def _denies(tokens: list[Token], index: int, token: Token) -> bool:
    """`never resets` and `is no reason to` deny; `no output for a minute means…` only describes the case."""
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
