"""A review or a merge is not tied to the commit that was read."""

import re
from collections.abc import Iterator

from payloadlint.lint.gh import add_fields
from payloadlint.lint.problems import Problem
from payloadlint.lint.reading import Reading
from payloadlint.lint.review_orders import first_merge_order, review_orders
from payloadlint.source import Span

_PARTS = {
    "the PR number": (
        "number",
        r"(?i)[#!]\d|\b(?:pr|mr|pull request|merge request)[ :]+(?:number\W{1,4})?[\d<{$]|/(?:pull|merge_requests)/[\d<{$]",
    ),
    "the URL": ("url", r"(?i)https?://\S{1,300}/(?:pull|merge_requests|pull-requests)/|\burl\W{1,4}(?:http|<|\{)"),
    "the head branch": (
        "headRefName",
        r"(?i)headRefName\W{1,4}\w|\b(?:head|source)(?: branch| ref)?(?: is)?[ :=`*]{1,5}(?!sha|commit)[\w<{]|\bbranch[ :`*]{1,5}[\w.-]+/|\bfrom `?[\w.-]+/|[\w/-]`? (?:→|->|into) `?\w",
    ),
    "the base branch": (
        "baseRefName",
        r"(?i)baseRefName\W{1,4}\w|\b(?:base|target)(?: branch| ref)?(?: is)?[ :=`*]{1,5}[\w<{]|(?:\b(?:into|against|onto|targeting)|→|->) `?(?:main|master|develop|trunk|release|<)",
    ),
}


def check(reading: Reading) -> Iterator[Problem]:
    if reviews := list(review_orders(reading)):
        yield from _unpinned_review(reading, reviews)
    if (
        "--match-head-commit" not in reading.told
        and "--sha" not in reading.told
        and (merge := first_merge_order(reading))
    ):
        advice = "fetch headRefOid, and merge with `--match-head-commit` and that SHA"
        yield Problem("warning", merge, f"{reading.quote(merge)} merges whatever the head is by then", advice)


def _unpinned_review(reading: Reading, reviews: list[Span]) -> Iterator[Problem]:
    told = reading.told
    commands = "\n".join(
        [*(query.command for query in reading.queries if query.form != "progress"), *re.findall(r"--json[ =]\S+", told)]
    )
    everything = f"{told}\n{commands}"
    prose = re.sub(r"--json[ =]\S+|[^.\n]{0,200}--match-head-commit[^.\n]{0,200}", "", told) if "--" in told else told
    fetched = set(re.findall(r"\w+", commands))
    if "glab" in fetched or re.search(r"gh api \S{0,200}pulls", commands):
        fetched |= {"headRefOid", "url", "headRefName", "baseRefName"}
    written = re.search(
        r"(?i)(?:headRefOid|head[ _-](?:sha|commit)|\bsha|\bat commit)(?: is)?\W{1,6}(?:[0-9a-f]{7,40}\b|(?<=<)\w|(?<=\{\{ )\w)",
        told,
    )
    tied = "headRefOid" in fetched and re.search(
        r"(?i)headRefOid|\bsha\b|head commit|\boid\b|(?:that|exact) (?:commit|head)", prose
    )
    cross_checked = "refs/pull/" in everything and "ls-remote" in everything and "headRefOid" in everything
    lacking = {} if written or tied or cross_checked else {"the head SHA": "headRefOid"}
    for part, (field, pattern) in _PARTS.items():
        if not (
            field in fetched
            or (field == "number" and "url" in fetched)
            or re.search(pattern, everything if field == "number" else told)
        ):
            lacking[part] = field
    if not lacking:
        return
    unfetched = [field for field in lacking.values() if field not in fetched]
    advice = 'say "review exactly the commit in headRefOid"'
    if unfetched:
        advice = f"fetch `gh pr view <pr> --json number,url,headRefName,headRefOid,baseRefName`, and {advice}"
    fix = add_fields(reading.calls, unfetched) if unfetched else None
    for span in reviews:
        message = f"{reading.quote(span)} orders a review without {', '.join(lacking)}"
        yield Problem("error", span, message, advice, fix)
