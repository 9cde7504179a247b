"""A review or a merge is not tied to the commit that was read."""

import re
from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem, Severity
from payloadlint.lint.rules._gh import JSON_LIST, add_fields
from payloadlint.lint.rules._review_orders import first_merge_order, review_orders
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.tokens import text_of
from payloadlint.text.source import Span

_NAMES = {
    "headRefOid": "the head SHA",
    "number": "the PR number",
    "url": "the URL",
    "headRefName": "the head branch",
    "baseRefName": "the base branch",
}
# How each field looks when the author has written it out.
_WRITTEN = {
    "headRefOid": r"(?:headRefOid|head[ _-](?:sha|commit)|\bsha|\bat commit)(?: is)?\W{1,6}"
    r"(?:[0-9a-f]{7,40}\b|(?<=<)\w|(?<=\{\{ )\w)",
    "number": r"[#!]\d|\b(?:pr|mr|pull request|merge request)[ :]+(?:number\W{1,4})?[\d<{$]"
    r"|/(?:pull|merge_requests)/[\d<{$]",
    "url": r"https?://\S{1,300}/(?:pull|merge_requests|pull-requests)/|\burl\W{1,4}(?:http|<|\{)",
    "headRefName": r"headRefName\W{1,4}\w|\b(?:head|source)(?: branch| ref)?(?: is)?[ :=`*]{1,5}(?!sha|commit)[\w<{]"
    r"|\bbranch[ :`*]{1,5}[\w.-]+/|\bfrom `?[\w.-]+/|[\w/-]`? (?:→|->|into) `?\w",
    "baseRefName": r"baseRefName\W{1,4}\w|\b(?:base|target)(?: branch| ref)?(?: is)?[ :=`*]{1,5}[\w<{]"
    r"|(?:\b(?:into|against|onto|targeting)|→|->) `?(?:main|master|develop|trunk|release|<)",
}
_ONE_CHANGE = r"(?i)[#!]\d|\b(?:pr|mr|request) \d|/pull/\d|\bbranch `?[\w.-]+/\w"
_TIES_IT = r"(?i)headRefOid|\bsha\b|head commit|\boid\b|(?:that|exact) (?:commit|head)"
_HEAD_SHA = r"headrefoid|\bhead[ _-]?(?:sha|commit)|\bsha\b"
_COMPARED = r"\b(?:still|same|moved|changed|differs?|matches|advanced)\b"
_FETCHES_A_SHA = r"headRefOid|head[._]sha|\bglab\b|gh api \S{0,200}pulls|\bgit\b.{0,80}(?:rev-parse|ls-remote)"
_PINNING_FLAG = r"(?:--match-head-commit|--sha)\b[ =\"']*+([0-9a-f]{7,40}\b)?"


def check(analysis: Analysis) -> Iterator[Problem]:
    yield from _reviews(analysis)
    yield from _merges(analysis)


def _reviews(analysis: Analysis) -> Iterator[Problem]:
    reviews = list(review_orders(analysis))
    if not reviews or _checks_the_head_again(analysis):
        return
    lacking, unfetched = _lacking(analysis)
    if not lacking:
        return
    advice, fix = 'say "review exactly the commit in headRefOid"', None
    if unfetched:
        advice = f"fetch `gh pr view <pr> --json {','.join(_NAMES)}`, and {advice}"
        fix = add_fields(analysis.calls, unfetched)
    severities: dict[Span, Severity] = {
        span: "error" if re.search(_ONE_CHANGE, analysis.payload.text_at(span)) else analysis.severity_of_a_guess
        for span in reviews
    }
    if analysis.payload.host.is_foreign:
        # One sentence pins them all, so the surest stands for the rest.
        reviews = [next((span for span in reviews if severities[span] == "error"), reviews[0])]
    for span in reviews:
        message = f"{analysis.quote(span)} orders a review without {', '.join(_NAMES[field] for field in lacking)}"
        yield Problem(severities[span], span, message, advice, fix)


def _merges(analysis: Analysis) -> Iterator[Problem]:
    merge = first_merge_order(analysis)
    if merge is None:
        return
    line = analysis.payload.lines[analysis.payload.source.row(merge.start)]
    if analysis.payload.host.is_foreign and "approv" not in line.text.lower():
        return  # most such loops merge their own work, whose head nobody else moves
    flag = re.search(_PINNING_FLAG, analysis.without_queries)
    if flag is None:
        advice = "fetch headRefOid, and merge with `--match-head-commit` and that SHA"
        yield Problem("warning", merge, f"{analysis.quote(merge)} merges whatever the head is by then", advice)
    elif not (flag[1] or _fetches_a_sha(analysis)):
        message = f"{analysis.quote(merge)} is pinned to a SHA that no query fetches"
        advice = "fetch headRefOid in the query that finds the PR, so that the merge is of the commit that was read"
        yield Problem("warning", merge, message, advice, add_fields(analysis.calls, ["headRefOid"]))


def _fetches_a_sha(analysis: Analysis) -> bool:
    """Whether a query, or a command that the agent is told to run, prints a SHA."""
    told = re.findall(r"\b(?:git|gh api) [^`\n]{1,200}", analysis.without_queries)
    return re.search(_FETCHES_A_SHA, "\n".join([analysis.fetching, *told])) is not None


def _checks_the_head_again(analysis: Analysis) -> bool:
    """Whether the agent pins the review itself, as in `Post only if the head is still the SHA that you read`."""
    return any(
        re.search(_HEAD_SHA, text_of(sentence.tokens)) and re.search(_COMPARED, text_of(clause.tokens))
        for _, sentence in analysis.sentences_containing("head", "sha")
        for clause in sentence.clauses
        if clause.mood in (Mood.CONDITION, Mood.SUPPOSED)
    )


def _lacking(analysis: Analysis) -> tuple[list[str], list[str]]:
    """The fields that a review is not given, and those of them that no query even fetches."""
    told, commands = analysis.without_queries, analysis.fetching
    fetched = set(re.findall(r"\w+", commands))
    if "glab" in fetched or re.search(r"gh api \S{0,200}pulls", commands):  # these print every field
        fetched |= _NAMES.keys()
    given = fetched - {"headRefOid"} | ({"number"} if "url" in fetched else set())
    given |= {name for name, form in _WRITTEN.items() if name not in given and re.search(form, told, re.I)}
    if re.search(_WRITTEN["number"], commands, re.I):
        given.add("number")
    cross_checked = all(part in told or part in commands for part in ("refs/pull/", "ls-remote", "headRefOid"))
    if cross_checked or ("headRefOid" in fetched and _ties_review_to_sha(told)):
        given.add("headRefOid")
    lacking = [field for field in _NAMES if field not in given]
    return lacking, [field for field in lacking if field not in fetched]


def _ties_review_to_sha(told: str) -> bool:
    """Whether the prose ties the review, and not just a merge, to the SHA. Fetching it alone pins nothing."""
    sentences = (match[0] for match in re.finditer(r"[^.\n]+", re.sub(JSON_LIST, "", told)))
    return any(re.search(_TIES_IT, each) and "--match-head-commit" not in each for each in sentences)
