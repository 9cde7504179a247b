"""A review or a merge is not tied to the commit that was read."""

import re
from collections.abc import Iterator

from payloadlint.lint.gh import add_fields
from payloadlint.lint.problems import Problem
from payloadlint.lint.prose.clauses import Clause, Mood, Sentence
from payloadlint.lint.prose.tokens import Token
from payloadlint.lint.reading import Reading

_NOT_THE_CODE = {"comment", "comments", "feedback", "thread", "threads", "title", "titles", "description", "descriptions", "list", "queue", "status", "labels", "protection", "template", "count", "names", "name", "policy", "settings", "backlog", "activity", "history", "checks"}
_NUDGES = {"follow-up", "followup", "reminder", "nudge", "ping", "remind", "chase"}
_PARTS = {
    "the PR number": ("number", r"(?i)[#!]\d|\b(?:pr|mr|pull request|merge request)[ :]+(?:number\W{1,4})?[\d<{$]|/(?:pull|merge_requests)/[\d<{$]"),
    "the URL": ("url", r"(?i)https?://\S{1,300}/(?:pull|merge_requests|pull-requests)/|\burl\W{1,4}(?:http|<|\{)"),
    "the head branch": ("headRefName", r"(?i)headRefName\W{1,4}\w|\b(?:head|source)(?: branch| ref)?(?: is)?[ :=`*]{1,5}(?!sha|commit)[\w<{]|\bbranch[ :`*]{1,5}[\w.-]+/|\bfrom `?[\w.-]+/|[\w/-]`? (?:→|->|into) `?\w"),
    "the base branch": ("baseRefName", r"(?i)baseRefName\W{1,4}\w|\b(?:base|target)(?: branch| ref)?(?: is)?[ :=`*]{1,5}[\w<{]|(?:\b(?:into|against|onto|targeting)|→|->) `?(?:main|master|develop|trunk|release|<)"),
}


def check(reading: Reading) -> Iterator[Problem]:
    reviews = [clause for _, sentence in reading.sentences_with("review", "reviewable", "pr") if (clause := _review_order(sentence))]
    if reviews:
        yield from _unpinned_review(reading, reviews)
    merges = [clause for _, sentence in reading.sentences_with("git", "code") if (clause := _merge_order(sentence))]
    if merges and not re.search(r"--match-head-commit|--sha\b", reading.told):
        yield Problem(
            "warning",
            merges[0].span,
            f"{reading.quote(merges[0].span)} merges whatever the head is by then",
            "fetch headRefOid, and merge with `--match-head-commit` and that SHA",
        )


def _unpinned_review(reading: Reading, reviews: list[Clause]) -> Iterator[Problem]:
    told = reading.told
    commands = "\n".join([*(query.command for query in reading.queries if query.form != "progress"), *re.findall(r"--json[ =]\S+", told)])
    everything = f"{told}\n{commands}"
    prose = re.sub(r"--json[ =]\S+|[^.\n]{0,200}--match-head-commit[^.\n]{0,200}", "", told) if "--" in told else told
    fetched = set(re.findall(r"\w+", commands))
    if "glab" in fetched or re.search(r"gh api \S{0,200}pulls", commands):
        fetched |= {"headRefOid", "url", "headRefName", "baseRefName"}
    written = re.search(r"(?i)(?:headRefOid|head[ _-](?:sha|commit)|\bsha|\bat commit)(?: is)?\W{1,6}(?:[0-9a-f]{7,40}\b|(?<=<)\w|(?<=\{\{ )\w)", told)
    tied = "headRefOid" in fetched and re.search(r"(?i)headRefOid|\bsha\b|head commit|\boid\b|(?:that|exact) (?:commit|head)", prose)
    cross_checked = "refs/pull/" in everything and "ls-remote" in everything and "headRefOid" in everything
    lacking = {} if written or tied or cross_checked else {"the head SHA": "headRefOid"}
    for part, (field, pattern) in _PARTS.items():
        if not (field in fetched or (field == "number" and "url" in fetched) or re.search(pattern, everything if field == "number" else told)):
            lacking[part] = field
    if not lacking:
        return
    unfetched = [field for field in lacking.values() if field not in fetched]
    advice = 'say "review exactly the commit in headRefOid"'
    if unfetched:
        advice = f"fetch `gh pr view <pr> --json number,url,headRefName,headRefOid,baseRefName`, and {advice}"
    fix = add_fields(reading.calls, unfetched) if unfetched else None
    for clause in reviews:
        message = f"{reading.quote(clause.span)} orders a review without {', '.join(lacking)}"
        yield Problem("error", clause.span, message, advice, fix)


def _is_change(tokens: list[Token], sentence: Sentence) -> bool:
    """Whether these words, the object of a verb, name a PR or a branch."""
    for index, token in enumerate(tokens[:7]):
        if token.any("reviewable", "ref") or (token.any("url") and "/pull/" in token.text):
            after = tokens[index + 1 : index + 3]
            of_branch = token.text not in ("diff", "diffs") or sentence.tags & {"pr", "ref"} or any(word.text == "branch" for word in sentence.tokens)
            return bool(of_branch) and not any(word.text in _NOT_THE_CODE for word in after)
        if token.text in ("it", "them", "each", "one") and index == len(tokens[:2]) - 1 or (index == 0 and token.text in ("it", "them")):
            return bool(sentence.tags & {"reviewable", "ref", "enum"})
        if token.any("name") and re.match(r"(?:feat|feature|fix|bugfix|hotfix|chore|release|origin|refactor)/", token.text):
            return True
        if token.text in _NOT_THE_CODE or token.any("issue") or (token.any("preposition") and index and tokens[index - 1].text not in ("changes", "code", "diff", "commits", "each", "one", "all", "head")):
            break
    return False


def _review_order(sentence: Sentence) -> Clause | None:
    for clause in sentence.clauses:
        if clause.mood is not Mood.ORDER and not (clause.mood is Mood.STATEMENT and clause.tokens[0].text in ("your", "you")):
            continue
        tokens = clause.tokens
        if not _NUDGES.isdisjoint(token.text for token in tokens):
            continue
        for index, token in enumerate(tokens):
            rest = tokens[index + 1 :]
            before = tokens[index - 1].text if index else ""
            as_verb = token.any("review") and (token is clause.verb or before in ("to", "code") or (tokens[0].text in ("have", "let", "make", "get") and tokens[index - 1].any("worker", "pr", "name")))
            if as_verb and not any(word.text in ("ready", "waiting", "needs", "left", "yet") for word in tokens[:index]) and _is_change(rest, sentence):
                return clause
            starts = clause.verb is not None and clause.verb.text in ("do", "run", "perform", "give", "start", "dispatch", "spawn", "launch", "kick", "conduct", "send", "write", "carry", "put")
            if starts and token.text in ("review", "reviewer", "code-review", "re-review"):
                rest = rest[1:] if rest and rest[0].any("worker") else rest
                if rest and rest[0].text in ("of", "on", "for", "to", "at", "against") and _is_change(rest[1:], sentence):
                    return clause
                if clause.verb and clause.verb.text == "give" and _is_change(tokens[1:index], sentence):
                    return clause
    return None


def _merge_order(sentence: Sentence) -> Clause | None:
    for clause in sentence.orders():
        if any(token.any("code") and re.match(r"gh pr merge|glab mr merge", token.text) for token in clause.tokens) or "gh pr merge" in " ".join(token.text for token in clause.tokens):
            return clause
        if clause.verb and clause.verb.text in ("merge", "squash-merge", "auto-merge", "land"):
            rest = clause.tokens[clause.tokens.index(clause.verb) + 1 :]
            about_prs = sentence.tags & {"pr", "ref", "enum"}
            local = any(token.text in ("main", "master", "origin/main") for token in rest[:2])
            if not local and (_is_change(rest, sentence) or (about_prs and (not rest or rest[0].any("preposition", "pronoun")))):
                return clause
    return None
