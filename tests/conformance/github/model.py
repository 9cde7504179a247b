"""The repository acme/app as a mock GitHub holds it, and what that answers about it.

Only the shape of its GraphQL is GitHub's own. These rules follow GitHub's documentation or its users' reports:
anyone may review, a review with no commit is of the latest one, `reviewDecision` is null where no review is required,
an app is `name[bot]` in REST and `name` in GraphQL, and an app's token may not ask for /user.
"""

import itertools
import re
from dataclasses import dataclass, field

HEAD, OLD, NEW = "a" * 40, "b" * 40, "c" * 40
WRITERS = ("owner", "maintainer")
_TIME = "2026-05-04T08:00:00Z"
_LABELS = [{"id": name, "name": name, "color": "ffffff", "createdAt": _TIME} for name in ("bug", "question")]
_ids = itertools.count(10**10)


def connection(nodes):
    """Return a resolver that pages through these nodes, with an offset as its cursor."""

    def resolve(_info, first=None, last=None, after=None, **_):
        if (first or last or 0) > 100:
            raise ValueError("Requesting more than 100 records exceeds the limit")
        start = max(0, len(nodes) - last) if last else int(after or 0)
        end = start + (first or last or 0)
        page_info = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"nodes": nodes[start:end], "totalCount": len(nodes), "pageInfo": page_info}

    return resolve


def _actor(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"__typename": kind, "id": login, "login": login.removesuffix("[bot]")}


@dataclass
class Post:
    """A review, an inline comment or a comment. `extra` holds further REST fields."""

    login: str
    body: str = ""
    state: str | None = None
    commit: str | None = None
    extra: dict = field(default_factory=dict)
    id: int = field(default_factory=lambda: next(_ids))

    @property
    def association(self):
        return "MEMBER" if self.login in WRITERS else "NONE"

    def as_rest(self):
        user = None if self.login == "ghost" else {"login": self.login}
        known = {"id": self.id, "user": user, "body": self.body, "author_association": self.association}
        timing = {"state": self.state, "submitted_at": _TIME} if self.state else {"created_at": _TIME}
        return {**known, **timing, "html_url": f"https://github.com/acme/app/pull/7#{self.id}", **self.extra}

    def as_graphql(self):
        return {
            "id": str(self.id),
            "author": _actor(self.login),
            "authorAssociation": self.association,
            "body": self.body,
            "state": self.state,
            "commit": {"oid": self.commit},
            "createdAt": _TIME,
            "url": "https://github.com/acme/app",
            **dict.fromkeys(("includesCreatedEdit", "isMinimized", "viewerDidAuthor"), False),
        }


@dataclass
class Item:
    """What an issue and a pull request share."""

    number: int
    title: str = "Fix"
    body: str = ""
    state: str = "OPEN"
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)

    def as_graphql(self):
        empty = "assignees projectCards projectItems reviewRequests subIssues blockedBy blocking".split()  # noqa: SIM905
        return {
            "__typename": "Issue",
            "id": str(self.number),
            **{name: getattr(self, name) for name in ("number", "title", "body", "state")},
            "url": f"https://github.com/acme/app/issues/{self.number}",
            "author": _actor("author"),
            "labels": connection([label for label in _LABELS if label["name"] in self.labels]),
            "comments": connection([comment.as_graphql() for comment in self.comments]),
            "subIssuesSummary": {"total": 0, "completed": 0, "percentCompleted": 0},
            **dict.fromkeys(("createdAt", "updatedAt"), _TIME),
            **dict.fromkeys(empty, connection([])),
        }


@dataclass
class PullRequest(Item):
    head: str = HEAD
    is_draft: bool = False
    is_queued: bool = False
    merge_state: str = "CLEAN"
    decision: str | None = None
    reviews: list = field(default_factory=list)
    inline: list = field(default_factory=list)
    checks: list = field(default_factory=list)

    def review(self, login, state="APPROVED", commit=None, body=""):
        self.reviews.append(Post(login, body, state, commit or self.head))
        return self.reviews[-1]

    def add_status(self, context, state):
        known = {"context": context, "state": state, "createdAt": _TIME, "targetUrl": "https://ci.example.com/1"}
        self.checks.append({"__typename": "StatusContext", **known})

    def add_check(self, name, conclusion, workflow=None, url="https://ci.example.com/2"):
        run = {"workflow": {"name": workflow}, "event": "pull_request"} if workflow else None
        state = {"status": "COMPLETED" if conclusion else "QUEUED", "conclusion": conclusion}
        started = f"2026-05-04T08:{len(self.checks) // 60:02}:{len(self.checks) % 60:02}Z" if conclusion else None
        known = {"name": name, "startedAt": started, "detailsUrl": url, "checkSuite": {"workflowRun": run}}
        self.checks.append({"__typename": "CheckRun", **state, **known})

    def as_graphql(self):
        commit = {"oid": self.head, "statusCheckRollup": {"contexts": connection(self.checks)} if self.checks else None}
        return super().as_graphql() | {
            "__typename": "PullRequest",
            "url": f"https://github.com/acme/app/pull/{self.number}",
            "headRefOid": self.head,
            "headRefName": "fix",
            "baseRefName": "main",
            "headRepositoryOwner": _actor("acme"),
            "isDraft": self.is_draft,
            "isInMergeQueue": self.is_queued,
            **dict.fromkeys(("isCrossRepository", "isMergeQueueEnabled", "maintainerCanModify"), False),
            "mergeStateStatus": self.merge_state,
            "mergeable": {"DIRTY": "CONFLICTING", "UNKNOWN": "UNKNOWN"}.get(self.merge_state, "MERGEABLE"),
            "reviewDecision": self.decision,
            "reviews": connection([review.as_graphql() for review in self.reviews]),
            "latestOpinionatedReviews": self._latest_opinions,
            "commits": connection([{"commit": commit}]),
        }

    def _latest_opinions(self, info, writersOnly=False, **paging):
        latest = {review.login: review for review in self.reviews if review.state not in ("COMMENTED", "PENDING")}
        chosen = [review.as_graphql() for login, review in latest.items() if login in WRITERS or not writersOnly]
        return connection(chosen)(info, **paging)


class GitHub:
    def __init__(self):
        self.login = "agent"  # whose token gh has
        self.items = {}
        self.runs = []
        self.later_pages_fail = self.is_rate_limited = False

    def add_pr(self, number, **fields):
        self.items[number] = PullRequest(number, **fields)
        return self.items[number]

    def add_issue(self, number, **fields):
        self.items[number] = Item(number, **fields)
        return self.items[number]

    def add_run(self, conclusion="success", name="CI", event="pull_request", head=HEAD):
        number = next(_ids)
        run = {"id": number, "name": name, "workflow_id": sum(name.encode()), "event": event, "head_sha": head}
        state = {"status": "completed" if conclusion else "in_progress", "conclusion": conclusion}
        self.runs.insert(0, {**run, **state, "html_url": f"https://github.com/acme/app/actions/runs/{number}"})
        return self.runs[0]

    def rest(self, method, path, parameters):
        """Return the status and the whole answer, before paging."""
        if path == "/user":
            is_app = self.login.endswith("[bot]")
            return (
                (403, {"message": "Resource not accessible by integration"}) if is_app else (200, {"login": self.login})
            )
        if path == "/repos/acme/app/actions/runs":
            return 200, {"workflow_runs": [run for run in self.runs if run["head_sha"] == parameters["head_sha"]]}
        found = re.fullmatch(r"/repos/acme/app/(pulls|issues)/(\d+)/(reviews|comments)(?:/(\d+)/replies)?", path)
        if not found or int(found[2]) not in self.items:
            return 404, {"message": "Not Found"}
        pr = self.items[int(found[2])]
        if method == "GET":
            posts = pr.reviews if found[3] == "reviews" else pr.inline if found[1] == "pulls" else pr.comments
            return 200, [post.as_rest() for post in posts]
        if found[3] == "reviews":
            state = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED"}.get(parameters.get("event"), "PENDING")
            return 200, pr.review(self.login, state, parameters.get("commit_id"), parameters["body"]).as_rest()
        parent = next((post for post in pr.inline if str(post.id) == found[4]), None)
        if parent is None or "in_reply_to_id" in parent.extra:
            return 404, {"message": "Parent comment not found"}
        pr.review(self.login, "COMMENTED")
        pr.inline.append(Post(self.login, parameters["body"], extra={**parent.extra, "in_reply_to_id": parent.id}))
        return 201, pr.inline[-1].as_rest()

    def graphql_root(self):
        return {
            "repository": self._repository,
            "search": self._search,
            "viewer": _actor(self.login),
            "node": lambda _info, id: self.items[int(id)].as_graphql(),
            "mergePullRequest": self._merge,
            "addComment": self._add_comment,
            "addLabelsToLabelable": self._add_labels,
        }

    def _listed(self, kind, states):
        """Return the items of one kind, newest first, as gh asks for them."""
        items = (self.items[number] for number in sorted(self.items, reverse=True))
        return connection([item.as_graphql() for item in items if type(item) is kind and item.state in states])

    def _repository(self, _info, owner, name, **_):
        if (owner, name) != ("acme", "app"):
            raise LookupError(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return {
            "id": "app",
            "name": name,
            "owner": _actor(owner),
            "hasIssuesEnabled": True,
            "labels": connection(_LABELS),
            "pullRequests": lambda info, states, **paging: self._listed(PullRequest, states)(info, **paging),
            "issues": lambda info, states, **paging: self._listed(Item, states)(info, **paging),
            **dict.fromkeys(("pullRequest", "issue", "issueOrPullRequest"), self._item),
        }

    def _item(self, _info, number):
        if number not in self.items:
            raise LookupError(f"Could not resolve to a PullRequest with the number of {number}.")
        return self.items[number].as_graphql()

    def _search(self, info, query, **paging):
        states = ["MERGED"] if "is:merged" in query else ["OPEN"]
        page = self._listed(PullRequest if "type:pr" in query else Item, states)(info, **paging)
        return page | {"issueCount": page["totalCount"]}

    def _merge(self, _info, input):
        pr = self.items[int(input["pullRequestId"])]
        if input.get("expectedHeadOid", pr.head) != pr.head:
            raise ValueError("Head branch was modified. Review and try the merge again.")
        pr.state = "MERGED"
        return {}

    def _add_comment(self, _info, input):
        comment = Post(self.login, input["body"])
        self.items[int(input["subjectId"])].comments.append(comment)
        return {"commentEdge": {"node": comment.as_graphql()}}

    def _add_labels(self, _info, input):
        self.items[int(input["labelableId"])].labels += input["labelIds"]
        return {}
