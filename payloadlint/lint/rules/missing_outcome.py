"""A tick must end in an outcome, not in a report that the agent is still there."""

import re
from collections.abc import Iterator

from payloadlint.lint.problems import Problem, Severity
from payloadlint.lint.prose.clauses import Mood, Sentence
from payloadlint.lint.prose.context import is_endorsed, text_of
from payloadlint.lint.prose.passages import Passage, Scope
from payloadlint.lint.prose.tokens import Token, tags_of, vocabulary
from payloadlint.lint.reading import Reading
from payloadlint.payload.model import OUTCOMES

_ADVICE = "end each tick in dispatch, verify-and-decrement or escalate-park"
_SILENCE_TOKENS = ("HEARTBEAT_OK", "NO_REPLY", "[SILENT]")
_WORTH_A_LOOK = re.compile(
    r"watch|monitor|wait|observ|stand|an eye|poll|track|silen|quiet|nothing|no |without|empty|blank|repl|respond|answer|anything"
)
_SPEAKERS = {"you", "you're", "you'll", "i", "i'm", "i'll", "we", "we're"}
# With one of these, a passive phrase is being looked for or got rid of.
_NOT_SAYING = {
    "search",
    "grep",
    "filter",
    "delete",
    "remove",
    "ignore",
    "replace",
    "instead of",
    "rather",
    "skip",
    "count",
    "label",
}
_SILENCE = (
    r"(?:\b(?:stay|remain|be|keep|output|reply|respond|say|print)(?: \w+ly)? (?:silent|quiet)"
    r"|\b(?:say|output|print|post|send|write|report|reply with) nothing|\b(?:produce|give|emit|send) no (?:output|reply|response)"
    r"|without (?:saying|printing|writing|posting) anything|without (?:a word|replying|any output)|\b(?:empty|blank) (?:message|reply|response))"
    r"(?! (?:about|else|but|except|more|beyond|other|during|between|outside|to|of|that|overnight|on (?:week|sat|sun)|for (?!this|the rest|every|all)))"
)
_NO_REPLY = r"(?:do not|don't|never) (?:reply|respond|answer|(?:say|print|output|post) anything)(?: at all)?(?: (?:on|to|this|any|every|each|tick|ticks))*"


def check(reading: Reading) -> Iterator[Problem]:
    monitor = reading.payload.kind == "monitor"
    severity: Severity = "error" if monitor else "warning"
    pattern = "|".join(outcome.replace("-", "[-_ ]") for outcome in OUTCOMES)
    if monitor and not re.search(rf"(?i)(?<![\w-])(?:{pattern})(?![\w-])", reading.told):
        last = next((passage for passage in reversed(reading.passages) if passage.sentences), None)
        span = last.sentences[-1].span if last else reading.first_words()
        yield Problem("error", span, f"this monitor names none of {', '.join(OUTCOMES)}", f"add a last step: {_ADVICE}")
    for passage, sentence in reading.sentences_with("speech", "silence", "passive", "quote"):
        text = reading.payload.text_at(sentence.span).lower()
        if not (
            sentence.tags & {"silence", "passive"}
            or _WORTH_A_LOOK.search(text)
            or (reading.payload.settings.words and "quote" in sentence.tags)
        ):
            continue
        if _orders_passive_output(reading, sentence):
            yield Problem(severity, sentence.span, f"{reading.quote(sentence.span)} orders passive output", _ADVICE)
        elif _orders_silence(sentence) and not _is_a_branch(passage, sentence):
            message = f"{reading.quote(sentence.span)} orders silence whatever the queries show"
            yield Problem(severity, sentence.span, message, f"make silence the last branch of a decision, or {_ADVICE}")


def _orders_passive_output(reading: Reading, sentence: Sentence) -> bool:
    tokens = sentence.tokens
    if any(token.text in _NOT_SAYING for token in tokens) or any(
        token.any("slot") and token.text != "..." for token in tokens
    ):
        return False
    speaks = next(
        (token for token in tokens if token.any("speech") or token.text in ("saying", "confirming", "stating")), None
    )
    for index, token in enumerate(tokens):
        if token.any("quote", "code"):
            inner = vocabulary(reading.payload.settings.words).tokenize(token.text, 0, len(token.text))
            passive = any(
                _is_passive(inner, place, quoted=True) for place in range(len(inner))
            ) and "slot" not in tags_of(inner[:-1])
            passive = passive and (speaks is not None or bool(sentence.orders()))
        else:
            passive = speaks is not None and speaks.start < token.start and _is_passive(tokens, index, quoted=False)
        if passive and is_endorsed(sentence, token):
            return True
    return False


def _is_passive(tokens: list[Token], index: int, quoted: bool) -> bool:
    """`still watching` or `you are monitoring`, but not `PRs that are waiting` or `the monitoring stack`."""
    token = tokens[index]
    if not (token.any("passive") or token.text in ("watch", "monitor", "wait", "observe")):
        return False
    before = tokens[max(0, index - 4) : index]
    if re.match(r"(?:is )?(?:ongoing|continu|active|under way|in progress)", text_of(tokens[index + 1 : index + 3])):
        return True
    if re.search(r"continu\w+ to$", text_of(before)) or (
        token.any("passive") and any(word.text in _SPEAKERS for word in before)
    ):
        return True
    if not token.any("passive"):
        return False
    if quoted:
        return index == 0 or before[-1].any("punct") or before[-1].text in ("still", "keep", "just")
    return (
        [word.text for word in before[-1:]] == ["still"]
        and before[-2:-1] != []
        and before[-2].any("speech", "punct", "preposition")
        and not before[-2].any("plural")
    )


def _orders_silence(sentence: Sentence) -> bool:
    if (not sentence.clauses[-1].verb and not sentence.clauses[0].verb) or any(
        token.raw.strip("`\"'") in _SILENCE_TOKENS for token in sentence.tokens
    ):
        return False
    bans = text_of([token for clause in sentence.clauses if clause.mood is Mood.BAN for token in clause.tokens])
    return bool(re.search(_SILENCE, text_of(sentence.affirmed())) or re.fullmatch(_NO_REPLY, bans))


def _is_a_branch(passage: Passage, sentence: Sentence) -> bool:
    earlier = passage.sentences[: passage.sentences.index(sentence)]
    labelled = (
        len(sentence.clauses) > 1
        and sentence.clauses[0].verb is None
        and "habit" not in sentence.clauses[0].tags
        and not re.match(r"step|whatever|regardless|no matter", sentence.tokens[0].text)
    )
    scoped = passage.scope is Scope.CRITERIA and (
        passage.direct or not re.search("always|every|any tick", text_of(sentence.tokens))
    )
    return (
        sentence.conditional
        or labelled
        or scoped
        or bool(passage.cells)
        or any(other.conditional for other in earlier[-1:])
    )
