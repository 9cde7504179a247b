"""`verify`: nothing counts as finished until the agent's work passes it."""

import signal

import pytest

from tests.support import TOKEN, Monitor, Task, fence, is_running, wait_for

CHECK = "echo >> checks; cat report; exit $(($(wc -c < report) > 0))"


def suite(box, report):
    box.write("report", report)


def test_a_failure_is_exit_8_and_goes_into_the_next_prompt(box):
    loop = Monitor(box, verify=CHECK)
    suite(box, "x\n" * 100_000 + f"FAILED test_login {TOKEN}\n")
    result = loop.run()
    assert (result.exit_code, "`verify` failed: exit status 1: FAILED test_login [masked]" in result.stderr) == (
        8,
        True,
    )
    assert (loop.status()["state"], loop.status()["no_change"], box.cli("status").exit_code) == ("unverified", 1, 1)
    assert (loop.log()[-1]["result"], loop.log()[-1]["verified"]) == ("sent", False)
    assert "=== Verify failed ===" in box.cli("show", "payload.md").stdout
    suite(box, "")
    assert (loop.run().exit_code, "x\nFAILED test_login [masked]\n```" in loop.prompt) == (0, True)
    assert (len(loop.prompt) < 6000, loop.status()["state"], loop.tick()) == (True, "ok", "unchanged")
    assert len(box.read("checks")) == 2


def test_it_is_no_reason_to_back_off_but_the_loop_still_parks(box):
    loop = Monitor(box, fence("cat data", "queue"), verify=CHECK, park_threshold=4)
    suite(box, "red")
    loop.agent(": > data; cat reply")
    assert [loop.run().exit_code for _ in range(6)] == [8, 8, 8, 8, 6, 0]
    assert (loop.events, "`verify` fails: exit status 1\nred" in loop.notices[0]) == (["stall"], True)


def test_a_loop_that_cannot_park_tells_of_it(box):
    loop = Task(box, verify="false")
    assert ([loop.run().exit_code for _ in range(5)], loop.events) == ([8] * 5, ["unverified"])


def test_until_finishes_nothing_until_it_passes(box):
    loop = Monitor(box, verify=CHECK, until="true; echo yes")
    suite(box, "red")
    assert (loop.run().exit_code, "red\n```" in loop.prompt) == (8, True)
    suite(box, "")
    assert (loop.tick(), loop.calls, "`verify` command passed" in loop.notices[0]) == ("done", 1, True)


def test_the_stop_word_must_be_said_again_after_a_failure(box):
    loop = Task(box, verify=CHECK, stop_on="DONE")
    results = []
    for report, reply in (("red", "DONE"), ("", "Fixed it."), ("", "DONE")):
        suite(box, report)
        loop.answer(reply)
        results.append((loop.run().exit_code, loop.status()["state"]))
    assert results == [(8, "unverified"), (0, "ok"), (0, "done")]


@pytest.mark.parametrize(("has_passed", "counts"), [(True, [2, 3, 4, 1]), (False, [2, 1, 2, 3])])
def test_progress_is_held_back_unless_it_has_never_passed(box, has_passed, counts):
    loop = Monitor(box, verify=CHECK, resend_after="0s")
    suite(box, "" if has_passed else "red")
    loop.run()
    seen = []
    for report in ("red", "red", "", ""):
        suite(box, report)
        loop.run()
        box.write("done", "1")
        seen.append(loop.status()["no_change"])
    assert seen == counts


@pytest.mark.parametrize(
    "script",
    [
        "false; true",
        "false | cat",
        "no-such-command",
        "sleep 60",
        "test -f absent",
        "test -f absent; true",
        "! true",
        "test -f absent && true",
        "grep -q x data || false",
        "ls absent && true; rm -f x",
        "ls absent & true & wait",
    ],
)
def test_any_failure_inside_it_fails_it(box, script):
    assert Task(box, verify=script, timeout="1s").run().exit_code == 8


@pytest.mark.parametrize("script", ["ls absent || true", "! grep -q TODO data", "yes | head -n 1", "echo slow >&2"])
def test_what_is_no_failure_passes(box, script):
    assert Task(box, verify=script).run().exit_code == 0


def test_it_runs_in_cwd_with_the_loops_values_as_text(box):
    box.write("app/data", "")
    loop = Task(box, verify="echo <label> > checked", cwd="app")
    box.program("agent", "cat > /dev/null")
    assert (loop.run("--set", "label=a; touch b").exit_code, box.read("app/checked")) == (0, "a; touch b\n")


def test_a_dry_run_and_a_loop_parked_by_hand_leave_it_out(box):
    loop = Monitor(box, verify=CHECK, until="cat done")
    suite(box, "")
    loop.run()
    box.write("done", "yes")
    assert "`until` said yes: yes, if `verify` passes" in loop.run("--dry-run").stderr
    box.cli("park", "payload.md")
    assert (loop.tick(), len(box.read("checks"))) == ("parked", 1)


def test_behind_render_it_runs_before_the_next_prompt(box):
    Monitor(box, verify=CHECK)
    suite(box, "red")
    assert ["red\n```" in box.cli("render", "payload.md").stdout for _ in range(2)] == [False, True]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_during_it_loses_nothing_and_repeats_no_work(box, how):
    loop = Task(box, verify="if [ ! -f pid ]; then echo $$ > pid; sleep 60; fi", stop_on="DONE")
    loop.answer("DONE")
    tick = loop.spawn()
    first_check = box.pid("pid")
    assert loop.status()["state"] == "running"
    tick.send_signal(how)
    tick.communicate()
    assert (loop.tick(), loop.calls, loop.events) == ("done", 1, ["done"])
    assert [entry["result"] for entry in loop.log()] == ["sent", "done"]
    wait_for(lambda: not is_running(first_check))


def test_a_check_that_never_passes_is_told_though_new_ids_keep_the_loop_going(box):
    loop = Task(box, verify="echo no such target; false", progress="cat -n calls", park_threshold=2, stop_after=5)
    box.write("calls", "")
    told = []
    for _ in range(6):
        loop.run()
        told.append(len(loop.events))
    assert (told, loop.events) == ([0, 0, 0, 1, 1, 2], ["unverified", "stop-after"])
    assert all("no such target" in notice for notice in loop.notices)


def test_one_that_cannot_be_parsed_calls_no_agent(box):
    loop = Task(box)
    result = loop.run("--no-check", "--verify", 'echo "')
    assert (result.exit_code, loop.calls, "`verify` cannot be run" in result.stderr) == (2, 0, True)
