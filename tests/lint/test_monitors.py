"""A monitor that is written from scratch, and completed by what `check` says and does."""

import pytest

from tests.support import CLEAN, FRAME, front_matter, rules

BACKUP = "!find backups -mmin -1500\n\nIf that shows no backup, tell me."


@pytest.mark.parametrize("ending", ["", "\n", "\n\n"])
def test_a_fix_completes_a_monitor(box, ending):
    box.write("backups/db.gz", "data")
    box.write("backup.md", front_matter(kind="monitor", park_threshold="never") + BACKUP + ending)
    assert box.cli("check", "--fix", "--strict", "backup.md").exit_code == 0
    fixed = box.read("backup.md")
    assert "tell me.\n\nEnd each tick" in fixed
    box.cli("check", "--fix", "backup.md")
    assert box.read("backup.md") == fixed
    assert box.cli("run", "backup.md", "--", "echo", "OUTCOME: verify-and-decrement fresh").exit_code == 0


def test_a_watch_with_no_progress_is_told_how_never_to_park(box):
    box.write("backup.md", front_matter(kind="monitor") + BACKUP)
    (finding,) = box.findings("--fix", "backup.md")
    assert "`park-threshold: never`" in finding["help"]
    box.write("backup.md", box.read("backup.md").replace("park-threshold: <N>", "park-threshold: never"))
    assert box.findings("backup.md") == []


@pytest.mark.parametrize(
    ("command", "warned"),
    [
        ("! grep -q TODO plan.md", True),
        ("test -f a && test -f b", True),
        ("cat plan.md | grep -q DONE", True),
        ("git diff --quiet", True),
        ("test -f a", False),
        ('[ "$(cat a)" = done ]', False),
        ("grep -q DONE plan.md", False),
        ("test -f a && echo yes", False),
        ("if ! grep -q TODO plan.md; then echo done; fi", False),
        ("./is-done.sh", False),
    ],
)
def test_an_until_that_can_never_say_yes(command, warned):
    assert ("broken-query" in rules(front_matter(until=command) + CLEAN)) == warned


def test_the_form_that_the_help_gives_finishes_the_loop(box):
    box.write("plan.md", "All done.\n")
    until = "if ! grep -q TODO plan.md; then echo done; fi"
    box.write("payload.md", front_matter(until=until) + FRAME + "\n!cat plan.md\n")
    box.cli("run", "payload.md", "--", "true")
    assert box.json_lines("log", "payload.md")[-1]["result"] == "done"
