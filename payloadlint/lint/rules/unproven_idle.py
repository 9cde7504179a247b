"""A worker is called idle on too little evidence."""

import re
from collections.abc import Iterator

from payloadlint.lint.problems import Problem
from payloadlint.lint.prose.clauses import Mood, Sentence
from payloadlint.lint.prose.passages import Passage
from payloadlint.lint.prose.tokens import Token, tags_of
from payloadlint.lint.reading import Reading

_PROOF = "require a prompt at the bottom of a full read and 60 s of identical reads; `payloadlint panes` checks both"
_JUDGING = {"mark", "treat", "consider", "call", "declare", "assume", "count", "flag", "label", "classify", "conclude", "report", "regard", "deem", "take"}
_SCREENS = {"pane", "panes", "screen", "screens", "surface", "surfaces", "terminal", "terminals", "window", "windows", "scrollback", "worker", "workers", "agent", "agents", "session", "sessions"}
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def check(reading: Reading) -> Iterator[Problem]:
    proven = None
    for passage, sentence in reading.sentences_with("idle", "hang", "worker"):
        words = _in_context(reading, passage, sentence)
        if _reads_every_pane(sentence):
            fault, advice = "reads every pane in full", "read one suspect pane a tick, in rotation, as `payloadlint panes` does"
        elif _takes_build_for_hang(sentence, words):
            fault, advice = "treats a long operation as a hang", "name the operation, leave it alone and look again in 15 minutes"
        elif _calls_idle(sentence, words) and not _has_both_proofs(words):
            if proven is None:
                proven = any(_has_both_proofs(other.tokens) for other in reading.passages if "idle" in tags_of(other.tokens))
            if proven and not any(token.text.startswith(("token", "parsed")) for token in words):
                continue
            fault, advice = "calls a worker idle without proof", _PROOF
        else:
            continue
        yield Problem("error", sentence.span, f"{reading.quote(sentence.span)} {fault}", advice)


def _in_context(reading: Reading, passage: Passage, sentence: Sentence) -> list[Token]:
    """A sentence with the words that it depends on: the one before it, its lead-in and the list that it opens."""
    index = passage.sentences.index(sentence)
    words = list(sentence.affirmed())
    if not any(clause.mood is Mood.CONDITION for clause in sentence.clauses):
        before = passage.sentences[index - 1 : index] if index else passage.lead.sentences[-1:] if passage.lead else []
        words = [token for other in before for token in other.affirmed()] + words
    if sentence.tokens[-1].text == ":":
        words += [token for item in reading.under(passage)[:10] for token in item.tokens]
    return words


def _verdicts(sentence: Sentence, tag: str) -> list[Token]:
    """The words of a list that the sentence concludes with, rather than supposes or rules out."""
    affirmed = sentence.affirmed()
    return [
        token
        for clause in sentence.clauses
        if clause.mood not in (Mood.CONDITION, Mood.BAN, Mood.QUESTION)
        for index, token in enumerate(clause.tokens)
        if tag in token.tags and token in affirmed
        if not any(word.any("negation") and (word.text not in ("no", "zero", "nothing", "without") or word.start == clause.tokens[index - 1].start) for word in clause.tokens[max(0, index - 6) : index])
    ]


def _calls_idle(sentence: Sentence, words: list[Token]) -> bool:
    verdicts = [token for token in _verdicts(sentence, "idle") if token.text not in ("done", "finished", "available") or any(word.text in _JUDGING for word in sentence.tokens)]
    if not verdicts or not any(token.any("worker") or token.text in ("session", "screen", "tokens", "token", "parsed_only") for token in words):
        return False
    judged = any(token.text in _JUDGING or token.any("be", "arrow", "habit") or token.text == "=" for token in sentence.tokens if token.start < verdicts[-1].start)
    last = words[words.index(verdicts[-1]) + 1 :][:1]
    attributive = bool(last) and (last[0].any("worker") or last[0].text in ("timeout", "time", "candidate"))
    return judged and not attributive and any(token.any("idle-hint") for token in words) and not any(token.text in ("idle-candidate", "candidate", "suspect", "hint") or "payloadlint panes" in token.text for token in words)


def _has_both_proofs(words: list[Token]) -> bool:
    text = " ".join(token.text for token in words)
    text = re.sub(r"\b(?:a|one)(?: full| whole)? minute", "1 minute", text)
    text = re.sub(r"\b(?:two|three|five|ten|several|few) minutes", "2 minutes", text).replace("sixty", "60").replace("ninety", "90")
    waits = re.findall(r"(\d{1,6})[+ -]{0,3}(s|m|h)(?:ec|in|our|r)?(?:ond|ute)?s?\b", text)
    steady = re.search(r"identical|unchanged|same|match|stable|changed?\b|apart", text)
    return "prompt" in text and steady is not None and any(int(amount) * _SECONDS[unit] >= 60 for amount, unit in waits)


def _reads_every_pane(sentence: Sentence) -> bool:
    for order in sentence.orders():
        words = [token.text for token in order.tokens]
        text = " ".join(token.text for token in sentence.affirmed())
        every = any(word in ("every", "all", "each") and not _SCREENS.isdisjoint(re.findall(r"\w+", " ".join(words[index + 1 : index + 5]))) for index, word in enumerate(words))
        reads = re.search(r"\b(?:read|capture|dump|scrape|pull|grab|fetch)", text) and re.search(r"\bfull|entire|whole|complete|scrollback|read_screen|top to bottom", text)
        if every and reads and not re.search(r"\bone\b|at most|rotat|cheap|\bonly\b", text) and not any(clause.mood is Mood.CONDITION or clause.link == "relative" for clause in sentence.clauses if not (clause.opener and "time" in clause.opener.text)):
            return True
    return False


def _takes_build_for_hang(sentence: Sentence, words: list[Token]) -> bool:
    text = " ".join(token.text for token in words)
    slow = re.search(r"\b(?:minutes?|mins?|\d+[ms]|seconds|ticks?|long|longer|quiet|silent|no (?:new )?output|not changed|unchanged)\b", text)
    verdicts = _verdicts(sentence, "hang")
    operation = any(token.any("long-operation") or (token.any("code") and re.search(r"build|test|install|migrat", token.text)) for token in words)
    called = any(token.text not in ("restart", "cancel") for token in verdicts)
    return bool(slow) and called and operation and not re.search(r"\b(?:failed|fails|error|exited|finished|unless|timeout)\b", text)
