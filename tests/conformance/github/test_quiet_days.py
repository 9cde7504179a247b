import pytest

from tests.conformance.github.loops import GitHubLoop
from tests.conformance.github.model import Post


@pytest.mark.parametrize(("starter", "calls"), [("ci-watch", 10), ("review-watch", 1), ("triage", 1), ("pr-review", 0)])
def test_ten_days_without_news_need_no_attention(sandbox, github, starter, calls):
    loop, pr = GitHubLoop(sandbox, starter), github.add_pr(7)
    pr.review("agent", "COMMENTED", body="Fine")
    pr.comments.append(Post("owner", "Thanks"))
    github.add_run()
    github.add_issue(8)
    sent = 0
    for day in range(10):
        loop.days_passed = day * 1.01
        sent += loop.is_sent()
    assert (sent, loop.status()["state"], loop.status()["stuck"]) == (calls, "ok", [])
