"""A tick must end in an outcome, not in a report that the agent is still there."""

import re
from collections.abc import Iterator

from payloadlint.lint.problems import Problem, Severity
from payloadlint.lint.prose.clauses import Clause, Sentence
from payloadlint.lint.prose.passages import Passage, Scope
from payloadlint.lint.prose.tokens import Token, vocabulary
from payloadlint.lint.reading import Reading
from payloadlint.payload.model import OUTCOMES

_ADVICE = "end each tick in dispatch, verify-and-decrement or escalate-park"
_SILENCE_TOKENS = ("HEARTBEAT_OK", "NO_REPLY", "[SILENT]")


def check(reading: Reading) -> Iterator[Problem]:
    monitor = reading.payload.kind == "monitor"
    severity: Severity = "error" if monitor else "warning"
    pattern = "|".join(outcome.replace("-", "[-_ ]") for outcome in OUTCOMES)
    if monitor and not re.search(rf"(?i)(?<![\w-])(?:{pattern})(?![\w-])", reading.told):
        last = next((passage for passage in reversed(reading.passages) if passage.sentences), None)
        span = last.sentences[-1].span if last else reading.first_words()
        yield Problem("error", span, f"this monitor names none of {', '.join(OUTCOMES)}", f"add a last step: {_ADVICE}")
    for passage, sentence in reading.sentences_with("speech", "silence"):
        for order in sentence.orders():
            if _orders_passive_output(reading, sentence, order):
                yield Problem(severity, sentence.span, f"{reading.quote(sentence.span)} orders passive output", _ADVICE)
                break
            if _orders_silence(order) and not _is_a_branch(passage, sentence):
                message = f"{reading.quote(sentence.span)} orders silence whatever the queries show"
                yield Problem(severity, sentence.span, message, f"make silence the last branch of a decision, or {_ADVICE}")
                break


def _orders_passive_output(reading: Reading, sentence: Sentence, order: Clause) -> bool:
    if order.verb is None or "speech" not in order.verb.tags:
        return False
    said = [token for token in sentence.affirmed() if token.start > order.verb.start]
    words = vocabulary(reading.payload.settings.words)
    for token in said:
        if token.any("quote", "code") and _is_passive(words.tokenize(token.text, 0, len(token.text)), quoted=True):
            return True
    return _is_passive(said, quoted=False)


def _is_passive(tokens: list[Token], quoted: bool) -> bool:
    """`still watching` or `you are monitoring`, but not `PRs that are waiting` or `the monitoring stack`."""
    for index, token in enumerate(tokens):
        if "passive" not in token.tags:
            continue
        before = [word.text for word in tokens[max(0, index - 4) : index]]
        speaker = any(word in ("you", "you're", "i", "i'm", "we", "we're", "you'll", "i'll") for word in before)
        carries_on = before[-1:] in (["still"], ["continuing"], ["continue"], ["keep"], ["to"]) and not any(word.any("be", "relative", "plural") for word in tokens[max(0, index - 3) : index])
        if speaker or carries_on or (quoted and (index == 0 or before[-1] in (",", "—", ".", ";", ":"))):
            return not any(word.any("slot") for word in tokens[index:])
    return False


def _orders_silence(order: Clause) -> bool:
    words = [token.text for token in order.tokens if not token.any("filler") or token.any("silence")]
    if any(token.raw.strip("`\"'") in _SILENCE_TOKENS for token in order.tokens):
        return False
    if words[0] in ("stay", "remain", "be", "keep", "output", "reply", "respond", "say", "print"):
        silent = [index for index, word in enumerate(words[:3]) if word in ("silent", "quiet")]
        return bool(silent) and words[silent[0] + 1 : silent[0] + 2] not in (["about"], ["during"], ["for"], ["between"], ["outside"])
    return words[0] in ("say nothing", "output nothing", "print nothing", "reply with nothing") and words[1:2] not in (["about"], ["else"], ["but"], ["except"], ["more"], ["beyond"], ["other"])


def _is_a_branch(passage: Passage, sentence: Sentence) -> bool:
    earlier = passage.sentences[: passage.sentences.index(sentence)]
    labelled = len(sentence.clauses) > 1 and sentence.clauses[0].verb is None
    return sentence.conditional or labelled or passage.scope is Scope.CRITERIA or bool(passage.cells) or any(other.conditional for other in earlier[-1:])
