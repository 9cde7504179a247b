"""Overlaps, hangs, signals and a full disk, with real processes."""

import os
import resource
import signal
import tempfile
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from freezegun import freeze_time

from tests.support import Monitor, is_running, wait_for
from tests.tools.stress import kill_at_random, run_at_once

WAITS = "echo $$ > pid; until [ -f go ]; do sleep 0.02; done; cat reply"


def test_eight_ticks_at_once(box, each_store):
    loop = Monitor(box)
    loop.agent(WAITS)
    started = [loop.spawn() for _ in range(8)]
    wait_for(lambda: sum(tick.poll() is not None for tick in started) == 7)
    box.write("go", "")
    assert sorted(tick.communicate() for tick in started)[:7] == [("", "")] * 7
    assert (loop.calls, Counter(entry["result"] for entry in loop.log())) == (1, {"sent": 1, "busy": 7})


def test_a_detached_worker_lives_on_and_can_still_write(box):
    loop = Monitor(box)
    loop.agent("(until [ -f go ]; do sleep 0.02; done; echo late; echo late >&2; echo alive > worker) & cat reply")
    assert loop.spawn().communicate()[0].startswith("OUTCOME")
    assert loop.tick() == "unchanged"
    box.write("go", "")
    assert wait_for(lambda: box.read("worker")) == "alive\n"


def test_an_agent_that_hangs_without_reading(box):
    loop = Monitor(box, max_bytes=250_000)
    box.write("data", "x" * 200_000)
    box.program("agent", "echo $$ > pid; exec sleep 600")
    result = loop.run("--timeout", "1s")
    assert (result.exit_code, "timed out" in result.stderr, is_running(box.pid("pid"))) == (4, True, False)
    loop.answer("OUTCOME: dispatch x")
    assert (loop.tick(), "was interrupted" in loop.prompt) == ("sent", True)


def test_sigterm_ends_the_agent(box):
    loop = Monitor(box)
    loop.agent(WAITS)
    tick = loop.spawn()
    agent = box.pid("pid")
    tick.send_signal(signal.SIGTERM)
    tick.communicate()
    assert (tick.returncode, is_running(agent)) == (143, False)
    box.write("go", "")
    assert (loop.tick(), "interrupted" in loop.prompt) == ("sent", True)
    assert (loop.tick("--force"), "interrupted" in loop.prompt) == ("sent", False)


def test_sigint_ends_the_queries(box):
    box.write("payload.md", "!echo $$ > pid; sleep 600")
    tick = box.spawn(
        "render", "payload.md", "--no-check", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    query = box.pid("pid")
    tick.send_signal(signal.SIGINT)
    assert (tick.communicate()[0], tick.returncode, is_running(query)) == ("", 130, False)


def test_the_agent_of_a_killed_tick_keeps_the_loop_busy(box):
    loop = Monitor(box)
    loop.agent(WAITS)
    tick = loop.spawn()
    agent = box.pid("pid")
    tick.kill()
    tick.communicate()
    assert (loop.tick("--force"), loop.status()["state"]) == ("busy", "failing")
    box.write("go", "")
    wait_for(lambda: not is_running(agent))
    loop.run()
    assert [entry["result"] for entry in loop.log()] == ["failed", "busy", "sent"]
    assert "was interrupted and may already have acted" in loop.prompt
    assert list(Path(tempfile.gettempdir()).glob(f"payloadlint-{loop.status()['id']}-*")) == []


def test_an_orphan_is_ended_at_its_timeout(box):
    loop = Monitor(box)
    loop.agent("echo $$ > pid; kill -9 $PPID; exec sleep 600")
    loop.spawn("--timeout", "1s").communicate()
    loop.answer("OUTCOME: dispatch x")
    wait_for(lambda: loop.tick() == "sent")
    assert not is_running(box.pid("pid"))


WRAPPER = """
setsid sh -c 'echo $$ > worker; until [ -f go ]; do sleep 0.02; done' > /dev/null 2>&1 &
echo $$ > wrapper; sh -c 'echo $$ > pid; exec sleep 600'; true
"""
needs_proc = pytest.mark.skipif(not os.path.exists("/proc/self"), reason="a session's members are read from /proc")


@needs_proc
@pytest.mark.parametrize("tick_is_killed_too", [False, True])
def test_a_killed_wrapper_never_leaves_two_agents(box, tick_is_killed_too):
    loop = Monitor(box)
    loop.agent(WRAPPER)
    tick = loop.spawn()
    agent, worker = box.pid("pid"), box.pid("worker")
    if tick_is_killed_too:
        tick.kill()
        tick.wait()
    os.kill(box.pid("wrapper"), signal.SIGKILL)
    tick.communicate()
    loop.answer("OUTCOME: dispatch x")
    with freeze_time(timedelta(minutes=1), tick=True):
        assert loop.tick() == ("busy" if tick_is_killed_too else "sent")
    with freeze_time(timedelta(minutes=21), tick=True):
        loop.run()
    assert (is_running(agent), is_running(worker), "was interrupted" in loop.prompt) == (False, True, True)
    box.write("go", "")


@pytest.mark.parametrize("hangs_in", ["the agent", "a query"])
def test_a_loop_that_stays_busy_needs_attention(box, hangs_in):
    loop = Monitor(box, "!cat data" if hangs_in == "the agent" else f"!{WAITS} > /dev/null")
    loop.agent(WAITS)
    tick = loop.spawn("--no-check")
    box.pid("pid")
    assert (loop.tick(), box.cli("status").exit_code) == ("busy", 0)
    assert box.cli("forget", "payload.md").exit_code == 2
    with freeze_time(timedelta(minutes=21)):
        assert (loop.status()["state"], loop.status()["cause"].endswith("past its timeout")) == ("failing", True)
        assert [loop.tick(), loop.tick(), loop.events] == ["busy", "busy", ["failing"]]
    box.write("go", "")
    tick.communicate()
    with freeze_time(timedelta(minutes=21)):
        assert loop.status()["state"] == "ok"


def test_a_signal_ends_a_write_that_nobody_reads(box):
    box.write("payload.md", "word " * 40_000)
    tick = box.spawn("render", "payload.md", "--no-check")
    tick.stdout.buffer.read(1)
    tick.send_signal(signal.SIGTERM)
    assert tick.wait() == 143
    tick.communicate()


def test_a_full_disk_starts_no_agent_and_leaves_the_state_whole(box):
    loop = Monitor(box)
    loop.run()
    full = box.spawn(
        "run",
        "payload.md",
        "--force",
        "--",
        "agent",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    assert "cannot write the state" in full.communicate()[1]
    assert (full.returncode, loop.calls, loop.tick(), loop.status()["cycle"]) == (7, 1, "unchanged", 2)


def test_a_reader_that_goes_away_does_not_lose_the_tick(box):
    loop = Monitor(box)
    tick = loop.spawn()
    tick.stdout.close()
    assert (tick.stderr.read(), tick.wait(), loop.log()[-1]["result"]) == ("", 0, "sent")


def test_kills_at_random_moments(box, each_store):
    assert kill_at_random(box.root / "stress", 6) == []


def test_many_loops_on_one_state(box, each_store):
    assert run_at_once(box.root / "stress", 6, rounds=2) == []


def test_a_tick_under_a_locale_that_is_not_utf_8(box):
    loop = Monitor(box)
    box.write("data", "café ✅\n")
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    tick = box.spawn("run", "payload.md", "--", "sh", "-c", "cat > prompt; echo 'OUTCOME: dispatch ✅'", env=env)
    assert (tick.communicate(), tick.returncode) == (("OUTCOME: dispatch ✅\n", ""), 0)
    assert "café ✅" in box.read("prompt")
    assert loop.log()[-1]["result"] == "sent"
