import json
import os
import shutil

import pytest

from payloadlint.config import data
from tests.support import Monitor

needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="jq is needed to evaluate --jq")
HEAD, OLD = "a" * 40, "b" * 40
# Answers from a JSON file for the command, keeping only the fields asked for and evaluating --jq, page by page.
GH = r"""
name="$1-$2"; program=.; pages=1
[ "$1" = api ] && name=$(echo "$*" | grep -oE '(pulls|issues)/7/\w+' | tr / -)
while [ $# -gt 0 ]; do
  case $1 in --jq) program=$2;; --json) fields=$2;; --state) name=$name-$2;; --paginate) pages=99;; esac; shift
done
pick='def pick: if $f == "" then . else . as $o | reduce ($f | split(","))[] as $k ({}; .[$k] = $o[$k]) end;'
head -n $pages "$HOME/$name.json" |
  jq --arg f "$fields" "$pick"' if type == "array" then map(pick) else pick end' | jq -rc "$program"
"""


class Starter(Monitor):
    def __init__(self, box, name, *values):
        self.box = box
        self.flags = [f"--set={value}" for value in values or ("repo=acme/app", "pr=7")]
        box.cli("init", name)
        box.program("gh", "set -o pipefail" + GH)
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


@pytest.mark.parametrize("name", sorted(path.stem for path in (data.TEMPLATES / "starters").iterdir()))
def test_every_starter_is_strictly_clean(box, name):
    assert box.cli("init", name, "new/a.md").exit_code == 0
    assert box.cli("check", "--strict", "new/a.md").stdout == "No findings in 1 file.\n"


def test_init_never_overwrites(box):
    box.write("payload.md", "mine")
    assert (box.cli("init").exit_code, box.read("payload.md")) == (2, "mine")
    assert "did you mean `ci-watch`" in box.cli("init", "ci-wach").stderr


def test_task_works_from_the_first_moment_of_a_repository(box):
    box.git("init")
    box.cli("init")
    assert "no output" in box.cli("render", "payload.md", "--dry-run").stdout
    box.git("commit", "--allow-empty", "-m", "Plant a tree")
    assert ": Plant a tree\n" in box.cli("render", "payload.md").stdout


@needs_jq
def test_merge_queue(box):
    loop = Starter(box, "merge-queue")
    loop.github(
        "pr-list", [pull_request(9, mergeStateStatus="UNKNOWN"), pull_request(8, isDraft=True), pull_request(7)]
    )
    loop.github("pr-list-merged", [pull_request(1)])
    assert [loop.tick(), loop.tick()] == ["sent", "unchanged"]
    assert [(pr["number"], pr["headRefOid"]) for pr in json.loads(loop.data)] == [(7, HEAD), (9, HEAD)]
    assert "-R acme/app --squash --match-head-commit" in loop.prompt
    loop.github("pr-list-merged", [pull_request(7), pull_request(1)])
    assert (loop.tick(), loop.log()[-1]["reason"]) == ("sent", "progress was made")
    loop.github("pr-list", [])
    assert loop.tick() == "empty"


@needs_jq
def test_pr_review_asks_once_for_each_head(box):
    loop = Starter(box, "pr-review")
    loop.github("pr-view", pull_request(7, reviews=[{"id": "R1", "commit": {"oid": OLD}}]))
    assert (loop.tick(), json.loads(loop.data)["headRefOid"]) == ("sent", HEAD)
    loop.github("pr-view", pull_request(7, reviews=[{"id": "R2", "commit": {"oid": HEAD}}]))
    assert loop.tick() == "empty"


@needs_jq
@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        ([], "pending"),
        ([{"headSha": OLD}], "pending"),
        ([{}, {"workflowName": "Docs", "conclusion": "skipped"}], "green"),
        ([{"conclusion": "failure"}, {}], "green"),
        ([{}, {"conclusion": "failure"}], "red"),
        ([{"conclusion": "failure", "event": "push"}, {}], "red"),
        ([{"conclusion": "cancelled"}], "red"),
        ([{"conclusion": "action_required"}], "pending"),
        ([{}, {"status": "in_progress", "conclusion": ""}], "pending"),
    ],
)
def test_ci_watch(box, runs, verdict):
    loop = Starter(box, "ci-watch")
    passed = {
        "headSha": HEAD,
        "workflowName": "CI",
        "event": "pull_request",
        "status": "completed",
        "conclusion": "success",
    }
    loop.github("pr-view", pull_request(7))
    loop.github("run-list", [{**passed, "databaseId": number, **run} for number, run in enumerate(runs)][::-1])
    loop.run()
    assert (json.loads(loop.data)["verdict"], json.loads(loop.data)["head"]) == (verdict, HEAD)


@needs_jq
@pytest.mark.parametrize("place", ["pulls-7-reviews", "pulls-7-comments", "issues-7-comments"])
def test_review_watch_sees_every_page(box, place):
    loop = Starter(box, "review-watch")
    first = {"id": 1, "user": {"login": "maintainer"}, "state": "COMMENTED", "body": None}
    loop.github("pr-view", pull_request(7))
    for name in ("pulls-7-reviews", "pulls-7-comments", "issues-7-comments"):
        loop.github(name, [first])
    assert [loop.tick(), loop.tick()] == ["sent", "unchanged"]
    loop.github(place, [first], [{**first, "id": 2, "user": {"login": "lint[bot]"}, "body": "Unused import"}])
    assert (loop.tick(), "Unused import" in loop.prompt.rpartition("Changes since")[2]) == ("sent", True)


def test_file_watch_minds_content_and_not_time(box):
    loop = Starter(box, "file-watch", "dir=out")
    path = box.write("out/a b.txt", "one")
    loop.run()
    os.utime(path, (0, 0))
    assert loop.tick() == "unchanged"
    path.write_text("two")
    assert (loop.tick(), "consecutive-no-change-ticks: 0" in loop.prompt) == ("sent", True)
