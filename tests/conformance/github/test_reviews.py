"""The `pr-review` and `review-watch` starters."""

import pytest

from tests.conformance.github.loops import GitHubLoop
from tests.conformance.github.model import HEAD, NEW, OLD, Post

PLACE = {"path": "app.py", "line": 12}


@pytest.mark.parametrize("starter", ["ci-watch", "review-watch", "pr-review"])
@pytest.mark.parametrize("state", ["MERGED", "CLOSED"])
def test_a_watch_ends_with_its_pr(sandbox, github, starter, state):
    github.add_pr(7, state=state)
    loop = GitHubLoop(sandbox, starter)
    assert (loop.is_sent(), loop.status()["cause"]) == (False, state)


def test_each_head_is_reviewed_once_even_if_it_is_pushed_during_a_review(sandbox, github):
    loop, pr = GitHubLoop(sandbox, "pr-review"), github.add_pr(7)
    for _ in range(100):
        pr.review("lint[bot]", "COMMENTED")
    pr.review("agent", "COMMENTED", OLD)
    pr.review("agent", "PENDING")
    assert loop.objects()[0]["headRefOid"] == HEAD
    pr.head = NEW
    assert loop.obey("gh api", SHA=HEAD, TEXT="Fine").returncode == 0
    assert loop.objects()[0]["headRefOid"] == NEW
    loop.obey("gh api", SHA=NEW, TEXT="Fine")
    assert not loop.is_sent()


def test_long_comments_come_whole_with_their_lines_and_in_batches(sandbox, github):
    loop, pr = GitHubLoop(sandbox, "review-watch"), github.add_pr(7)
    pr.inline += [Post("owner", f"{'word ' * 220}{number}", extra=PLACE) for number in range(190)]
    for batch, waiting in ((pr.inline[:10], 180), (pr.inline[10:20], 170)):
        assert [(item["body"], item["line"]) for item in loop.objects()] == [(post.body, 12) for post in batch]
        assert f"{waiting} more items wait" in loop.prompt
    github.later_pages_fail = True
    assert "502" in loop.complaint()


def test_a_comment_that_does_not_fit_is_marked(sandbox, github):
    loop, pr = GitHubLoop(sandbox, "review-watch"), github.add_pr(7)
    pr.inline.append(Post("owner", "é " * 32000, extra=PLACE))
    assert (loop.is_sent(), "truncated" in loop.prompt, '"line": 12' in loop.prompt) == (True, True, True)


def test_each_post_of_another_is_handled_once_and_again_if_it_is_edited(sandbox, github):
    loop, pr = GitHubLoop(sandbox, "review-watch"), github.add_pr(7)
    pr.review("owner", "CHANGES_REQUESTED", body="Add a test")
    pr.review("maintainer", "COMMENTED")
    pr.review("maintainer", "PENDING", body="Not sent yet")
    pr.inline.append(Post("ghost", "Why?", extra={"path": "app.py", "line": None, "original_line": 3}))
    pr.comments.append(Post("lint[bot]", "Working"))
    review, inline, comment = loop.objects()
    assert (review["state"], inline["line"], inline["outdated"], comment["by"]) == (
        "CHANGES_REQUESTED",
        3,
        True,
        "lint[bot]",
    )
    assert loop.obey("gh api", THREAD=inline["thread"], TEXT="Because").returncode == 0
    assert loop.obey("gh pr comment", TEXT="Done").returncode == 0
    assert not loop.is_sent()
    pr.comments[0].body = "Unused import"
    pr.inline.append(Post("owner", "Say more", extra={**PLACE, "in_reply_to_id": inline["thread"]}))
    answer, edited = loop.objects()
    assert (answer["thread"], edited["body"]) == (inline["thread"], "Unused import")


@pytest.mark.parametrize("starter", ["review-watch", "pr-review"])
@pytest.mark.parametrize("me", ["my-app", "My-App[bot]"])
def test_an_app_is_not_woken_by_its_own_posts(sandbox, github, starter, me):
    github.login = "my-app[bot]"
    github.add_pr(7).review(github.login, "COMMENTED", body="Fine")
    assert not GitHubLoop(sandbox, starter, f"me={me}").is_sent()


@pytest.mark.parametrize("starter", ["review-watch", "pr-review"])
def test_an_app_is_told_to_give_its_name(sandbox, github, starter):
    github.login = "my-app[bot]"
    github.add_pr(7)
    assert "--set me=" in GitHubLoop(sandbox, starter).complaint()
