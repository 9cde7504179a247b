"""Loops that finish, are forgotten or run in the foreground, and what tasks honour."""

import pytest

import payloadlint
from tests.support import Monitor, Task, fence


@pytest.mark.parametrize("kind", [Monitor, Task])
def test_done_runs_nothing_until_resume(box, clock, kind, each_store):
    loop = kind(box, "!sh query", until="cat finished")
    box.write("query", "echo ran >> ran")
    box.write("finished", "[]\n")
    assert loop.tick() == "sent"
    box.write("finished", "MERGED\n")
    assert (loop.run().exit_code, loop.log()[-1]["reason"]) == (0, "`until` said yes: MERGED")
    (box.work / "finished").unlink()
    clock(days=60)
    assert (loop.tick("--force"), loop.events, loop.calls, box.read("ran")) == ("done", ["done"], 1, "ran\n")
    assert (box.cli("status").exit_code, loop.status()["state"], loop.status()["cycle"]) == (0, "done", 2)
    assert (box.cli("render", "payload.md").exit_code, payloadlint.render("payload.md")) == (0, "")
    box.cli("resume", "payload.md")
    assert loop.run().exit_code == 3
    box.write("finished", "")
    assert loop.tick() == "sent"
    box.write("finished", "again")
    assert (loop.tick(), loop.events) == ("done", ["done", "done"])


def test_a_parked_loop_can_finish(box):
    loop = Monitor(box, until="cat done")
    loop.run()
    box.cli("park", "payload.md")
    box.write("done", "yes")
    assert (loop.tick(), box.cli("status").exit_code) == ("done", 0)


def test_a_task_honours_queue_and_park(box):
    loop = Task(box, fence("cat data", "queue"))
    assert [loop.tick(), loop.tick()] == ["sent", "sent"]
    box.cli("park", "payload.md")
    assert loop.tick() == "parked"
    box.cli("resume", "payload.md")
    box.write("data", "[]")
    assert loop.tick() == "empty"


def test_a_task_honours_max_sends(box):
    loop = Task(box, max_sends=2)
    assert ([loop.tick() for _ in range(4)], loop.events) == (["sent", "sent", "held", "held"], ["max-sends"])


def test_a_stalled_monitor_that_can_no_longer_stall_is_sent(box):
    loop = Monitor(box, park_threshold=1, resend_after="0s")
    assert [loop.tick(), loop.tick(), loop.tick()] == ["sent", "escalated", "parked"]
    assert (Task(box).tick(), loop.status()["state"]) == ("sent", "ok")


def test_every_goes_on_through_failures_until_done(box):
    loop = Monitor(box, "!sh query", until="cat done", resend_after="0s")
    box.write("query", "[ -f warm ] || { : > warm; exit 9; }")
    loop.agent("case $(wc -l < calls) in *1) exit 1;; *3) echo 1 > done;; esac; cat reply")
    assert loop.run("--every", "10ms").exit_code == 0
    assert [tick["result"] for tick in loop.log()] == ["failed", "failed", "sent", "sent", "done"]
    assert "nothing to do: the loop is done" in loop.run("--every", "1h").stderr


def test_every_ends_when_the_loop_parks(box):
    loop = Monitor(box, park_threshold=2, resend_after="0s")
    results = [loop.run("--every", "10ms") for _ in range(2)]
    assert [result.exit_code for result in results] == [6, 6]
    assert "the loop is parked (no progress in 2 ticks)" in results[0].stderr
    assert (loop.calls, "payloadlint resume" in loop.run("--every", "1h").stderr) == (3, True)


def test_every_ends_on_bad_usage(box):
    assert Monitor(box, "!cat <file>").run("--every", "1h").exit_code == 2


def test_forget(box, each_store):
    loop = Monitor(box)
    for name in "abc":
        loop.run("--name", name)
    assert box.cli("forget", "a", "nosuch").exit_code == 2
    assert box.cli("forget", "a", "b", "a").stdout == "Forgot a.\nForgot b.\n"
    assert loop.status()["name"] == "c"
    loop.run("--name", "a")
    assert (len(box.cli("log", "a").stdout.splitlines()), "- cycle: 1\n" in loop.prompt) == (1, True)


@pytest.mark.parametrize(
    ("until", "no", "yes"),
    [
        *(
            ("cat answer", no, "true")
            for no in ("", "[]", "{ }", "null", "false", "False", "no", "0", '""', "true\nfalse")
        ),
        ("cat answer", "[\n]", "[0]"),
        ("cat answer", '"done"\nnull', '{"state": "done", "codes": [\n  0\n]}'),
        ("grep -c ready answer", "waiting", "ready"),
        ("test -s answer", "", "x"),
        ("[ -s answer ]", "", "x"),
        ('[[ "$(cat answer)" = ready ]]', "waiting", "ready"),
        ("grep -qx ready answer", "not ready", "ready"),
    ],
)
def test_until_needs_a_yes(box, until, no, yes):
    loop = Monitor(box, until=until)
    results = []
    for answer in (no, yes):
        box.write("answer", answer)
        results.append(loop.tick("--no-check"))
    assert results == ["sent", "done"]


@pytest.mark.parametrize("until", ["true", "ls > /dev/null", "test -f data && test -f done", "grep -q x data || true"])
def test_the_status_of_any_other_until_is_no_yes(box, until):
    assert Monitor(box, until=until).tick("--no-check") == "sent"


def test_a_test_that_could_not_be_made_is_a_failure(box):
    assert Monitor(box, until="grep -q ready absent").run().exit_code == 3


@pytest.mark.parametrize(
    "until",
    [
        "grep -q TODO absent || echo done",
        "if grep -q TODO absent 2>/dev/null; then echo no; else echo yes; fi",
        "api || echo FAILED",
    ],
)
def test_a_yes_that_follows_an_error_is_a_failure(box, until):
    box.program("api", "exit 22")
    loop = Monitor(box, until=until)
    result = loop.run("--no-check")
    assert (result.exit_code, loop.status()["state"]) == (3, "failing")
    assert "so that does not finish the loop" in result.stderr


@pytest.mark.parametrize(
    ("until", "result"),
    [
        ("grep -q TODO data || echo done", "done"),
        ("sh -c 'exit 1' || echo done", "done"),
        ("ls lock 2>/dev/null || echo gone", "done"),
        ("set +e; api; [ $? = 22 ] && echo yes", "done"),
        ("if api; then echo yes; else echo no; fi", "sent"),
    ],
)
def test_a_failure_that_is_an_answer_still_counts(box, until, result):
    box.program("api", "exit 22")
    assert Monitor(box, until=until).tick("--no-check") == result
