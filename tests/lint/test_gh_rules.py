import pytest

import payloadlint


def test_an_unknown_field_gets_the_nearest_name():
    (finding,) = payloadlint.check("!gh pr view 1 --json 'url,mergable'", select=["broken-query"])
    assert (finding.column, finding.end_column, finding.help) == (27, 35, "did you mean `mergeable`?")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("gh pr list -L 5 --jq length", "refuses --jq without --json"),
        ("gh issue view 4 -t '{{.title}}'", "refuses -t without --json"),
        ("gh pr view 4 --json", "needs a list of fields"),
        ("gh pr view 4 --json --jq .state", "needs a list of fields"),
        ("gh pr view 4 --json url --web", "refuses --web with --json"),
        ("gh pr view 4 --json title --comments", "refuses --comments with --json"),
        ("gh issue view 4 -c --json comments", "refuses --comments with --json"),
        ("gh pr checks 4 --watch --json bucket", "refuses --watch with --json"),
        ("gh api --paginate --slurp repos/a/b/pulls -q length", "refuses --slurp with -q"),
        ("gh api --slurp repos/a/b", "without --paginate"),
        ("gh run view --log-failed", "needs a run's id"),
        ("gh run view -R a/b --json status", "needs a run's id"),
        ("gh pr view -R a/b", "needs a number"),
    ],
)
def test_what_gh_refuses(command, said):
    (finding,) = payloadlint.check(f"!{command}", select=["broken-query"])
    assert said in finding.message


@pytest.mark.parametrize(
    "command",
    [
        "gh api repos/a/b --jq .name",
        "gh api --paginate --slurp repos/a/b/pulls | jq length",
        "gh project item-list 1 --format json --jq .items",
        "gh run view --job 7",
        "gh pr view 4 --comments",
        "gh run list -L 1 -c 3f2a9c1 --json status",
        "gh run view 7 --log-failed",
        "gh run list -L 1 --json databaseId -q '.[].databaseId' | xargs gh run view",
        'gh pr list --jq length "$@"',
        "gh pr view --json=state",
        "gh run view --help",
    ],
)
def test_what_gh_accepts(command):
    assert payloadlint.check(f"!{command}", select=["broken-query"]) == []


@pytest.mark.parametrize("host", ["payloadlint", "skill"])
def test_the_cure_for_pr_checks_works_with_no_checks_and_on_its_host(host):
    (finding,) = payloadlint.check("!`gh pr checks 4 -R a/b`", host=host, select=["broken-query"])
    assert "`gh pr view 4 -R a/b --json statusCheckRollup`" in finding.help
    assert ("ok=" in finding.help) == (host == "payloadlint")


def test_a_skill_has_no_fence_options_to_allow_a_status():
    text = "```! ok=0,1,8\ngh pr checks 4\n```"
    counts = [len(payloadlint.check(text, host=host, select=["broken-query"])) for host in ("payloadlint", "skill")]
    assert counts == [0, 1]


@pytest.mark.parametrize(
    "command",
    [
        "discussion list",
        "ruleset list",
        "rs ls",
        "codespace list",
        "org list",
        "agent-task list",
        "project field-list 1",
    ],
)
def test_more_lists_that_stop_at_thirty(command):
    (finding,) = payloadlint.check(f"!gh {command}", select=["truncated-list"])
    assert "30 rows" in finding.message
    assert payloadlint.check(f"!gh {command} -L 99", select=["truncated-list"]) == []
