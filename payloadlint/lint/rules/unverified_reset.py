"""A counter is reset on talk rather than on finished work."""

from collections.abc import Iterator

from payloadlint.lint.problems import Problem
from payloadlint.lint.prose.clauses import Mood, Sentence
from payloadlint.lint.prose.passages import Passage
from payloadlint.lint.prose.tokens import Token
from payloadlint.lint.reading import Reading


def check(reading: Reading) -> Iterator[Problem]:
    for passage, sentence in reading.sentences_with("reset", "counter"):
        if not _resets_a_counter(sentence):
            continue
        for trigger in _triggers(reading, passage, sentence):
            if signal := _weak_signal(trigger):
                yield Problem(
                    "error",
                    sentence.span,
                    f'{reading.quote(sentence.span)} resets a counter on "{signal.raw[:40]}", which proves no progress',
                    "reset only on a merge, a finished task or a written artifact; the `progress` setting does that for you",
                )
                break


def _resets_a_counter(sentence: Sentence) -> bool:
    tokens = sentence.affirmed()
    for index, token in enumerate(tokens):
        zeroed = token.text == "0" and index and tokens[index - 1].text in ("to", "=")
        if not ("reset" in token.tags or zeroed):
            continue
        clause = next((clause for clause in sentence.clauses if token in clause.tokens), None)
        denied = clause is None or clause.mood is Mood.CONDITION or any(word.any("negation") and word.start < token.start and word.text not in ("zero", "no") for word in clause.tokens)
        if not denied and any(word.any("counter") for word in tokens[max(0, index - 7) : index + 8]):
            return True
    return False


def _triggers(reading: Reading, passage: Passage, sentence: Sentence) -> Iterator[list[Token]]:
    """What the reset depends on: its own sentence, the one before, its lead-in, or each item that it introduces."""
    own = sentence.affirmed()
    yield own
    if any(token.any("proof") for token in own):
        return
    index = passage.sentences.index(sentence)
    if not any(clause.mood is Mood.CONDITION for clause in sentence.clauses):
        if index:
            yield passage.sentences[index - 1].affirmed()
        elif passage.lead:
            yield passage.lead.sentences[-1].affirmed()
    if sentence.tokens[-1].text == ":":
        yield from (item.sentences[0].affirmed() for item in reading.under(passage) if item.sentences)


def _weak_signal(tokens: list[Token]) -> Token | None:
    signals = [token for token in tokens if token.any("chatter") and not token.any("counter")]
    proofs = [token for token in tokens if token.any("proof")]
    if not signals:
        return None
    if not proofs:
        return signals[0]
    # `says it is done` is talk, and `a merge or a reply` is as weak as its weaker half.
    low, high = sorted((signals[0].start, proofs[0].start))
    between = [token.text for token in tokens if low < token.start < high]
    hearsay = signals[0].start < proofs[0].start and signals[0].text in ("says", "said", "claims", "promises", "replies", "reports", "responds", "answers") and "and" not in between
    queried = any(token.any("query-output") for token in tokens if token.start < signals[0].start)
    return signals[0] if (hearsay and not queried) or "or" in between else None
