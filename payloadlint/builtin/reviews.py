"""What reviewers have said of pull requests, for `payloadlint github prs`, `unreviewed` and `feedback`."""

import hashlib
import re

from payloadlint.builtin.github import Record, Repository, is_account
from payloadlint.errors import InputError
from payloadlint.text.cleaning import excerpt

# GitHub works out mergeStateStatus on demand, and can time out on a full page of 100.
_OPEN_PRS = """pullRequests(states: OPEN, first: 50, after: $endCursor) {
  pageInfo { hasNextPage endCursor }
  nodes {
    number isDraft headRefOid reviewDecision %s
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state commit { oid } } }
  }
}"""
_SELECTIONS = {"approval": "", "author": "author { login }", "labels": "labels(first: 100) { nodes { name } }"}


def open_pull_requests(repository: Repository, fields: list[str]) -> list[Record]:
    """Return these fields of every open pull request that is no draft, by number."""
    for field in fields:
        if not re.fullmatch(r"[A-Za-z]+", field):
            raise InputError(f"`{excerpt(field)}` is not a field; write names with commas, as in number,title,approval")
    pages = repository.graphql_pages(_OPEN_PRS % " ".join(_SELECTIONS.get(field, field) for field in fields))
    ready = {pr["number"]: pr for page in pages for pr in page["pullRequests"]["nodes"] if not pr["isDraft"]}
    return [{field: _flat_value(ready[number], field) for field in fields} for number in sorted(ready)]


def _flat_value(pr: Record, field: str) -> object:
    if field == "approval":
        return _approval(pr)
    if field == "author":
        return (pr["author"] or {}).get("login")
    if field == "labels":
        return ",".join(label["name"] for label in pr["labels"]["nodes"])
    return pr[field]


def _approval(pr: Record) -> str:
    """Judge the reviews of those with write access. `reviewDecision` alone may be null, or rest on an older commit."""
    reviews = pr["latestOpinionatedReviews"]["nodes"]
    if "CHANGES_REQUESTED" in (pr["reviewDecision"], *(review["state"] for review in reviews)):
        return "CHANGES_REQUESTED"
    approved = [_commit_of(review) for review in reviews if review["state"] == "APPROVED"]
    if approved and pr["headRefOid"] not in approved:
        return "OUTDATED"
    return "APPROVED" if approved and pr["reviewDecision"] != "REVIEW_REQUIRED" else "REVIEW_REQUIRED"


def _commit_of(review: Record) -> str | None:
    return (review["commit"] or {}).get("oid")


def unless_reviewed(repository: Repository, number: int, fields: list[str], login: str) -> Record | None:
    """Return these fields of a pull request, or None if this account has submitted a review of its head."""
    pr = repository.pull_request(number, ",".join([*fields, "headRefOid", "reviews"]))
    for review in pr["reviews"]:
        is_of_the_head = review["state"] != "PENDING" and _commit_of(review) == pr["headRefOid"]
        if is_of_the_head and is_account(review["author"], login):
            return None
    return {field: pr[field] for field in fields}


def feedback_from_others(repository: Repository, number: int, login: str) -> list[Record]:
    """Return every review and comment that is not this account's own, oldest first."""
    paths = {
        "review": f"pulls/{number}/reviews",
        "inline": f"pulls/{number}/comments",
        "comment": f"issues/{number}/comments",
    }
    items = {}
    for kind, path in paths.items():
        for post in (post for page in repository.rest_pages(path) for post in page):
            # GitHub wraps inline comments in a review, which has nothing of its own to say.
            is_wrapper = post.get("state") == "COMMENTED" and not post.get("body")
            if not (is_wrapper or post.get("state") == "PENDING" or is_account(post["user"], login)):
                items[kind, post["id"]] = _feedback_item(kind, post)
    return sorted(items.values(), key=lambda item: item["at"])


def _feedback_item(kind: str, post: Record) -> Record:
    body = post.get("body") or ""
    # An edit makes a new id, since review bots often post a stub and fill it in later.
    version = hashlib.sha256(body.encode(errors="replace")).hexdigest()[:6]
    item = {
        "id": f"{kind}-{post['id']}-{version}",
        "at": post.get("submitted_at") or post["created_at"],
        "by": (post["user"] or {}).get("login"),
        "association": post["author_association"],
        "url": post["html_url"],
    }
    if kind == "review":
        item["state"] = post["state"]
    if kind == "inline":
        item |= {"thread": post.get("in_reply_to_id") or post["id"], "path": post["path"], "line": post.get("line")}
        if item["line"] is None and post.get("original_line"):
            item |= {"line": post["original_line"], "outdated": True}
    return item | {"body": body}  # last, so that a cut takes nothing else
