"""One verdict on all the checks of a pull request's head, for `payloadlint github checks`.

Workflow runs are read as well as the commit's checks, since a run that cannot start, or awaits approval, has no check.
"""

import time
from typing import NamedTuple

from payloadlint.builtin.github import Record, Repository

_UNFINISHED = ("", "pending", "expected", "action_required")
_HARMLESS = ("success", "skipped", "neutral")
_FIELDS = "headRefOid,mergeable,statusCheckRollup"
_SECONDS_TO_WORK_OUT_MERGEABLE = 3


class _CheckResult(NamedTuple):
    name: str
    conclusion: str  # in lower case, and empty until there is one
    url: str
    run: int | None = None
    event: str | None = None

    def shown(self) -> Record:
        return {name: value for name, value in self._asdict().items() if value}


def verdict_on_head(repository: Repository, number: int) -> Record:
    """Return the verdict and the checks that need someone. Those still running are left out, so they wake nobody."""
    pr = repository.pull_request(number, _FIELDS)
    if pr["mergeable"] == "UNKNOWN":  # asking has made GitHub start to work it out
        time.sleep(_SECONDS_TO_WORK_OUT_MERGEABLE)
        pr = repository.pull_request(number, _FIELDS)
    results = _workflow_runs(repository, pr["headRefOid"]) + _other_checks(pr["statusCheckRollup"] or [])
    failed = [result for result in results if result.conclusion not in (*_UNFINISHED, *_HARMLESS)]
    if failed:
        verdict = "red"
    elif all(result.conclusion in _HARMLESS for result in results) and _was_tested(results, pr["mergeable"]):
        verdict = "green"
    else:
        verdict = "pending"
    return {
        "head": pr["headRefOid"],
        "verdict": verdict,
        "failed": [result.shown() for result in failed],
        "needsApproval": [result.shown() for result in results if result.conclusion == "action_required"],
    }


def _was_tested(results: list[_CheckResult], mergeable: str) -> bool:
    """Whether something really passed. A conflict keeps `pull_request` workflows from starting, but not a labeller."""
    passed = [result.event for result in results if result.conclusion == "success"]
    return bool(passed) if mergeable == "MERGEABLE" else "pull_request" in passed or "push" in passed


def _workflow_runs(repository: Repository, head: str) -> list[_CheckResult]:
    """Return the newest run of each workflow for each event."""
    runs = [run for page in repository.rest_pages(f"actions/runs?head_sha={head}") for run in page["workflow_runs"]]
    newest = {}
    for run in sorted(runs, key=lambda run: run["id"]):
        conclusion = run["conclusion"] if run["status"] == "completed" else ""
        result = _CheckResult(run["name"], conclusion or "", run["html_url"], run["id"], run["event"])
        newest[run["workflow_id"], run["event"]] = result
    return list(newest.values())


def _other_checks(rollup: list[Record]) -> list[_CheckResult]:
    """Return the newest of each status and check that is not a job of a workflow run."""
    newest = {}
    for check in sorted(
        rollup, key=lambda check: (check.get("status", "COMPLETED") != "COMPLETED", check["startedAt"])
    ):
        url = check.get("detailsUrl") or check.get("targetUrl") or ""
        if not (check.get("workflowName") and "/actions/runs/" in url and "/job" in url):
            name = check.get("name") or check["context"]
            conclusion = check.get("conclusion") or check.get("state") or ""
            newest[name, check["__typename"]] = _CheckResult(name, conclusion.lower(), url)
    return [newest[key] for key in sorted(newest)]
