import json

from tests.conformance.github.loops import GitHubLoop
from tests.conformance.github.model import HEAD, NEW, OLD

# What the rules say, the reviews in order, and the approval that follows.
APPROVALS = [
    (None, [], "REVIEW_REQUIRED"),
    (None, [("stranger", "APPROVED", OLD)], "REVIEW_REQUIRED"),
    (None, [("stranger", "APPROVED", HEAD)], "REVIEW_REQUIRED"),
    (None, [("owner", "APPROVED", HEAD)], "APPROVED"),
    (None, [("owner", "APPROVED", HEAD), ("owner", "COMMENTED", HEAD)], "APPROVED"),
    (None, [("owner", "APPROVED", HEAD), ("stranger", "CHANGES_REQUESTED", HEAD)], "APPROVED"),
    (None, [("owner", "CHANGES_REQUESTED", OLD), ("owner", "APPROVED", HEAD)], "APPROVED"),
    (None, [("maintainer", "CHANGES_REQUESTED", OLD), ("owner", "APPROVED", HEAD)], "CHANGES_REQUESTED"),
    (None, [("owner", "DISMISSED", HEAD)], "REVIEW_REQUIRED"),
    ("APPROVED", [("owner", "APPROVED", OLD), ("stranger", "APPROVED", HEAD)], "OUTDATED"),
    ("APPROVED", [("owner", "APPROVED", OLD), ("maintainer", "APPROVED", HEAD)], "APPROVED"),
    ("REVIEW_REQUIRED", [("owner", "APPROVED", HEAD)], "REVIEW_REQUIRED"),
]


def test_approval_is_by_a_writer_and_of_this_head(sandbox, github):
    for number, (decision, reviews, _) in enumerate(APPROVALS, 1):
        pr = github.add_pr(number, decision=decision)
        for review in reviews:
            pr.review(*review)
    rows = GitHubLoop(sandbox, "merge-queue").rows()
    assert [row["approval"] for row in rows.values()] == [approval for *_, approval in APPROVALS]


def test_from_an_approval_through_a_force_push_to_the_merge(sandbox, github):
    loop, pr = GitHubLoop(sandbox, "merge-queue"), github.add_pr(7)
    assert (loop.is_sent(), loop.is_sent()) == (True, False)
    pr.review("owner")
    assert loop.rows()[7]["approval"] == "APPROVED"
    pr.head = NEW
    assert "Head branch was modified" in loop.obey("gh pr merge", NUMBER=7, SHA=HEAD).stderr
    assert (loop.rows()[7]["approval"], pr.state) == ("OUTDATED", "OPEN")
    pr.review("owner")
    row = loop.rows()[7]
    assert loop.obey("gh pr merge", NUMBER=7, SHA=row["headRefOid"]).returncode == 0
    assert (row["approval"], pr.state, loop.is_sent()) == ("APPROVED", "MERGED", False)


def test_a_merge_is_progress_and_a_queued_pr_is_marked(sandbox, github):
    loop, merged = GitHubLoop(sandbox, "merge-queue"), github.add_pr(6)
    github.add_pr(7, is_queued=True)
    assert [row["isInMergeQueue"] for row in loop.rows().values()] == ["false", "true"]
    merged.state = "MERGED"
    assert (loop.is_sent(), "consecutive-no-change-ticks: 0" in loop.prompt) == (True, True)


def test_every_open_pr_is_read_or_the_tick_fails(sandbox, github):
    loop = GitHubLoop(sandbox, "merge-queue")
    github.add_pr(1).review("owner")
    for number in range(2, 252):
        github.add_pr(number, is_draft=number > 150)
    rows = loop.rows()
    assert (list(rows), rows[1]["approval"]) == (list(range(1, 151)), "APPROVED")
    github.later_pages_fail = True
    assert "502" in loop.complaint()


def test_a_refusal_is_never_an_empty_queue(sandbox, github):
    loop = GitHubLoop(sandbox, "merge-queue")
    github.is_rate_limited = True
    assert "API rate limit exceeded" in loop.complaint()
    del sandbox.environment["GH_TOKEN"]
    assert "gh auth login" in loop.complaint()


def test_other_fields_and_other_spellings_of_the_repository(sandbox, github):
    github.add_pr(7, labels=["bug", "question"])
    for repo in ("github.com/acme/app", "https://github.com/acme/app.git"):
        printed = sandbox.shell(f"payloadlint github prs -R {repo} --json author,labels,mergeable").stdout
        assert json.loads(printed) == {"author": "author", "labels": "bug,question", "mergeable": "MERGEABLE"}
    assert "titel" in sandbox.shell("payloadlint github prs -R acme/app --json titel").stderr
    assert "Could not resolve" in sandbox.shell("payloadlint github prs -R acme/ap --json title").stderr
