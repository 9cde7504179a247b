"""Finds where a payload tells the agent to review or merge a PR or a branch, for `unpinned-head`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from payloadlint.lint.analysis import Analysis
from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.endorsement import is_endorsed, lead_up
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, is_next, text_of, wordset
from payloadlint.text.source import Span

_ABOUT_THE_PR = wordset("comment feedback thread title description list queue status statu label protection template")
_ABOUT_THE_PR |= wordset("count name policy setting backlog activity history check request")
_ITS_CONTENT = wordset("changes change code diff diffs commits everything each one all head work push revision")
_STAND_INS = _ITS_CONTENT | wordset("it them for what this that")
_BRANCH_NAME = r"(?:feat|feature|fix|bugfix|hotfix|chore|release|origin|refactor|perf)/"
_NUDGES = r"follow-?up|remind|nudge|\bping|\bpoke|chase|re-request|\brequest (?:a|another)|\bassign"
_TO_LEARN = r"\bto (?:understand|learn|familiari[sz]e)\b"  # which gives no verdict
# Each of these matches the words just before `review`.
_STILL_TO_COME = (
    r"\b(?:about|ready|waiting|needs?|left|yet|awaiting|wait|ask|asking) (?:\S+ )?(?:to|for) (?:a |your )?$"
)
_BEFORE_THE_VERB = r"(?:^|\b(?:to|you|could|please|pls|and|then|go|also) )$"
_DELEGATING = r"^(?:have|let|get) (?:\S+ ){1,3}(?<!\ba )(?<!\bthe )$"
_CARRYING_OUT = r"\b(?:do|run|perform|give|start|conduct|leave|write|post|submit|kick off|carry out|for)(?: \S+){0,4} $"
_A_PROPER_ONE = r"\b(?:code|full|thorough|careful|proper|security|(?:do|perform|conduct) an?) $"
_STARTING = r"\b(?:dispatch|spawn|launch|start|spin up|send|put|hand)\b"
_NEARBY = 200


def review_orders(analysis: Analysis) -> Iterator[Span]:
    previous = {later.row: earlier.tokens for earlier, later in pairwise(analysis.passages)}
    for passage, sentence in analysis.sentences_with("review", "reviewer"):
        if analysis.payload.host.is_foreign and _explains_a_term(sentence):
            continue
        leans_back = passage.line.marker or len(sentence.tokens) < 8
        earlier = previous.get(passage.row, [])[:_NEARBY] if leans_back else []
        nearby = any(map(_names_a_change, [*passage.tokens[:_NEARBY], *lead_up(passage, sentence), *earlier]))
        clause = next((clause for clause in sentence.clauses if _orders_review(sentence, clause, nearby)), None)
        if clause:
            yield clause.span


def _explains_a_term(sentence: Sentence) -> bool:
    """Whether a sentence is an entry in a list of usages or labels, which opens with its term in backticks."""
    return sentence.tokens[0].any("code") and has_word(sentence.tokens[1:2], ("—", ":", "when", "if", "means"))


def _names_a_change(token: Token) -> bool:
    if token.any("reviewable", "ref") or token.text in ("pr's", "mr's"):
        return token.text not in ("diff", "diffs")
    if token.any("url", "code") and re.search(r"/pull/|/merge_requests/|^gh pr (?:checkout|diff)", token.text):
        return True
    return token.any("name") and re.match(_BRANCH_NAME, token.text) is not None


def _is_about_the_pr(token: Token) -> bool:
    return token.text.removesuffix("s") in _ABOUT_THE_PR


def _object_is_a_change(tokens: list[Token], nearby: bool) -> bool:
    """Whether these words, which follow a verb, name a PR or a branch or stand for one that is named nearby."""
    for index, token in enumerate(tokens[:8]):
        if _names_a_change(token):  # but not `PR 7's comments`
            ends_there = is_next(tokens, index + 1, "preposition", "conjunction")
            return ends_there or not any(map(_is_about_the_pr, tokens[index + 1 : index + 3]))
        if _is_about_the_pr(token) or token.any("issue"):
            return False
        if index and token.any("preposition") and tokens[index - 1].text not in _ITS_CONTENT:
            break
    words = [token for token in tokens[:3] if not token.any("determiner")]
    return nearby and (not words or words[0].text in _STAND_INS) and not any(token.any("file") for token in tokens[:5])


def _orders_review(sentence: Sentence, clause: Clause, nearby: bool) -> bool:
    text = text_of(clause.tokens)
    if re.search(_NUDGES, text) or re.search(_TO_LEARN, text) or _only_reports(sentence, clause):
        return False
    for index, token in enumerate(clause.tokens):
        if token.any("review", "reviewer") and is_endorsed(sentence, token):
            before = "".join(f"{word.text} " for word in clause.tokens[:index])
            test = _is_a_review if token.any("review") else _starts_a_reviewer
            if not re.search(_STILL_TO_COME, before) and test(clause, index, before, nearby):
                return True
    return False


def _only_reports(sentence: Sentence, clause: Clause) -> bool:
    """Whether the order only takes stock, as in `Review all open PRs and list the stale ones`."""
    verb = next((other.verb for other in sentence.orders() if other.span.start > clause.span.start), None)
    many = clause.tokens[-1].any("plural") and clause.tokens[-1].any("reviewable")
    return many and verb is not None and verb.any("taking-stock")


def _starts_a_reviewer(clause: Clause, index: int, before: str, nearby: bool) -> bool:
    tokens = clause.tokens
    if tokens[index].text == "reviewed":
        required = re.search(r"(?:should|must|needs? to) be $", before)
        return nearby and bool(required and re.search(r"by you|\bnow\b", text_of(tokens)))
    if clause.verb is None or not re.search(_STARTING, before):
        return False
    return _object_is_a_change(tokens[index + 2 :], nearby=False) or any(map(_names_a_change, tokens[:index]))


def _is_a_review(clause: Clause, index: int, before: str, nearby: bool) -> bool:
    token, rest = clause.tokens[index], clause.tokens[index + 1 :]
    if token.text == "reviewing":
        is_verb = re.search(r"(?:start|begin|by|keep|finish|continue|try) $", before) is not None
    else:
        addressed = clause.is_order or not clause.tags.isdisjoint(("person", "criteria", "ci"))
        is_verb = token is clause.verb or bool(
            (addressed and re.search(_BEFORE_THE_VERB, before)) or re.search(_DELEGATING, before)
        )
    if is_verb and (is_next(rest, 0, "worker") or _is_a_survey(rest)):
        return False  # in `review agent` it is a noun
    if is_verb:
        return _object_is_a_change(rest, nearby)
    # The noun, with a verb that brings it about: `do a review of PR 7`, `leave a code review`.
    rest = rest[1:] if has_word(rest[:1], ("pass",)) else rest
    carried_out = re.search(_CARRYING_OUT, before) is not None
    if has_word(rest[:1], ("of", "on", "over", "for")) and _object_is_a_change(rest[1:], nearby=False):
        return carried_out or before.endswith("code ")
    stands_alone = not rest or rest[0].any("preposition", "conjunction")
    return bool(clause.verb and nearby and carried_out and stands_alone and re.search(_A_PROPER_ONE, before))


def _is_a_survey(rest: list[Token]) -> bool:
    """Whether the review is of state and not of code, as in `Review the PRs for conflicts`."""
    sought = next((rest[index + 1 : index + 4] for index, token in enumerate(rest) if token.text == "for"), [])
    return any(token.any("surveyed") for token in sought)


def first_merge_order(analysis: Analysis) -> Span | None:
    for _, sentence in analysis.sentences_containing("merge", "land"):
        for clause in sentence.clauses:
            is_told = clause.mood is not Mood.CONDITION and _orders_merge(sentence, clause)
            if is_told and clause.tokens[0] in sentence.affirmed():
                return clause.span
    lines = analysis.payload.lines
    for line in (lines[row] for rows in analysis.payload.fences for row in rows):
        if command := re.match(r"\s*+((?:gh pr|glab mr) merge\b.*)", line.text):
            return Span(line.start + command.start(1), line.start + len(line.text.rstrip()))
    return None


def _orders_merge(sentence: Sentence, clause: Clause) -> bool:
    text, verb = text_of(clause.tokens), clause.verb
    if re.search(r"(?:gh pr|glab mr) merge\b", text):
        return "negation" not in clause.tags and (verb is not None or clause.link in ("colon", "arrow"))
    if verb is None or not (verb.text.endswith(("merge", "land")) or (verb.text == "squash" and "merge" in text)):
        return False
    rest = [token for token in clause.tokens if token.start > verb.start and token.text != "merge"]
    about_prs = not sentence.tags.isdisjoint(("pr", "ref", "enum")) or has_word(sentence.tokens, ("approved",))
    return not has_word(rest[:2], ("main", "master", "origin/main")) and _object_is_a_change(rest, about_prs)
