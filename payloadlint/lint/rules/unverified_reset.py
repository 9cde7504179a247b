"""A counter is reset on talk rather than on finished work."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.endorsement import is_endorsed, lead_up
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, tags_of, wordset

_ADVICE = "reset only on a merge, a finished task or a written artifact; the `progress` setting does that for you"
_HEARSAY = {"says", "said", "claims", "promises", "replies", "reports", "responds", "answers", "confirms"}
_BEFORE_ZERO = wordset("to = at from -> →")
_EXCUSES = wordset("progress empty resume resumed resumes renderer payloadlint")
_LOOP_COUNTERS = ("no-change", "no-push", "no-progress", "stall", "consecutive", "park", "tick", "idle")


def check(analysis: Analysis) -> Iterator[Problem]:
    for passage, sentence in analysis.sentences_with("reset", "counter"):
        if not _resets_a_counter(passage, sentence):
            continue
        if analysis.payload.host.is_foreign and not _names_a_loop_counter(passage):
            continue  # such a prompt is as likely to describe a counter of the product that it builds
        triggers = list(_triggers(analysis, passage, sentence))
        if signal := next(filter(None, map(_weak_signal, triggers)), None):
            fault = f'resets a counter on "{signal.raw[:40]}", which proves no progress'
            message = f"{analysis.quote(sentence.span)} {fault}"
            yield Problem(analysis.severity_of_a_guess, sentence.span, message, _ADVICE)
        elif _has_no_proof(sentence, triggers):
            message = f"{analysis.quote(sentence.span)} resets a counter without any finished work"
            yield Problem("warning", sentence.span, message, _ADVICE)


def _names_a_loop_counter(passage: Passage) -> bool:
    return any(name in token.text for token in passage.tokens for name in (*_LOOP_COUNTERS, "counter"))


def _resets_a_counter(passage: Passage, sentence: Sentence) -> bool:
    tokens = sentence.tokens
    for index, token in enumerate(tokens):
        zeroed = token.text in ("0", "zero") and has_word(tokens[index - 1 : index], _BEFORE_ZERO)
        if not (token.any("reset") or zeroed):
            continue
        rest = [word for word in tokens[index + 1 :] if word.any("word")]
        is_bare = all(word.any("reset") for word in rest) or tokens[index + 1].text in ("it", "them", "on", "when")
        counters = tokens[max(0, index - 8) : index + 8] + (lead_up(passage, sentence) if is_bare else [])
        is_a_noun = token.text == "resets" and tokens[index - 1].any("counter") and not rest
        if is_a_noun or "counter" not in tags_of(counters):
            continue
        if is_endorsed(sentence, token) or _follows_a_colon(sentence, token):
            return True
    return False


def _follows_a_colon(sentence: Sentence, token: Token) -> bool:
    return token.text == "0" and sentence.clauses[-1].tokens[0].text == "=" and "ban" not in sentence.tags


def _triggers(analysis: Analysis, passage: Passage, sentence: Sentence) -> Iterator[list[Token]]:
    """What the reset depends on: its own sentence, what leads up to it, or each item that it introduces."""
    own = sentence.affirmed()
    deciding = next((clause for clause in sentence.clauses if clause.opener == "only if"), None)
    checks = "checking" in sentence.tags and has_word(own, ("only",))
    if checks or (deciding and "chatter" not in deciding.tags):
        own = [token for token in own if not token.any("chatter")]  # the talk is checked before it counts
    yield own
    if "proof" not in tags_of(own):
        yield lead_up(passage, sentence)
    if sentence.tokens[-1].text == ":":
        yield from (item.sentences[0].affirmed() for item in analysis.under(passage) if item.sentences)


def _weak_signal(tokens: list[Token]) -> Token | None:
    signal = next((token for token in tokens if token.any("chatter") and not token.any("counter")), None)
    proof = next((token for token in tokens if token.any("proof")), None)
    if signal is None or proof is None:
        return signal
    # `says it is done` is talk, and `a merge or a reply` is as weak as its weaker half.
    low, high = sorted((signal.start, proof.start))
    between = [token.text for token in tokens if low < token.start < high]
    queried = any(token.any("query-output") for token in tokens if token.start < signal.start)
    hearsay = signal.start < proof.start and signal.text in _HEARSAY and "and" not in between and not queried
    return signal if hearsay or "or" in between else None


def _has_no_proof(sentence: Sentence, triggers: list[list[Token]]) -> bool:
    """Whether the loop's own counter is reset on an event that is no merge, finished task or written artifact."""
    words = [token for trigger in triggers for token in trigger]
    ours = any(name in token.text for token in sentence.tokens for name in _LOOP_COUNTERS)
    has_a_condition = any(clause.mood is Mood.CONDITION for clause in sentence.clauses)
    on_an_event = has_a_condition or not sentence.tags.isdisjoint(("generic", "quote"))
    return ours and on_an_event and "proof" not in tags_of(words) and not has_word(words, _EXCUSES)
