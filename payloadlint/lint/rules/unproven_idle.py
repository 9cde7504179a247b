"""A worker is called idle on too little evidence."""

import re
from collections.abc import Iterator

from payloadlint.lint.problems import Problem
from payloadlint.lint.prose.clauses import Mood, Sentence
from payloadlint.lint.prose.context import is_endorsed, lead_up, text_of
from payloadlint.lint.prose.tokens import Token, tags_of
from payloadlint.lint.reading import Reading

_PROOF = "require a prompt at the bottom of a full read and 60 s of identical reads; `payloadlint panes` checks both"
_JUDGING = (
    r"\b(?:mark|treat|consider|call|declar|assum|count|flag|label|classif|conclud|report|regard|deem|tak|mean|tell)"
)
_SCREEN = r"(?:pane|screen|surface|terminal|window|scrollback|worker|agent|session)"
_EVIDENCE = (
    r"\bpars|token|\bpanes?\b|\bscreens?\b|terminal|surface|prompt|spinner|quiet|silen|output|\bcpu\b|cursor|scroll"
)
_WHOLE = re.compile(r"\bfull|entire|whole|complete|scrollback|read_screen|top to bottom")
_SPELLED = {
    "half a minute": "30s",
    "a minute": "60s",
    "one minute": "60s",
    "full minute": "60s",
    "sixty": "60",
    "ninety": "90",
}
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def check(reading: Reading) -> Iterator[Problem]:
    proven_elsewhere = None
    for passage, sentence in reading.sentences_with("idle", "hang", "habit", "determiner"):
        if sentence.tags.isdisjoint(("idle", "hang")) and not _WHOLE.search(
            reading.payload.text_at(sentence.span).lower()
        ):
            continue
        words = sentence.affirmed()
        if sentence.tags & {"idle", "hang"}:
            listed = reading.under(passage)[:10] if sentence.tokens[-1].text == ":" else []
            words = [*lead_up(passage, sentence), *words, *(token for item in listed for token in item.tokens)]
        if _reads_every_pane(sentence, words):
            fault, advice = (
                "reads every pane in full",
                "read one suspect pane a tick, in rotation, as `payloadlint panes` does",
            )
        elif "hang" in sentence.tags and _takes_build_for_hang(sentence, words):
            fault, advice = (
                "treats a long operation as a hang",
                "name the operation, leave it alone and look again in 15 minutes",
            )
        elif "idle" in sentence.tags and _calls_idle(sentence, words) and not _has_both_proofs(words):
            if proven_elsewhere is None:
                proven_elsewhere = any(
                    _has_both_proofs(other.tokens) for other in reading.passages if "idle" in tags_of(other.tokens)
                )
            if proven_elsewhere and not re.search("token|pars", text_of(words)):
                continue
            fault, advice = "calls a worker idle without proof", _PROOF
        else:
            continue
        yield Problem("error", sentence.span, f"{reading.quote(sentence.span)} {fault}", advice)


def _calls_idle(sentence: Sentence, words: list[Token]) -> bool:
    text = text_of(words)
    judged = re.search(_JUDGING, text_of(sentence.tokens)) is not None
    about_workers = "worker" in tags_of(words) or re.search(r"token|\bpars|\bscreen|tmux|session", text)
    # `The pane is idle` on its own gives no reason, so it is a claim and not a method.
    reasoned = judged or len(words) > len(sentence.tokens) or len(sentence.clauses) > 1 or len(words) > 6
    if not (about_workers and reasoned and re.search(_EVIDENCE, text)) or re.search(
        r"candidate|suspect|\bhint|payloadlint panes|\bmay\b|\bmight\b", text
    ):
        return False
    for index, token in enumerate(sentence.tokens):
        if (
            not token.any("idle")
            or (token.text not in ("idle", "idling", "free") and not judged)
            or not is_endorsed(sentence, token)
        ):
            continue
        before, after = sentence.tokens[max(0, index - 3) : index], sentence.tokens[index + 1 : index + 2]
        concluded = any(
            word.any("be", "arrow", "habit", "worker") or word.text in ("=", "as", "|", ":") for word in before
        )
        defined = any(word.text in ("=", ":", "means") for word in after)
        names_a_kind = any(word.any("worker") or word.text in ("timeout", "time") for word in after)
        if concluded or defined or (judged and not names_a_kind):
            return True
    return False


def _has_both_proofs(words: list[Token]) -> bool:
    text = text_of(words)
    for spelled, figure in _SPELLED.items():
        text = text.replace(spelled, figure)
    text = re.sub(r"\b(?:two|three|four|five|ten|several|few) minutes", "2m", text)
    waits = re.finditer(r"(\d{1,6})[+ -]{0,3}(s|m|h)(?:ec|in|our|r)?(?:ond|ute)?s?\b", text)
    wait = next((match for match in waits if int(match[1]) * _SECONDS[match[2]] >= 60), None)
    prompt = re.search(r"prompt|[$>❯›] (?:at|on) the (?:bottom|last)", text)
    steady = re.search(r"identical|unchanged|same|match|stable|changed?\b|apart|differ", text)
    if not (wait and prompt and steady):
        return False
    between = text[min(prompt.end(), steady.end()) : max(prompt.start(), steady.start())]
    return " or " not in between or " and " in between


def _reads_every_pane(sentence: Sentence, words: list[Token]) -> bool:
    text = text_of(words)
    if not re.search(rf"\b(?:every|all|each)\b(?: \S+){{0,3}} {_SCREEN}", text):
        return False
    reads = re.search(r"read|capture|dump|scrape|pull|grab|fetch", text)
    whole = _WHOLE.search(text)
    limited = re.search(r"\bone\b(?! by)|at most|rotat|cheap|\bonly\b|wast|expensive|instead of", text)
    picked = any(
        clause.link in ("condition", "relative") and "time" not in text_of([clause.opener] if clause.opener else [])
        for clause in sentence.clauses
    )
    ordered = (
        any(clause.mood is Mood.ORDER or "modal" in clause.tags for clause in sentence.clauses)
        or sentence.clauses[-1].mood is Mood.STATEMENT
    )
    return bool(reads and whole and ordered) and not (limited or picked) and "negation" not in tags_of(words)


def _takes_build_for_hang(sentence: Sentence, words: list[Token]) -> bool:
    text = text_of(words)
    slow = re.search(
        r"\b(?:minutes?|mins?|\d+[ms]|seconds|ticks?|long|longer|quiet|silent|no (?:new )?output|not changed|unchanged)\b",
        text,
    )
    operation = any(
        token.any("long-operation")
        or (token.any("code", "quote") and re.search("build|test|install|migrat|compil", token.text))
        for token in words
    )
    called = any(
        token.any("hang") and token.text not in ("restart", "cancel") and is_endorsed(sentence, token)
        for token in sentence.tokens
    )
    return (
        bool(slow)
        and operation
        and called
        and not re.search(r"\b(?:failed|fails|error|exited|finished|unless|timeout)\b", text)
    )
