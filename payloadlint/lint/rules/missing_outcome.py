"""A tick must end in an outcome, not in a report that the agent is still there."""

import re
from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Fix, Problem, Severity
from payloadlint.payload.model import OUTCOMES, Payload
from payloadlint.prose.grammar.endorsement import is_endorsed
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, Vocabulary, has_word, tags_of, text_of, vocabulary, wordset
from payloadlint.text.splice import insertion

_ADVICE = "end each tick in dispatch, verify-and-decrement or escalate-park"
LAST_STEP = f"End each tick in {', '.join(OUTCOMES[:-1])} or {OUTCOMES[-1]}."
_NAMES_AN_OUTCOME = rf"(?i)(?<![\w-])(?:{'|'.join(OUTCOMES).replace('-', '[-_ ]')})(?![\w-])"
_SILENCE_TOKENS = ("HEARTBEAT_OK", "NO_REPLY", "[SILENT]")
_SPEAKERS = wordset("you you're you'll i i'm i'll we we're")
# With one of these, a passive phrase is being looked for or got rid of.
_NOT_SAYING = wordset("search grep filter delete remove ignore replace instead_of rather skip count label")
_HINTS_OF_SILENCE = wordset("""silent quiet nothing no_out no_re without empty blank anything
n't_reply not_reply never_reply n't_respond not_respond never_respond n't_answer not_answer never_answer""")
_SILENCE = r"""(?x) (?:
      \b(?:stay|remain|be|keep|output|reply|respond|say|print) (?:\ \w+ly)? \ (?:silent|quiet)
    | \b(?:say|output|print|post|send|write|report|reply\ with) \ nothing
    | \b(?:produce|give|emit|send) \ no \ (?:output|reply|response)
    | without \ (?:(?:saying|printing|writing|posting)\ anything | a\ word | replying | any\ output)
    | \b(?:empty|blank) \ (?:message|reply|response) )
    # Silence about one thing, or for a time, is not silence whatever happens.
    (?! \ (?:about|else|but|except|more|beyond|other|during|between|outside|to|of|that|overnight
        | on\ (?:week|sat|sun) | for\ (?!this|the\ rest|every|all)) )"""
_WAITING = (
    r"(?:(?:keep|keep on|continue|continue to|carry on) watch|keep an eye|stand by|(?:sit|hold|hang) tight"
    r"|watch (?:see|for the (?:tick|cycle)))"
    r"(?: (?:on )?(?:it|them|things|the (?:situation|queue|prs?)))?(?: for now| as before)?"
)
_NO_REPLY = (
    r"(?:do not|don't|never) (?:reply|respond|answer|(?:say|print|output|post) anything)"
    r"(?: (?:at|all|on|to|this|any|every|each|ticks?))*"
)


def check(analysis: Analysis) -> Iterator[Problem]:
    monitor = analysis.payload.kind == "monitor"
    severity: Severity = analysis.severity_of_a_guess if monitor else "warning"
    if monitor and not re.search(_NAMES_AN_OUTCOME, analysis.without_queries):
        last = next((passage for passage in reversed(analysis.passages) if passage.sentences), None)
        span = last.sentences[-1].span if last else analysis.first_words()
        message = f"this monitor names none of {', '.join(OUTCOMES)}"
        yield Problem(severity, span, message, f"add a last step: {_ADVICE}", _add_last_step(analysis.payload))
    words = vocabulary(analysis.payload.settings.words)
    for _, sentence in analysis.sentences_with("passive", "vigil", "quote", "code"):
        if _orders_passive_output(sentence, words):
            yield Problem(severity, sentence.span, f"{analysis.quote(sentence.span)} orders passive output", _ADVICE)
    for passage, sentence in analysis.sentences_containing("keep", "continue", "carry on", "stand by", "tight", "wait"):
        if _orders_waiting(sentence) and not _is_a_branch(passage, sentence):
            yield Problem(severity, sentence.span, f"{analysis.quote(sentence.span)} orders no action", _ADVICE)
    for passage, sentence in analysis.sentences_containing(*_HINTS_OF_SILENCE):
        if _orders_silence(sentence) and not _is_a_branch(passage, sentence):
            message = f"{analysis.quote(sentence.span)} orders silence whatever the queries show"
            yield Problem(severity, sentence.span, message, f"make silence the last branch of a decision, or {_ADVICE}")


def _add_last_step(payload: Payload) -> Fix | None:
    """Append the step as a paragraph of its own. Only payloadlint reads an outcome, so no other host gets one."""
    if payload.host.is_foreign:
        return None
    text = payload.source.text
    gap = "\n" * (2 - min(2, len(text) - len(text.rstrip("\n"))))
    return Fix((insertion(len(text), f"{gap}{LAST_STEP}\n"),))


def _orders_passive_output(sentence: Sentence, words: Vocabulary) -> bool:
    tokens = sentence.tokens
    if has_word(tokens, _NOT_SAYING) or any(token.any("slot") and token.text != "..." for token in tokens):
        return False
    speaks = False
    for index, token in enumerate(tokens):
        if token.any("quote", "code"):
            passive = _is_a_passive_message(token.text, words)
            passive = passive and ("speech" in sentence.tags or bool(sentence.orders()))
        else:
            passive = speaks and _is_passive(tokens, index, quoted=False)
        if passive and is_endorsed(sentence, token):
            return True
        speaks = speaks or token.any("speech")
    return False


def _is_a_passive_message(text: str, words: Vocabulary) -> bool:
    tokens = words.tokenize(text, 0, len(text))
    says_something = "slot" in tags_of(tokens[:-1])
    return not says_something and any(_is_passive(tokens, index, quoted=True) for index in range(len(tokens)))


def _is_passive(tokens: list[Token], index: int, quoted: bool) -> bool:
    """Match `still watching` and `you are monitoring`, but not `PRs that are waiting` or `the monitoring stack`."""
    if not tokens[index].any("passive", "vigil"):
        return False
    before, after = tokens[max(0, index - 4) : index], text_of(tokens[index + 1 : index + 3])
    if re.match(r"(?:is )?(?:ongoing|continu|active|under way|in progress)", after):
        return True
    if re.search(r"continu\w+ to$", text_of(before)):
        return True
    if not tokens[index].any("passive"):
        return False
    if has_word(before, _SPEAKERS):
        return True
    if quoted:
        return not before or before[-1].any("punct") or before[-1].text in ("still", "keep", "just")
    has_no_subject = (
        len(before) > 1 and before[-2].any("speech", "punct", "preposition") and not before[-2].any("plural")
    )
    return has_no_subject and before[-1].text == "still"


def _orders_waiting(sentence: Sentence) -> bool:
    """Whether the whole order is to wait, as in `Keep monitoring.` but not `Keep monitoring the log for errors`."""
    words = [token for token in sentence.tokens[:12] if not token.any("punct", "filler")]
    text = " ".join("watch" if token.any("passive", "vigil") else token.text for token in words)
    return re.fullmatch(_WAITING, text) is not None


def _orders_silence(sentence: Sentence) -> bool:
    if not sentence.is_order or any(token.raw.strip("`\"'") in _SILENCE_TOKENS for token in sentence.tokens):
        return False
    # With its relative clause, `never reply that…` bans one reply and not all.
    banning = (clause for clause in sentence.clauses if clause.is_ban or clause.link == "relative")
    bans = text_of(token for clause in banning for token in clause.tokens)
    return bool(re.search(_SILENCE, text_of(sentence.affirmed())) or re.fullmatch(_NO_REPLY, bans))


def _is_a_branch(passage: Passage, sentence: Sentence) -> bool:
    first, index = sentence.clauses[0], passage.sentences.index(sentence)
    whatever_happens = "habit" in first.tags or first.tokens[0].text in ("step", "whatever", "regardless")
    labelled = len(sentence.clauses) > 1 and first.verb is None and not whatever_happens
    scoped = passage.scope is Scope.CRITERIA and (passage.direct or "habit" not in sentence.tags)
    after_a_condition = index > 0 and passage.sentences[index - 1].conditional
    lists_cases = has_word(sentence.tokens[len(first.tokens) :][:1], (":",)) and first.verb and not whatever_happens
    return bool(lists_cases) or sentence.conditional or labelled or scoped or bool(passage.cells) or after_a_condition
