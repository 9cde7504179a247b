from tests.conformance.github.loops import GitHubLoop


def numbers(loop):
    return [issue["number"] for issue in loop.objects()]


def test_each_issue_is_handled_once_and_the_agents_work_wakes_nothing(sandbox, github):
    loop = GitHubLoop(sandbox, "triage")
    for number in range(1, 8):
        github.add_issue(number)
    github.add_issue(8, state="CLOSED")
    github.add_pr(9)
    assert (numbers(loop), numbers(loop)) == ([7, 6, 5, 4, 3], [2, 1])
    for start in (
        "gh issue view",
        "gh label list",
        "gh issue edit",
        "gh issue comment",
        "gh issue list -R acme/app --state",
    ):
        result = loop.obey(start, NUMBER=1, LABEL="bug", TEXT="Steps", WORDS="crash")
        assert result.returncode == 0, result.stderr
    assert (github.items[1].labels, github.items[1].comments[0].body, numbers(loop)) == (["bug"], "Steps", [])
    github.add_issue(10, body="It <crashes>", labels=["bug"])
    assert loop.objects() == [{"number": 10, "title": "Fix", "body": "It <crashes>", "labels": ["bug"]}]


def test_a_long_backlog_is_read_to_its_end(sandbox, github):
    loop = GitHubLoop(sandbox, "triage")
    for number in range(1, 306):
        github.add_issue(number, body="word " * 400)
    assert (numbers(loop), "300 more items wait" in loop.prompt) == ([305, 304, 303, 302, 301], True)
    github.later_pages_fail = True
    assert "502" in loop.complaint()
