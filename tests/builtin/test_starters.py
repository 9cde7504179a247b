import json
import os
import re
import sys

import pytest

from payloadlint.config import data
from tests.builtin.starters import Starter, simulate_merge_queue


@pytest.mark.parametrize("name", sorted(path.stem for path in (data.TEMPLATES / "starters").iterdir()))
def test_every_starter_is_strictly_clean_and_fits_on_a_screen(box, name):
    assert box.cli("init", name, "new/a.md").exit_code == 0
    assert box.cli("check", "--strict", "new/a.md").stdout == "No findings in 1 file.\n"
    lines = box.read("new/a.md").splitlines()
    assert (len(lines) <= 40, max(map(len, lines)) <= 120) == (True, True)


def test_init_never_overwrites(box):
    box.write("payload.md", "mine")
    assert (box.cli("init").exit_code, box.read("payload.md")) == (2, "mine")
    assert "did you mean `ci-watch`" in box.cli("init", "ci-wach").stderr


def test_init_suggests_a_line_that_may_act(box):
    hint = box.cli("init", "merge-queue").stdout
    assert 'repo=OWNER/NAME -- claude -p --output-format json --allowedTools "Bash(gh pr merge *),' in hint


def test_three_days_of_a_merge_queue(box):
    measured = simulate_merge_queue(box)
    assert (measured.calls, measured.changes_missed) == (18, 0)
    assert measured.largest_prompt <= 4500
    assert (measured.notices_naming_it, measured.status_names_it, measured.prompt_names_it) == (1, True, True)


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
    assert (loop.tick(), "out/caf\\xe9" in loop.data) == ("sent", True)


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


@pytest.mark.parametrize(
    "item",
    [
        *("\ufeff- [ ] A", "- [~] A", "- [] A", "- [⏳] A", "> - [ ] A", "-[ ] A", "### [ ] A", "- **[ ]** A"),
        *("[ ] A", "- - [ ] A", "- [WIP] A", "• [ ] A", "1.1 [ ] A", "- Task 2: [ ] A", "- \\[ \\] A", "- ☐ A"),
        "\x1b[31m- [ ] A\x1b[0m",
    ],
)
def test_a_box_that_is_not_ticked_is_open(box, item):
    loop = Starter(box, "plan", "plan=TODO.md")
    box.write("TODO.md", f"{item}\n- [ x] B\n- [1] A source\n- [x](a link)\n")
    label = "".join(re.findall(r"1\.1 |Task 2: ", item))
    assert (loop.tick(), loop.data) == ("sent", f"[ ] {label}A\n1 of 2 items left")


def test_checksums_follows_links_but_not_in_circles(box):
    box.write("out/sub/a\nb", "one")
    box.write("out/.git/index", "")
    os.symlink("..", "out/sub/up")
    os.symlink("gone", "out/broken")
    os.mkfifo("out/pipe")
    printed = box.cli("checksums", "out").stdout
    assert json.loads(printed) == {"path": "out/sub/a\nb", "size": 3, "checksum": "7692c3ad35"}
    assert box.cli("checksums", "missing").stderr == "payloadlint: missing: cannot read it: No such file or directory\n"


def test_a_github_query_names_what_is_wrong(box, monkeypatch):
    def complaint(repo):
        result = box.cli("github", "checks", "7", "-R", repo)
        return result.exit_code, result.stderr.removeprefix("payloadlint: ").strip()

    assert complaint("app") == (2, "`app` is not a repository; write OWNER/NAME or HOST/OWNER/NAME")
    assert complaint("acme/app") == (3, "`gh pr` failed: the tests never reach GitHub")
    box.program("gh", "echo '<html>'")
    assert complaint("acme/app") == (3, "`gh pr` printed no JSON, but `<html>`")
    monkeypatch.setenv("PATH", str(box.work))
    assert complaint("acme/app") == (3, "gh: command not found; install it, or add its folder to PATH")


def test_a_box_in_a_table_is_an_item_and_one_in_code_or_a_legend_is_not(box):
    notes = "Write `[ ]` for what is open, or int[ ] in Java.\n[1] A note\n[ ] = open\n[ ] to do, [x] done\n"
    box.write("PLAN.md", f"{notes}\n| A | [x] |\n| B | [ ] |\n| [ ] | C |\n")
    assert box.cli("checklist", "PLAN.md").stdout.endswith("2 of 3 items left\n")
