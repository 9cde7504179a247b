"""A loop made from a starter, and the merge queue's three days that the benchmark also reports."""

import hashlib
import json
import re
from datetime import timedelta
from typing import NamedTuple

from freezegun import freeze_time

from tests.support import Monitor

# The merge queue's two calls, answered from files. tests/conformance/github runs the starters through real gh.
_GH = 'if [ "$1" = api ]; then cat "$HOME/open.json"; else cat "$HOME/merged"; fi'


class Starter(Monitor):
    def __init__(self, box, name, *values):
        self.box = box
        self.flags = [f"--set={value}" for value in values]
        box.cli("init", name)
        self.answer("OUTCOME: dispatch x")

    def run(self, *flags):
        result = super().run(*self.flags, *flags)
        assert result.exit_code == 0, result.stderr
        return result

    @property
    def data(self):
        return self.prompt.split("```data\n")[1].split("\n```")[0]


class Measured(NamedTuple):
    calls: int
    changes_missed: int
    largest_prompt: int
    notices_naming_it: int
    status_names_it: bool
    prompt_names_it: bool


def simulate_merge_queue(box):
    """12 open PRs and 72 hourly ticks. Every four hours one merges and one opens, and the others read UNKNOWN."""
    loop = Starter(box, "merge-queue", "repo=acme/app")
    box.program("gh", _GH)
    loop.answer("OUTCOME: dispatch merged the oldest approved PR at its head, and asked one author to rebase onto main")
    stuck, waiting, merged = 103, [number for number in range(101, 113) if number != 103], []

    def listed(number, is_unknown):
        return {
            "number": number,
            "title": f"Retry failed uploads in the exporter with a backoff, part {number}",
            "isDraft": False,
            "headRefOid": hashlib.sha1(bytes(number)).hexdigest(),
            "baseRefName": "main",
            "mergeStateStatus": "DIRTY" if number == stuck else "UNKNOWN" if is_unknown else "BLOCKED",
            "isInMergeQueue": False,
            "reviewDecision": "REVIEW_REQUIRED",
            "latestOpinionatedReviews": {"nodes": []},
        }

    missed = largest = 0
    with freeze_time("2026-05-04 08:00") as clock:
        for hour in range(72):
            moves = hour > 0 and hour % 4 == 0
            if moves:
                merged.append(waiting.pop(0))
                waiting.append(waiting[-1] + 1)
            nodes = [listed(number, moves and number != waiting[-1]) for number in (stuck, *waiting)]
            box.write("../open.json", json.dumps({"data": {"repository": {"pullRequests": {"nodes": nodes}}}}))
            box.write("../merged", "".join(f"{number}\n" for number in merged))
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
