import json

import pytest

from tests.conformance.github.loops import GitHubLoop
from tests.conformance.github.model import HEAD, NEW, OLD


def verdict(sandbox):
    result = sandbox.shell("payloadlint github checks 7 -R acme/app")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["verdict"]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([], "pending"),
        ([{"head": OLD}], "pending"),
        ([{}, {"name": "Docs", "conclusion": "skipped"}], "green"),
        ([{"conclusion": "skipped"}], "pending"),
        ([{"conclusion": "failure"}, {}], "green"),
        ([{}, {"conclusion": "failure"}], "red"),
        ([{"conclusion": "failure", "event": "push"}, {}], "red"),
        ([{"conclusion": "startup_failure", "name": "Docs"}, *[{}] * 100], "red"),
        ([{"conclusion": "cancelled"}], "red"),
        ([{"conclusion": "action_required"}, {"name": "Docs"}], "pending"),
        ([{}, {"conclusion": None}], "pending"),
    ],
)
def test_the_newest_run_of_each_workflow_counts(sandbox, github, runs, expected):
    github.add_pr(7)
    for run in runs:
        github.add_run(**run)
    assert verdict(sandbox) == expected


@pytest.mark.parametrize(
    ("state", "expected"), [("FAILURE", "red"), ("ERROR", "red"), ("PENDING", "pending"), ("SUCCESS", "green")]
)
def test_an_outside_status_counts_even_on_a_later_page(sandbox, github, state, expected):
    pr = github.add_pr(7)
    github.add_run()
    for number in range(100):
        pr.add_check(f"shard {number}", "SUCCESS")
    pr.add_status("outside", state)
    assert verdict(sandbox) == expected


def test_the_newest_outside_check_counts_and_a_job_is_left_to_its_run(sandbox, github):
    pr = github.add_pr(7)
    pr.add_check("may fail", "FAILURE", "CI", github.add_run()["html_url"] + "/job/1")
    verdicts = [verdict(sandbox)]
    for conclusion in ("FAILURE", "SUCCESS", None):
        pr.add_check("coverage", conclusion)
        verdicts.append(verdict(sandbox))
    assert verdicts == ["green", "red", "green", "pending"]


@pytest.mark.parametrize("merge_state", ["DIRTY", "UNKNOWN"])
@pytest.mark.parametrize("conclusion", ["skipped", "success"])
def test_a_pr_that_may_have_conflicts_is_not_green_by_its_bots(sandbox, github, merge_state, conclusion):
    github.add_pr(7, merge_state=merge_state).add_status("licence", "SUCCESS")
    github.add_run(conclusion, "Label", "pull_request_target")
    assert verdict(sandbox) == "pending"


def test_only_a_new_head_or_verdict_wakes_the_agent(sandbox, github):
    loop, pr = GitHubLoop(sandbox, "ci-watch"), github.add_pr(7)
    assert loop.objects() == [{"head": HEAD, "verdict": "pending", "failed": [], "needsApproval": []}]
    github.add_run(None)
    github.add_run(name="Docs")
    assert not loop.is_sent()
    failed = github.add_run("failure")
    assert [check["run"] for check in loop.objects()[0]["failed"]] == [failed["id"]]
    pr.head = NEW
    github.add_run(head=NEW)
    assert loop.objects() == [{"head": NEW, "verdict": "green", "failed": [], "needsApproval": []}]
    assert (loop.obey("gh pr comment", TEXT="Green").returncode, pr.comments[0].body) == (0, "Green")
