"""Starters against a stand-in for GitHub, and the merge queue's three days that the benchmark also reports."""

import hashlib
import json
import re
from datetime import timedelta
from typing import NamedTuple

from freezegun import freeze_time

from tests.support import Monitor

HEAD = "a" * 40
# Answers from a JSON file for the command, keeping only the fields asked for and evaluating --jq, page by page.
GH = r"""
name="$1-$2"; program=.; pages=1
[[ $* =~ (pulls|issues)/7/[a-z]+ ]] && name=${BASH_REMATCH[0]//\//-}
while [ $# -gt 0 ]; do
  case $1 in --jq) program=$2;; --json) fields=$2;; --state) name=$name-$2;; --paginate) pages=99;; esac; shift
done
pick='def pick: if $f == "" then . else . as $o | reduce ($f | split(","))[] as $k ({}; .[$k] = $o[$k]) end;'
head -n $pages "$HOME/$name.json" |
  jq -rc --arg f "$fields" "$pick"' if type == "array" then map(pick) else pick end | '"$program"
"""


class Starter(Monitor):
    def __init__(self, box, name, *values):
        self.box = box
        self.flags = [f"--set={value}" for value in values or ("repo=acme/app", "pr=7")]
        box.cli("init", name)
        box.program("gh", "set -o pipefail" + GH)
        self.github("api-user", {"login": "agent"})
        self.answer("OUTCOME: dispatch x")

    def github(self, name, *pages):
        (self.box.root / f"{name}.json").write_text("".join(json.dumps(page) + "\n" for page in pages))

    def run(self, *flags):
        result = super().run(*self.flags, *flags)
        assert result.exit_code == 0, result.stderr
        return result

    @property
    def data(self):
        return self.prompt.split("```data\n")[1].split("\n```")[0]


def pull_request(number, **fields):
    known = {"title": "Fix", "url": f"https://example.com/acme/app/pull/{number}", "state": "OPEN", "isDraft": False}
    refs = {"headRefName": "fix", "headRefOid": HEAD, "baseRefName": "main", "reviews": [], "body": "long"}
    return {"number": number, **known, **refs, "mergeStateStatus": "CLEAN", "reviewDecision": "APPROVED", **fields}


class Measured(NamedTuple):
    calls: int
    changes_missed: int
    largest_prompt: int
    notices_naming_it: int
    status_names_it: bool
    prompt_names_it: bool


def simulate_merge_queue(box):
    """12 open PRs and 72 hourly ticks. Every four hours one merges and one opens, and the others read UNKNOWN."""
    loop = Starter(box, "merge-queue")
    loop.answer("OUTCOME: dispatch merged the oldest approved PR at its head, and asked one author to rebase onto main")
    stuck, waiting, merged = 103, [number for number in range(101, 113) if number != 103], []

    def listed(number, is_unknown):
        return pull_request(
            number,
            title=f"Retry failed uploads in the exporter with a backoff, part {number}",
            headRefOid=hashlib.sha1(bytes(number)).hexdigest(),
            mergeStateStatus="DIRTY" if number == stuck else "UNKNOWN" if is_unknown else "BLOCKED",
            reviewDecision="REVIEW_REQUIRED",
        )

    missed = largest = 0
    with freeze_time("2026-05-04 08:00") as clock:
        for hour in range(72):
            moves = hour > 0 and hour % 4 == 0
            if moves:
                merged.append(waiting.pop(0))
                waiting.append(waiting[-1] + 1)
            loop.github("pr-list", [listed(number, moves and number != waiting[-1]) for number in (stuck, *waiting)])
            loop.github("pr-list-merged", [pull_request(number) for number in merged])
            calls = loop.calls
            loop.run("--notify", "cat >> notices; echo ==== >> notices")
            is_told = loop.calls > calls and moves and f"new: {waiting[-1]}\ngone: {merged[-1]}\n" in loop.prompt
            missed += moves and not is_told
            largest = max(largest, len(loop.prompt.encode()))
            clock.tick(timedelta(hours=1))
        status = box.cli("status")
    names_it = re.compile(rf"\b{stuck}: unchanged for").search
    notices = sum(bool(names_it(notice)) for notice in loop.notices)
    in_status = status.exit_code == 1 and bool(names_it(status.stdout))
    return Measured(loop.calls, missed, largest, notices, in_status, bool(names_it(loop.prompt)))
