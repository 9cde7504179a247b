"""What a loop's owner is told: notices, the ping and `status`."""

from tests.support import Monitor, fence


def failing(box, cause):
    box.write("query", f"echo '{cause}' >&2; exit 1")


def test_a_failure_a_new_cause_and_the_recovery(box, clock):
    loop = Monitor(box, "!sh query")
    for cause in [f"HTTP 502 at 10:0{n}, id 9f{n}e" for n in range(5)] + ["HTTP 401", "HTTP 502 at 1:11, id 1"] * 2:
        failing(box, cause)
        loop.run()
    assert (loop.events, "HTTP 401" in loop.notices[1]) == (["failing"] * 2, True)
    box.write("query", "echo fine")
    assert [loop.tick(), loop.tick(), loop.events[2:]] == ["sent", "unchanged", ["recovered"]]


def test_a_cause_that_is_always_new_is_no_flood(box, clock):
    loop = Monitor(box, "!sh query")
    for word in "abcdefghijkl":
        failing(box, word)
        loop.run()
    assert len(loop.notices) == 5
    clock(days=1)
    assert (loop.tick(), len(loop.notices)) == ("failed", 6)


def test_a_blip_that_nobody_heard_of_has_no_recovery(box):
    loop = Monitor(box, "!sh query")
    failing(box, "x")
    loop.run()
    box.write("query", "")
    assert (loop.tick(), loop.events) == ("sent", [])


def test_an_empty_queue_is_no_recovery_of_the_agent(box):
    loop = Monitor(box, fence("cat data", "queue"))
    loop.answer("", status=1)
    for content in ("a", "a", "a", ""):
        box.write("data", content)
        loop.run()
    assert loop.events == ["failing"]
    box.write("data", "b")
    loop.answer("OUTCOME: dispatch x")
    assert (loop.tick("--force"), loop.events) == ("sent", ["failing", "recovered"])


def test_unreadable_state_is_told_daily_and_so_is_its_return(box, clock):
    loop = Monitor(box, ping="echo $PAYLOADLINT_HEALTH >> pings")
    loop.run()
    path = box.state / "state.sqlite3"
    sound = path.read_bytes()
    path.write_bytes(b"garbage" * 1000)
    for hours in (1, 24, 1):
        assert loop.run().exit_code == 7
        clock(hours=hours)
    path.write_bytes(sound)
    for _ in range(2):
        loop.run()
    assert (loop.events, "is damaged" in loop.notices[0]) == (["state", "state", "recovered"], True)
    assert box.read("pings").split() == ["ok", "failing", "failing", "failing", "ok", "ok"]


def test_notify_is_told_the_event_and_the_loop(box):
    loop = Monitor(box, notify="echo $PAYLOADLINT_EVENT $PAYLOADLINT_LOOP > told")
    loop.answer("OUTCOME: escalate-park help")
    loop.run()
    assert box.read("told") == f"agent {loop.status()['id']}\n"


def test_an_escalation_behind_render_is_told_at_once(box):
    loop = Monitor(box)
    box.cli("render", "payload.md")
    box.cli("outcome", "payload.md", "escalate-park", "needs an admin")
    assert (loop.events, loop.log()[-1]["result"]) == (["agent"], "escalated")


def test_every_tick_pings_and_a_failed_ping_changes_nothing(box):
    loop = Monitor(box, "!cat <file>", ping="echo $PAYLOADLINT_HEALTH >> pings; echo oops >&2; exit 1")
    statuses = [loop.run().exit_code] + [loop.run("--set", "file=data").exit_code for _ in range(2)]
    box.cli("park", "payload.md")
    assert loop.run("--set", "file=data").output == ""
    box.cli("resume", "payload.md")
    (box.work / "data").unlink()
    statuses.append(loop.run("--set", "file=data").exit_code)
    assert (statuses, box.read("pings").split()) == ([2, 0, 0, 3], ["failing", "ok", "ok", "parked", "failing"])


def test_an_escalation_that_was_held_back_is_told_after_the_loop_has_moved_on(box, clock):
    loop = Monitor(box, fence("cat data", "queue"))
    for line in ("disk", "", "database", ""):
        box.write("data", line)
        loop.answer(f"OUTCOME: escalate-park the {line} is gone")
        loop.run()
    clock(hours=1)
    assert [loop.tick(), loop.tick(), loop.events] == ["empty", "empty", ["agent", "agent"]]
    assert 'The agent asks: "the database is gone"' in loop.notices[1]


def test_a_slip_in_the_front_matter_does_not_silence_its_notify(box):
    loop = Monitor(box)
    loop.run()
    box.write("payload.md", box.read("payload.md").replace("progress", "progres"))
    assert ([loop.run().exit_code for _ in range(3)], loop.events) == ([2] * 3, ["failing"])
