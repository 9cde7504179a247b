import gzip
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from payloadlint.config import data
from tests.builtin.starters import HEAD, Starter, pull_request, simulate_merge_queue

needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="jq is needed to evaluate --jq")
OLD = "b" * 40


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


def test_init_suggests_a_line_that_may_act(box):
    hint = box.cli("init", "merge-queue").stdout
    assert 'repo=OWNER/NAME -- claude -p --output-format json --allowedTools "Bash(gh pr merge *),' in hint


@needs_jq
def test_merge_queue(box):
    loop = Starter(box, "merge-queue")
    loop.github(
        "pr-list", [pull_request(9, mergeStateStatus="UNKNOWN"), pull_request(8, isDraft=True), pull_request(7)]
    )
    loop.github("pr-list-merged", [pull_request(1)])
    assert [loop.tick(), loop.tick()] == ["sent", "unchanged"]
    assert [row.split("\t")[:3] for row in loop.data.split("\n")[1:]] == [["7", "Fix", HEAD], ["9", "Fix", HEAD]]
    assert "-R acme/app --squash --match-head-commit" in loop.prompt
    loop.github("pr-list-merged", [pull_request(7), pull_request(1)])
    assert (loop.tick(), loop.log()[-1]["reason"]) == ("sent", "progress was made")
    loop.github("pr-list", [])
    assert loop.tick() == "empty"


@needs_jq
def test_three_days_of_a_merge_queue(box):
    measured = simulate_merge_queue(box)
    assert (measured.calls, measured.changes_missed) == (18, 0)
    assert measured.largest_prompt <= 4500
    assert (measured.notices_naming_it, measured.status_names_it, measured.prompt_names_it) == (1, True, True)


@needs_jq
def test_pr_review_asks_once_for_each_head(box):
    loop = Starter(box, "pr-review")

    def review(login, commit, state="COMMENTED"):
        return {"id": login + commit, "author": {"login": login}, "commit": {"oid": commit}, "state": state}

    others = [review("agent", OLD), review("lint-bot", HEAD), review("agent", HEAD, "PENDING")]
    loop.github("pr-view", pull_request(7, reviews=others))
    assert (loop.tick(), json.loads(loop.data)["headRefOid"]) == ("sent", HEAD)
    loop.github("pr-view", pull_request(7, reviews=[*others, review("agent", HEAD)]))
    assert loop.tick() == "empty"


@needs_jq
@pytest.mark.parametrize("name", ["ci-watch", "review-watch", "pr-review"])
@pytest.mark.parametrize("state", ["MERGED", "CLOSED"])
def test_a_watch_ends_with_its_pr(box, name, state):
    loop = Starter(box, name)
    loop.github("pr-view", pull_request(7, state=state))
    assert (loop.tick(), loop.calls, loop.status()["cause"]) == ("done", 0, state)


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
        ([{"conclusion": "failure", "workflowDatabaseId": 2}, {}], "red"),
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
        "workflowDatabaseId": 1,
        "event": "pull_request",
        "status": "completed",
        "conclusion": "success",
    }
    loop.github("pr-view", pull_request(7))
    loop.github("run-list", [{**passed, "databaseId": number, **run} for number, run in enumerate(runs)][::-1])
    loop.run()
    assert (json.loads(loop.data)["verdict"], json.loads(loop.data)["head"]) == (verdict, HEAD)
    assert "Query ci:\nOutput" in loop.prompt


@needs_jq
@pytest.mark.parametrize("place", ["pulls-7-reviews", "pulls-7-comments", "issues-7-comments"])
def test_review_watch_sees_every_page(box, place):
    loop = Starter(box, "review-watch")
    first = {"id": 1, "user": {"login": "maintainer"}, "state": "COMMENTED", "body": None}
    loop.github("pr-view", pull_request(7))
    for name in ("pulls-7-reviews", "pulls-7-comments", "issues-7-comments"):
        loop.github(name, [first])
    assert [loop.tick(), loop.tick()] == ["sent", "unchanged"]
    loop.github(place, [first], [{**first, "id": 3, "user": {"login": "agent"}, "body": "Fixed"}])
    assert loop.tick() == "unchanged"
    loop.github(place, [first], [{**first, "id": 2, "user": {"login": "lint[bot]"}, "body": "Unused import"}])
    assert (loop.tick(), "Unused import" in loop.prompt.rpartition("Changes since")[2]) == ("sent", True)


@pytest.mark.parametrize("folder", ["out", "link"])
def test_file_watch_minds_content_and_not_time(box, folder):
    loop = Starter(box, "file-watch", f"dir={folder}")
    path = box.write('out/a "b".txt', "one")
    os.symlink("out", "link")
    loop.run()
    os.utime(path, (0, 0))
    assert loop.tick() == "unchanged"
    path.write_text("two")
    assert (loop.tick(), "consecutive-no-change-ticks: 0" in loop.prompt) == ("sent", True)
    assert f'{folder}/a "b".txt checksum: ' in loop.prompt


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system takes only UTF-8 names")
def test_file_watch_takes_a_name_that_is_not_utf_8(box, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    loop = Starter(box, "file-watch", "dir=out")
    box.write(os.fsdecode(b"out/caf\xe9"), "one")
    assert (loop.tick(), "out/caf\ufffd" in loop.data) == ("sent", True)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_plan_is_worked_through_in_partial_steps(box, line_end):
    loop = Starter(box, "plan", "plan=TODO.md")
    items = "- [X] Begin\n" + "  1. [ ] The same step\n" * 5 + "- ```sh\n  - [ ] An example\n  ```\n- [a link](x)\n"
    box.write("TODO.md", items.replace("\n", line_end))
    tick_one = "awk '!done && sub(/\\[ \\]/, \"[x]\") { done = 1 } 1' TODO.md > new && mv new TODO.md"
    loop.agent(f"[ $(($(wc -l < calls) % 3)) != 0 ] || {{ {tick_one}; }}; cat reply")
    loop.run("--every", "0s")
    assert (loop.calls, loop.status()["state"], loop.data) == (15, "done", "[ ] The same step (5)\n1 of 6 items left")


@pytest.mark.parametrize(
    ("plan", "fault"), [("Notes.\n", "no checklist items"), ("- [x] A\n```\n- [ ] B\n", "a code fence")]
)
def test_a_plan_that_cannot_be_read_is_not_done(box, plan, fault):
    box.write("PLAN.md", plan)
    box.cli("init", "plan")
    result = box.cli("run", "payload.md", "--", "true")
    assert (result.exit_code, f"PLAN.md has {fault}" in result.stderr) == (3, True)


@pytest.mark.parametrize("item", ["\ufeff- [ ] A", "- [~] A", "- [] A", "- [⏳] A", "> - [ ] A"])
def test_a_box_that_is_not_ticked_is_open(box, item):
    loop = Starter(box, "plan", "plan=TODO.md")
    box.write("TODO.md", f"{item}\n- [ x] B\n- [1] A source\n- [x](a link)\n")
    assert (loop.tick(), loop.data) == ("sent", "[ ] A\n1 of 2 items left")


def compress(name):
    Path(name).write_bytes(gzip.compress(Path("app.log").read_bytes()))
    os.remove("app.log")


class LogWatch(Starter):
    def __init__(self, box):
        super().__init__(box, "log-watch", "log=app.log")
        self.append(*(f"old {number}" for number in range(50)))
        assert self.shown() == [f"old {number}" for number in range(30, 50)]

    def append(self, *lines):
        with open("app.log", "a") as log:
            log.writelines(f"{line}\n" for line in lines)

    def shown(self):
        return self.data.split("\n") if self.tick() == "sent" else []


def test_log_watch_shows_each_line_once(box):
    loop = LogWatch(box)
    assert loop.shown() == []
    for _ in range(12):  # past the threshold
        loop.append("ERROR disk full")
        assert loop.shown() == ["ERROR disk full"]
    box.write("app.log", box.read("app.log") + "half a ")
    assert loop.shown() == []
    loop.append("line")
    assert loop.shown() == ["half a line"]


def test_log_watch_loses_nothing_to_a_dry_run_or_a_failed_agent(box):
    loop = LogWatch(box)
    loop.append("one")
    loop.run("--dry-run")
    assert box.cli("run", "payload.md", *loop.flags, "--", "false").exit_code == 4
    loop.append("two")
    assert loop.shown() == ["one", "two"]


@pytest.mark.parametrize(
    "rotate",
    [
        lambda: os.rename("app.log", "app.log.1"),
        lambda: os.rename("app.log", "app.log-20260504"),
        lambda: (shutil.copy("app.log", "app.log.1"), os.truncate("app.log", 0)),
        lambda: compress("app.log.1.gz"),
        lambda: compress("app.log-20260504.gz"),
    ],
)
def test_log_watch_survives_rotation(box, rotate):
    loop = LogWatch(box)
    for turn in range(2):
        loop.append("before")
        rotate()
        after = [f"after {turn} {number}" for number in range(60)]
        loop.append(*after)
        assert (loop.shown(), loop.shown()) == (["before", *after], [])


def test_log_watch_between_a_rename_and_the_new_file(box):
    loop = LogWatch(box)
    loop.append("last")
    os.rename("app.log", "app.log.1")
    assert loop.shown() == ["last"]
    loop.append("first")
    assert loop.shown() == ["first"]


def test_log_watch_in_a_burst(box):
    loop = LogWatch(box)
    burst = [f"ERROR request {number} timed out " + "x" * 100 for number in range(3000)]
    burst[1500] = "FATAL out of memory"
    loop.append(*burst)
    shown = loop.shown()
    assert shown[99:103] == [
        burst[99],
        "[1400 of the 3000 new lines are left out here]",
        "FATAL out of memory",
        "[1399 of the 3000 new lines are left out here]",
    ]
    assert (shown[103:], loop.shown()) == (burst[-100:], [])


def test_log_watch_when_an_empty_log_is_written_and_rotated(box):
    loop = LogWatch(box)
    for lines in ([], ["FATAL"]):
        loop.append(*lines)
        shutil.copy("app.log", "app.log.1")
        os.truncate("app.log", 0)
        assert (loop.shown(), loop.shown()) == (lines, [])


def test_log_watch_says_what_it_could_not_show(box):
    loop = LogWatch(box)
    box.write("app.log", f"start {'x' * 9000} FATAL\n")
    assert loop.shown() == ["[the log was replaced, so earlier lines may be missing]", "start [cut] FATAL"]
    box.write("app.log", "")
    assert (loop.shown(), loop.shown()) == (["[the log was replaced, so earlier lines may be missing]"], [])


@needs_jq
def test_ci_watch_takes_each_green_head_for_progress(box):
    loop = Starter(box, "ci-watch")
    for head in "012345":
        loop.github("pr-view", pull_request(7, headRefOid=head))
        for status, conclusion in (("queued", ""), ("completed", "success")):
            loop.github("run-list", [{"headSha": head, "status": status, "conclusion": conclusion}])
            assert loop.tick() == "sent"
