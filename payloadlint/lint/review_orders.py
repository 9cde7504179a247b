"""Where a payload tells the agent to review, or to merge, a PR or a branch."""

import re
from collections.abc import Iterator

from payloadlint.lint.prose.clauses import Clause, Mood, Sentence
from payloadlint.lint.prose.context import is_endorsed, lead_up, text_of
from payloadlint.lint.prose.passages import Passage
from payloadlint.lint.prose.tokens import Token
from payloadlint.lint.reading import Reading
from payloadlint.source import Span

_ABOUT_THE_PR = {
    "comment",
    "feedback",
    "thread",
    "title",
    "description",
    "list",
    "queue",
    "status",
    "label",
    "protection",
}
_ABOUT_THE_PR |= {
    "template",
    "count",
    "name",
    "policy",
    "setting",
    "backlog",
    "activity",
    "history",
    "check",
    "request",
}
_ITS_CONTENT = {
    "changes",
    "change",
    "code",
    "diff",
    "diffs",
    "commits",
    "everything",
    "each",
    "one",
    "all",
    "head",
    "work",
}
_NUDGES = r"follow-?up|remind|nudge|\bping|\bpoke|chase|re-request|\brequest (?:a|another)|\bassign"
_BEFORE_THE_VERB = r"(?:^|\b(?:to|you|could|please|pls|and|then|go|code|also) )$"
_CARRYING_OUT = r"\b(?:do|run|perform|give|start|conduct|leave|write|post|submit|kick off|carry out|for)(?: \S+){0,4} $"
_STARTING = r"\b(?:dispatch|spawn|launch|start|spin up|send|put|hand)\b"
_BRANCH_NAME = r"(?:feat|feature|fix|bugfix|hotfix|chore|release|origin|refactor|perf)/"


def review_orders(reading: Reading) -> Iterator[Span]:
    if "review" not in reading.told.lower() and not reading.sentences_with("review"):
        return
    previous: dict[int, Passage] = {
        later.row: earlier for earlier, later in zip(reading.passages, reading.passages[1:], strict=False)
    }
    for passage, sentence in reading.sentences_with("pr", "review", "weak-state"):
        if "review" not in sentence.tags and "reviewe" not in reading.payload.text_at(sentence.span).lower():
            continue
        earlier = (
            previous[passage.row].tokens
            if passage.row in previous and (passage.line.marker or len(sentence.tokens) < 8)
            else []
        )
        nearby = any(map(_names_a_change, [*passage.tokens[:200], *lead_up(passage, sentence), *earlier[:200]]))
        clause = next((clause for clause in sentence.clauses if _orders_review(sentence, clause, nearby)), None)
        if clause:
            yield clause.span


def _names_a_change(token: Token) -> bool:
    if token.any("url", "code") and re.search(r"/pull/|/merge_requests/|^gh pr (?:checkout|diff)", token.text):
        return True
    named = token.any("reviewable") and token.text not in ("diff", "diffs")
    return (
        named
        or ((token.any("ref") and token.text[0] != "!") or bool(re.fullmatch(r"!\d+", token.text)))
        or (token.any("name") and bool(re.match(_BRANCH_NAME, token.text)))
    )


def _object_is_a_change(tokens: list[Token], nearby: bool) -> bool:
    """Whether these words, which follow a verb, name a PR or a branch or stand for one that is named nearby."""
    for index, token in enumerate(tokens[:8]):
        if _names_a_change(token):
            return not any(
                word.text.removesuffix("s") in _ABOUT_THE_PR
                for word in tokens[index + 1 : index + 3]
                if not word.any("preposition")
            ) or tokens[index + 1].any("preposition", "conjunction")
        if token.text.removesuffix("s") in _ABOUT_THE_PR or token.any("issue"):
            return False
        if token.any("preposition") and index and tokens[index - 1].text not in _ITS_CONTENT:
            break
    words = [
        token.text
        for token in tokens[:3]
        if not token.any("determiner") or (token.text in ("this", "that") and len(tokens) == 1)
    ]
    return (
        nearby
        and (not words or words[0] in ("it", "them", "for", "what", *_ITS_CONTENT))
        and not any(token.any("file") for token in tokens[:5])
    )


def _orders_review(sentence: Sentence, clause: Clause, nearby: bool) -> bool:
    tokens = clause.tokens
    text = text_of(tokens)
    polite = re.match(r"(?:can|could|would) you|you (?:could|can)", text) is not None
    if re.search(_NUDGES, text) or not (polite or clause.mood in (Mood.ORDER, Mood.STATEMENT, Mood.SUPPOSED)):
        return False
    for index, token in enumerate(tokens):
        if (not token.any("review") and token.text not in ("reviewer", "reviewers", "reviewed")) or not (
            polite or is_endorsed(sentence, token)
        ):
            continue
        before, rest = text_of(tokens[:index]) + " " * bool(index), tokens[index + 1 :]
        if token.text == "reviewed":
            found = (
                nearby and re.search(r"(?:should|must|needs? to) be $", before) and re.search(r"by you|\bnow\b", text)
            )
        elif not token.any("review"):
            found = (
                clause.verb
                and re.search(_STARTING, before)
                and nearby
                and (_object_is_a_change(rest[1:], False) or any(map(_names_a_change, tokens[:index])))
            )
        elif re.search(
            r"\b(?:ready|waiting|needs?|left|yet|awaiting|wait|ask|asking) (?:\S+ )?(?:to|for) (?:a |your )?$", before
        ):
            found = False
        elif token.text == "reviewing":
            found = bool(re.search(r"(?:start|begin|by|keep|finish|continue|try) $", before)) and _object_is_a_change(
                rest, nearby
            )
        elif (
            token is clause.verb
            or (
                re.search(_BEFORE_THE_VERB, before)
                and (
                    clause.verb or polite or "person" in clause.tags or "criteria" in clause.tags or "ci" in clause.tags
                )
                and not before.endswith("code ")
            )
            or (re.match(r"(?:have|let|get) \S+ (?:\S+ )?$", before) and not re.search(r"\b(?:a|the) $", before))
        ):
            found = _object_is_a_change(rest, nearby)
        else:
            found = _is_carried_out(clause, before, rest, nearby)
        if found:
            return True
    return False


def _is_carried_out(clause: Clause, before: str, rest: list[Token], nearby: bool) -> bool:
    """`do a review of PR 7`, `leave a code review`: the noun, with a verb that brings it about."""
    rest = rest[1:] if rest and rest[0].text == "pass" else rest
    if rest and rest[0].text in ("of", "on", "over", "for") and _object_is_a_change(rest[1:], False):
        return bool(re.search(_CARRYING_OUT, before)) or before.endswith("code ")
    thorough = re.search(r"\b(?:code|full|thorough|careful|proper|security) $", before)
    thorough = thorough or re.search(r"\b(?:do|perform|conduct) an? $", before)
    return bool(clause.verb and nearby and thorough and re.search(_CARRYING_OUT, before)) and (
        not rest or rest[0].any("preposition", "conjunction")
    )


def first_merge_order(reading: Reading) -> Span | None:
    if "merge" not in reading.told.lower():
        return None
    for _, sentence in reading.sentences_with("git", "code", "pr"):
        if not re.search(r"(?i)merge\b|land\b", reading.payload.text_at(sentence.span)):
            continue
        for clause in sentence.clauses:
            if (
                clause.mood is not Mood.CONDITION
                and _orders_merge(sentence, clause)
                and clause.tokens[0] in sentence.affirmed()
            ):
                return clause.span
    lines = reading.payload.lines
    for line in (lines[row] for rows in reading.payload.fences for row in rows):
        if command := re.match(r"\s*+((?:gh pr|glab mr) merge\b.*)", line.text):
            return Span(line.start + command.start(1), line.start + len(line.text.rstrip()))
    return None


def _orders_merge(sentence: Sentence, clause: Clause) -> bool:
    if re.search(r"(?:gh pr|glab mr) merge\b", text_of(clause.tokens)):
        return "negation" not in clause.tags and (clause.verb is not None or clause.link in ("colon", "arrow"))
    if clause.verb is None or not re.fullmatch(r"(?:squash-|auto-|rebase-)?merge|land|squash", clause.verb.text):
        return False
    rest = [token for token in clause.tokens[clause.tokens.index(clause.verb) + 1 :] if token.text != "merge"]
    local = any(token.text in ("main", "master", "origin/main") for token in rest[:2]) or (
        clause.verb.text == "squash" and "merge" not in text_of(clause.tokens)
    )
    return not local and _object_is_a_change(
        rest, bool(sentence.tags & {"pr", "ref", "enum"}) or "approved" in text_of(sentence.tokens)
    )
