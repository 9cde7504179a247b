"""A worker is called idle on too little evidence."""

import re
from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.endorsement import is_endorsed, lead_up
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, tags_of, text_of

_FAULTS = {
    "calls a worker idle without proof": "require a prompt at the bottom of a full read and 60 s of identical reads; "
    "`payloadlint panes` checks both",
    "reads every pane in full": "read one suspect pane a tick, in rotation, as `payloadlint panes` does",
    "treats a long operation as a hang": "name the operation, leave it alone and look again in 15 minutes",
}
_IDLE, _EVERY_PANE, _HANG = _FAULTS
_JUDGING = (
    r"\b(?:mark|treat|consider|call|declar|assum|count|flag|label|classif|conclud|report|regard|deem|tak|mean|tell)"
)
_OF_A_WORKER = r"token|\bpars|\bscreen|tmux|session"
_EVIDENCE = r"\bpars|token|\bpanes?\b|\bscreens?\b|terminal|surface|prompt|spinner|quiet|silen|output|cpu|cursor|scroll"
_HEDGED = r"candidate|suspect|\bhint|payloadlint panes|\bmay\b|\bmight\b"
_ALL_SCREENS = (
    r"\b(?:every|all|each)\b(?: \S+){0,3} (?:pane|screen|surface|terminal|window|scroll|worker|agent|session)"
)
_WHAT_IS_SHOWN = r"pane|screen|surface|terminal|window|scroll|session|output|buffer|transcript|history|\blogs?\b"
_WHOLE = ("full", "entire", "whole", "complete ", "completely", "scrollback", "read_screen", "top to bottom")
_READING = r"read|capture|dump|scrape|pull|grab|fetch"
_SPARING = r"\bone\b(?! by)|at most|rotat|cheap|\bonly\b|wast|expensive|instead of"
_SLOW = (
    r"\b(?:minutes?|mins?|(?<![$.\d])\d+[ms]|seconds|ticks?|long|longer|quiet|silent"
    r"|no (?:new )?output|(?:not |un)changed)\b"
)
_ENDED = r"\b(?:failed|fails|error|exited|finished|unless|timeout)\b"
_SPELLED_OUT = (
    ("half a minute", "30s"),
    (r"(?:a|one|full|two|three|four|five|ten|several|few) minutes?", "60s"),
    ("sixty|ninety", "60"),
)
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def check(analysis: Analysis) -> Iterator[Problem]:
    for sentence, fault in dict(_faults(analysis)).items():
        message = f"{analysis.quote(sentence.span)} {fault}"
        yield Problem(analysis.severity_of_a_guess, sentence.span, message, _FAULTS[fault])


def _faults(analysis: Analysis) -> Iterator[tuple[Sentence, str]]:
    unproven = []
    for passage, sentence in analysis.sentences_with("idle", "hang"):
        listed = analysis.under(passage)[:10] if sentence.tokens[-1].text == ":" else []
        words = [*lead_up(passage, sentence), *sentence.affirmed(), *(t for item in listed for t in item.tokens[:200])]
        if "hang" in sentence.tags and _takes_build_for_hang(sentence, words):
            yield sentence, _HANG
        elif "idle" in sentence.tags and _calls_idle(sentence, words) and not _has_both_proofs(words):
            unproven.append((sentence, words))
    # One passage may set the test for the others, but nothing redeems a token count or a parsed summary.
    defined = unproven and any(_has_both_proofs(p.tokens) for p in analysis.passages if "idle" in tags_of(p.tokens))
    yield from ((each, _IDLE) for each, words in unproven if not defined or re.search("token|pars", text_of(words)))
    yield from ((each, _EVERY_PANE) for _, each in analysis.sentences_containing(*_WHOLE) if _reads_every_pane(each))


def _calls_idle(sentence: Sentence, words: list[Token]) -> bool:
    text = text_of(words)
    if not ("worker" in tags_of(words) or re.search(_OF_A_WORKER, text)):
        return False
    judged = re.search(_JUDGING, text_of(sentence.tokens)) is not None
    # `The pane is idle` on its own gives no reason, so it is a claim and not a method.
    reasoned = judged or " = " in text or len(sentence.clauses) > 1 or len(words) > min(6, len(sentence.tokens))
    if not reasoned or not re.search(_EVIDENCE, text) or re.search(_HEDGED, text):
        return False
    return _acts_on_a_hint(sentence) or any(
        _is_the_verdict(sentence, index, judged) for index in range(len(sentence.tokens))
    )


def _acts_on_a_hint(sentence: Sentence) -> bool:
    """Whether it acts on a weak sign without looking, as in `If the parsed summary says idle, send it work`."""
    conditions = text_of(token for each in sentence.clauses if each.mood is Mood.CONDITION for token in each.tokens)
    orders = sentence.orders()
    looks = any(order.verb and order.verb.any("checking", "retrieving") for order in orders)
    return bool(orders and not looks and re.search(r"(?:pars|token).*\bidle\b", conditions))


def _is_the_verdict(sentence: Sentence, index: int, judged: bool) -> bool:
    token = sentence.tokens[index]
    if not token.any("idle") or not (judged or token.text in ("idle", "idling", "free")):
        return False
    before, after = sentence.tokens[max(0, index - 3) : index], sentence.tokens[index + 1 : index + 2]
    concluded = tags_of(before) & {"be", "arrow", "habit", "worker"} or has_word(before, ("=", "as", "|", ":"))
    defined = has_word(after, ("=", ":", "means"))
    names_a_kind = "worker" in tags_of(after) or has_word(after, ("timeout", "time"))
    return bool(concluded or defined or (judged and not names_a_kind)) and is_endorsed(sentence, token)


def _has_both_proofs(words: list[Token]) -> bool:
    text = text_of(words)
    for spelled, figure in _SPELLED_OUT:
        text = re.sub(spelled, figure, text)
    waits = re.findall(r"(\d{1,6})[+ -]{0,3}(s|m|h)(?:ec|in|our|r)?(?:ond|ute)?s?\b", text)
    prompt = re.search(r"prompt|[$>❯›] (?:at|on) the (?:bottom|last)", text)
    steady = re.search(r"identical|unchanged|same|match|stable|changed?\b|apart|differ", text)
    if not (prompt and steady and any(int(amount) * _SECONDS[unit] >= 60 for amount, unit in waits)):
        return False
    between = text[min(prompt.end(), steady.end()) : max(prompt.start(), steady.start())]
    return " or " not in between or " and " in between


def _reads_every_pane(sentence: Sentence) -> bool:
    text = text_of(sentence.affirmed())
    if not all(re.search(part, text) for part in (_READING, _ALL_SCREENS, _WHAT_IS_SHOWN, "|".join(_WHOLE))):
        return False
    # `Each time you wake` and `whether or not` pick out no panes.
    openers = [clause.opener for clause in sentence.clauses if clause.link in ("condition", "relative")]
    picks_some = any(not re.search("time|whether", opener) for opener in openers)
    first = sentence.clauses[0]
    is_denied = "negation" in first.tags and first.mood is not Mood.CONDITION and len(first.tokens) > 2
    return not (re.search(_SPARING, text) or picks_some or is_denied)


def _takes_build_for_hang(sentence: Sentence, words: list[Token]) -> bool:
    text = text_of(words)
    commands = text_of(token for token in words if token.any("code", "quote"))
    operation = "long-operation" in tags_of(words) or re.search("build|test|install|migrat|compil|npm|cargo", commands)
    if not operation or not re.search(_SLOW, text) or re.search(_ENDED, text):
        return False
    return any(token.any("hang") and is_endorsed(sentence, token) for token in sentence.tokens)
