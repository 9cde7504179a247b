"""`status` and `run --every`, through a pipe and on a terminal."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from tests.support import PROGRAM, Monitor, Task

PAID = json.dumps({"type": "result", "result": "OUTCOME: dispatch merged one", "total_cost_usd": 0.25})


def on_a_terminal(*arguments, columns=80):
    """What the command wrote to a terminal of that width, and its exit status."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    environment |= {"TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen([*PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=environment) as command:
        os.close(theirs)
        written = b""
        with open(ours, "rb", buffering=0) as screen:
            try:
                while chunk := screen.read(4096):
                    written += chunk
            except OSError:  # Linux's way of saying that the other side has closed
                pass
    return written.decode().replace("\r\n", "\n"), command.returncode


@pytest.fixture
def loops(box):
    loop = Monitor(box)
    loop.answer(PAID)
    for done in ("", "", "1\n2\n"):
        box.write("done", done)
        loop.run("--name", "a-healthy-loop-that-has-a-long-name")
    loop.run("--name", "frozen")
    box.cli("park", "frozen")
    loop.answer("OUTCOME: escalate-park " + "the payments database is corrupt, " * 5)
    loop.run("--name", "logs")
    Task(box, "!sh query " + "--a-long-option " * 30)
    box.write("query", "echo HTTP 401: bad credentials >&2; exit 1")
    loop.run("--name", "digest")


def test_through_a_pipe_each_loop_has_a_line_and_what_needs_attention_comes_first(box, loops, monkeypatch):
    result = box.cli("status")
    *rows, totals = result.stdout.splitlines()
    assert [row.split()[1] for row in rows] == ["asking", "parked", "failing", "ok"]
    assert rows[1].endswith(f"parked by hand -> payloadlint resume {rows[1][:12]}")
    assert "HTTP 401: bad credentials" in rows[2]
    assert (result.exit_code, totals) == (1, "Last 24h: 4 agent calls, 1 saved, progress 2, $0.75")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[31m\x1b[1mfailing" in box.cli("status").stdout


def test_the_totals_cover_the_period_that_is_asked_for(box, clock):
    loop = Task(box)
    loop.answer(PAID)
    for _ in range(4):
        loop.run()
        clock(hours=10)
    totals = [box.json_lines("status", *flags)[0]["totals"] for flags in ([], ["--since", "7d"])]
    assert [(one["calls"], one["cost_usd"]) for one in totals] == [(2, 0.5), (4, 1)]


def test_totals_that_reach_past_the_log_say_so(box, monkeypatch):
    monkeypatch.setattr("payloadlint.store.base.JOURNAL_LENGTH", 2)
    monkeypatch.setattr("payloadlint.cli.status.JOURNAL_LENGTH", 2)
    loop = Task(box)
    for _ in range(3):
        loop.run()
    assert "Last 24h, at least: 2 agent calls" in box.cli("status").stdout


@pytest.mark.parametrize("columns", [50, 80, 200])
def test_on_a_terminal_it_fits_and_has_a_strip_of_ticks(box, loops, columns):
    screen, status = on_a_terminal("status", columns=columns)
    assert (status, max(map(len, screen.splitlines())) <= columns) == (1, True)
    rows = [line.split() for line in screen.splitlines() if re.match(r"[0-9a-f]{12} ", line)]
    assert [(row[1], row[3]) for row in rows] == [("asking", "!"), ("parked", "#"), ("failing", "x"), ("ok", "#.#")]
    assert f"-> payloadlint resume {rows[0][0]} -m" in screen


def test_every_shows_what_it_is_doing_on_a_terminal_and_ends_with_a_summary(box):
    loop = Task(box, progress="cat done", until="grep -q 2 done")
    loop.answer(PAID)
    loop.agent("printf thinking >&2; sleep 0.8; wc -l < calls >> done; cat reply")
    screen, status = on_a_terminal("run", "payload.md", "--every", "2s", "--", "agent")
    assert re.search(r"cycle 2 \| the agent is working \ds \| progress 0 \| \$0.25", screen)
    assert re.search(r"cycle 1: sent after \d+s -> dispatch merged one \[\$0.25\]\n", screen)
    assert re.search(r"Done after 3 ticks in \w+: 2 agent calls, 0 saved, progress 2, \$0.50\n$", screen)
    assert (status, screen.count(PAID + "\n")) == (0, 2)


def test_every_prints_only_the_replies_through_a_pipe(box):
    loop = Task(box, stop_on="DONE")
    loop.answer("DONE")
    assert loop.run("--every", "1s").output == "DONE\n"
