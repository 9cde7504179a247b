"""The `log-watch` starter and `payloadlint new-lines`."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

from tests.builtin.starters import Starter
from tests.support import NOTIFY, TOKEN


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
        lambda: os.rename("app.log", "app-2026-05-04.log"),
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


def test_a_quiet_log_needs_no_attention_and_a_report_reaches_the_owner(box, clock):
    loop = LogWatch(box)
    loop.flags += ["--notify", NOTIFY]
    loop.answer("All is well.\nOUTCOME: verify-and-decrement fine")
    for _ in range(10):
        clock(days=1)
        loop.append("GET / 200")
        assert (loop.tick(), loop.tick()) == ("sent", "empty")
    loop.append("ERROR disk full")
    loop.answer("The disk is full.\nOUTCOME: dispatch reported")
    loop.run()
    assert (loop.status()["state"], loop.events, "The disk is full." in loop.notices[0]) == ("ok", ["reply"], True)


def test_log_watch_across_two_rotations(box):
    loop = LogWatch(box)
    loop.append("one")
    os.rename("app.log", "app.log.2")
    loop.append("two")
    compress("app.log.1.gz")
    loop.append("three")
    assert (loop.shown(), loop.shown()) == (["one", "two", "three"], [])


@pytest.mark.parametrize("has_successor", [True, False])
def test_log_watch_while_a_program_still_writes_to_the_renamed_file(box, has_successor):
    loop = LogWatch(box)
    with open("app.log", "a", buffering=1) as log:
        log.write("one\n")
        os.rename("app.log", "app.log.1")
        if has_successor:
            loop.append()
        assert (loop.shown(), loop.shown()) == (["one"], [])
        log.write("two\n")
    assert (loop.shown(), loop.shown()) == (["two"], [])


def test_a_copy_of_the_log_repeats_nothing(box):
    loop = LogWatch(box)
    loop.append("one")
    shutil.copy("app.log", "app.log.1")
    assert loop.shown() == ["one"]
    box.write("next", box.read("app.log") + "two\n")
    os.replace("next", "app.log")
    assert loop.shown() == ["two"]


def test_a_log_that_is_gone_fails_the_tick(box):
    loop = LogWatch(box)
    os.remove("app.log")
    result = box.cli("run", "payload.md", *loop.flags, "--", "agent")
    assert (result.exit_code, "app.log: No such file or directory" in result.stderr) == (3, True)


@pytest.mark.parametrize("padding", range(1960, 2010, 7))
def test_a_cut_splits_no_secret(box, padding):
    box.write("app.log", f"{'x' * padding} {TOKEN} {'y' * 5000} password: {TOKEN[4:]} {'z' * padding}\n")
    printed = box.cli("new-lines", "app.log").stdout
    assert ("[cut]" in printed, "a1B2" in printed) == (True, False)


def test_two_logs_share_a_cursor(box):
    def printed():
        return [box.cli("new-lines", name, "--cursor", "place").stdout for name in ("a.log", "b.log")]

    box.write("a.log", "one\r\n")
    box.write("b.log", b"caf\xe9\n")
    assert printed() == ["one\n", "caf\ufffd\n"]
    box.write("a.log", "one\r\ntwo\r\n")
    assert printed() == ["two\n", ""]


def test_only_a_cursor_is_overwritten(box, monkeypatch):
    box.write("app.log", "one\n")
    result = box.cli("new-lines", "app.log", "--cursor", "app.log")
    assert (result.exit_code, box.read("app.log")) == (2, "one\n")
    monkeypatch.setenv("PAYLOADLINT_CURSOR", str(box.write("place", "left by another query")))
    assert box.cli("new-lines", "app.log", "--cursor", str(box.work / "place")).stdout == "one\n"


def test_log_watch_when_an_empty_log_is_written_and_moved_out_of_sight(box):
    box.write("app.log", "")
    loop = Starter(box, "log-watch", "log=app.log")
    loop.tick()
    box.write("app.log", "FATAL\n")
    os.rename("app.log", "elsewhere")
    box.write("app.log", "next\n")
    assert (loop.tick(), loop.data) == ("sent", "[the log was replaced, so earlier lines may be missing]\nnext")


def test_log_watch_when_a_job_writes_the_same_log_again(box):
    loop = LogWatch(box)
    for night in (1, 2):
        box.write("app.log", "ERROR backup failed\n")
        os.utime("app.log", (night, night))
        assert (loop.shown()[-1:], loop.shown()) == (["ERROR backup failed"], [])
