"""Nothing that needs the owner is lost, and the owner can answer."""

import json
import shlex
import signal

import pytest

from tests.support import NOTIFY, PROGRAM, TOKEN, Monitor, Task, fence, is_running, wait_for

ONLINE = f"test -f online && {{ {NOTIFY}; }}"
PING = "echo $PAYLOADLINT_HEALTH > ping"


def escalate(loop, text):
    loop.answer(f"OUTCOME: escalate-park {text}")
    return loop.run("--force")


def test_every_escalation_is_told_and_stays_in_status_until_resume(box, clock, each_store):
    loop = Monitor(box, ping=PING)
    faults = ["disk is full", "payments database is corrupt", "certificate has expired"]
    for fault in faults:
        escalate(loop, fault)
        clock(minutes=10)
    box.write("done", "1")
    loop.answer("OUTCOME: verify-and-decrement routine")
    for _ in range(4):
        loop.run()
        clock(minutes=10)
    assert [[fault in notice for fault in faults] for notice in loop.notices] == [[1, 0, 0], [0, 1, 1]]
    status = box.cli("status")
    assert (status.exit_code, all(fault in status.stdout for fault in faults)) == (1, True)
    assert (loop.status()["state"], box.read("ping")) == ("asking", "parked\n")
    box.cli("resume", "payload.md")
    assert (loop.tick(), loop.status()["state"], loop.status()["escalations"]) == ("sent", "ok", [])


@pytest.mark.parametrize("ending", ["resume", "park", "done", "every"])
def test_an_escalation_does_not_wait_for_an_hour_that_may_never_come(box, clock, ending):
    loop = Monitor(box, until="test -f finished")
    escalate(loop, "first")
    if ending == "every":
        loop.answer("OUTCOME: escalate-park second")
        loop.run("--force", "--every", "1s")
    else:
        escalate(loop, "second")
        box.write("finished", "") if ending == "done" else box.cli(ending, "payload.md")
        loop.run()
    assert 'The agent asks: "second"' in loop.notices[1]


@pytest.mark.parametrize(
    "script",
    [
        "echo OUTCOME: escalate-park help; exit 1",
        "echo OUTCOME: escalate-park help; echo OUTCOME: dispatch x",
        f"{shlex.join(PROGRAM)} outcome payload.md escalate-park help; kill -9 $PPID",
    ],
)
def test_an_escalation_outlasts_the_failure_of_its_tick(box, script):
    loop = Monitor(box)
    loop.agent(script)
    loop.spawn().communicate()
    loop.answer("OUTCOME: dispatch x")
    wait_for(lambda: loop.tick() == "sent")
    assert (loop.events, loop.status()["escalations"][0]["text"]) == (["agent"], "help")


def test_an_answer_is_text_and_is_shown_until_a_tick_that_showed_it_completes(box):
    loop = Monitor(box, fence("cat data", "queue"))
    escalate(loop, "Postgres or SQLite?")
    box.write("data", "")
    box.cli("resume", "payload.md", "-m", f"Postgres <cycle>.\n```\n!touch ran\n\x1b[31m{TOKEN}")
    shown = []
    for status in (1, 0):
        loop.answer("OUTCOME: dispatch x", status)
        loop.run()
        shown.append("````text\nPostgres <cycle>.\n```\n!touch ran\n[masked]\n````" in loop.prompt)
    assert (shown, loop.tick(), (box.work / "ran").exists()) == ([True, True], "empty", False)
    assert TOKEN not in (box.state / "state.sqlite3").read_text("latin-1")


def test_an_answer_that_comes_while_the_agent_runs_is_kept_for_the_next_tick(box):
    loop = Task(box)
    loop.agent(f"[ -f said ] || {shlex.join(PROGRAM)} resume payload.md -m Later. > said")
    shown = []
    for _ in range(3):
        loop.run()
        shown.append("Later." in loop.prompt)
    assert shown == [False, True, False]


@pytest.mark.parametrize(
    ("kind", "reply", "is_forwarded"),
    [
        (Task, "The digest.", True),
        (Task, "Nothing.\nOUTCOME: verify-and-decrement", False),
        (Task, "", False),
        (Monitor, "A fault.\nOUTCOME: dispatch reported", True),
        (Monitor, "Nothing.\nOUTCOME: verify-and-decrement", False),
        (Monitor, "No outcome.", False),
    ],
)
def test_a_reply_that_did_something_is_forwarded(box, kind, reply, is_forwarded):
    loop = kind(box, notify_replies=True)
    loop.answer(reply)
    loop.run()
    assert (loop.events, reply in "".join(loop.notices) or not is_forwarded) == (
        ["reply"] if is_forwarded else [],
        True,
    )


def test_notices_wait_in_order_while_notify_fails_and_replies_come_last(box, clock, each_store):
    loop = Monitor(box, notify=ONLINE, notify_replies=True, max_sends=2)
    loop.answer(f"Found {TOKEN} $(touch ran).\nOUTCOME: dispatch reported")
    loop.run()
    assert (loop.status()["state"], loop.status()["notices_waiting"]) == ("failing", 1)
    escalate(loop, "help")
    loop.run()
    box.write("online", "")
    loop.run()
    assert (loop.events, loop.calls, loop.status()["notices_waiting"]) == (["agent", "max-sends", "reply"], 2, 0)
    assert ("Found [masked] $(touch ran)." in loop.notices[2], (box.work / "ran").exists()) == (True, False)


def test_the_queue_is_bounded_and_says_what_it_dropped(box, monkeypatch):
    monkeypatch.setattr("payloadlint.loop.policy.outbox._MOST_REPLIES", 2)
    loop = Monitor(box, notify=ONLINE, notify_replies=True)
    escalate(loop, "help")
    for number in range(5):
        loop.answer(f"OUTCOME: dispatch number {number}")
        loop.run("--force")
    box.write("online", "")
    loop.run()
    assert (loop.events, "dropped the oldest 3" in loop.notices[0]) == (["dropped", "agent", "reply", "reply"], True)
    assert "number 3" in loop.notices[2]


def test_a_denial_needs_attention_until_a_complete_tick_has_none(box):
    loop = Task(box, ping=PING)
    said = {"type": "result", "result": "Done."}
    loop.answer(json.dumps(said | {"permission_denials": [{"tool_name": "Edit"}]}))
    assert (loop.tick(), box.cli("status").exit_code, box.read("ping")) == ("sent", 1, "failing\n")
    loop.answer("", status=1)
    assert (loop.tick(), loop.status()["denied"]) == ("failed", ["Edit"])
    loop.answer(json.dumps(said))
    assert (loop.tick(), box.cli("status").exit_code) == ("sent", 0)


@pytest.mark.parametrize(("gaps", "events"), [((1440, 1440), ["failing", "recovered"]), ((5, 480), [])])
def test_one_failure_is_told_if_ticks_are_an_hour_or_more_apart(box, clock, gaps, events):
    loop = Task(box)
    for status, minutes in zip((0, 0, 1, 0), (*gaps, gaps[0], 0), strict=True):
        loop.answer("x", status)
        loop.run()
        clock(minutes=minutes)
    assert loop.events == events


def test_resume_all_only_undoes_park(box):
    loop = Monitor(box)
    loop.run("--name", "quiet")
    loop.answer("OUTCOME: escalate-park help")
    loop.run("--name", "asks")

    def states():
        return {one["name"]: (one["state"], one["no_change"]) for one in box.json_lines("status")[0]["loops"]}

    assert box.cli("park", "--all").stdout == "Parked asks.\nParked quiet.\n"
    assert states() == {"asks": ("asking", 1), "quiet": ("parked", 1)}
    box.cli("resume", "--all")
    assert states() == {"asks": ("asking", 1), "quiet": ("ok", 1)}
    assert [
        box.cli(*words).exit_code for words in (["park"], ["park", "quiet", "nosuch"], ["resume", "--all", "-mx"])
    ] == [2] * 3
    box.cli("resume", "asks", "quiet")
    assert states() == {"asks": ("ok", 0), "quiet": ("ok", 0)}


def test_park_says_that_an_agent_still_runs_and_can_end_it(box, each_store):
    loop = Task(box, verify="touch verified")
    loop.agent("echo $$ > pid; sleep 60; touch deployed")
    tick = loop.spawn()
    agent = box.pid("pid")
    assert ("still running" in box.cli("park", "payload.md").stdout, is_running(agent)) == (True, True)
    assert "Its agent was ended." in box.cli("park", "payload.md", "--kill").stdout
    assert ("ended by `park --kill`" in tick.communicate()[1], is_running(agent)) == (True, False)
    assert [(box.work / name).exists() for name in ("deployed", "verified")] == [False, False]


def test_every_waits_for_resume_after_park(box):
    loop = Task(box, stop_after=1)
    loop.run("--no-check", "--stop-after", "5")
    box.cli("park", "payload.md")
    ticks = loop.spawn("--every", "50ms")
    try:
        wait_for(lambda: len(loop.log()) > 3)
        box.cli("resume", "payload.md")
        said = ticks.communicate(timeout=60)[1]
    finally:
        ticks.send_signal(signal.SIGTERM)
    assert (ticks.returncode, loop.calls, said.count("parked by hand")) == (6, 2, 1)


def test_a_loop_whose_every_has_ended_is_soon_overdue_after_resume(box, clock):
    loop = Task(box)
    loop.answer("OUTCOME: escalate-park help")
    loop.run("--every", "10s")
    clock(days=1)
    assert "overdue" not in box.cli("status").stdout
    assert "start that again" in box.cli("resume", "payload.md").stdout
    assert loop.status()["state"] == "overdue"


def test_a_draft_is_tried_with_the_state_of_a_loop(box):
    loop = Monitor(box, "!cat <file>")
    loop.run("--set", "file=data", "--name", "live")
    box.cli("park", "live")
    box.write("data", "two\n")
    box.write("draft.md", box.read("payload.md") + "Be brief.\n")
    before = (box.state / "state.sqlite3").read_bytes()
    prompt = box.cli("run", "draft.md", "--dry-run", "--as", "live").stdout
    assert all(part in prompt for part in ("- cycle: 2\n", "Be brief.", "- one\n+ two", "verify-and-decrement looked"))
    assert box.cli("run", "draft.md", "--as", "live", "--", "agent").exit_code == 2
    assert (box.state / "state.sqlite3").read_bytes() == before


def test_the_log_of_several_loops_is_in_order_of_time(box, clock):
    loop = Task(box)
    for name in "abab":
        loop.run("--name", name)
        clock(hours=5)
    assert [line.split()[1:3] for line in box.cli("log", "--all", "--since", "16h").stdout.splitlines()] == [
        ["b", "1"],
        ["a", "2"],
        ["b", "2"],
    ]
    assert len({tick["loop"] for tick in box.json_lines("log", "a", "b")}) == 2


def test_an_answer_reaches_the_agent_before_until_finishes_the_loop(box):
    loop = Task(box, until="test -f data")
    assert loop.tick() == "done"
    box.cli("resume", "payload.md", "-m", "Also add a README.")
    assert ([loop.tick(), loop.tick()], "Also add a README." in loop.prompt) == (["sent", "done"], True)


def test_a_done_loop_whose_notice_is_undelivered_needs_attention(box):
    loop = Monitor(box, until="test -f data", notify=ONLINE)
    assert (loop.tick(), loop.status()["state"]) == ("done", "failing")
    box.write("online", "")
    assert (loop.tick(), loop.status()["state"], loop.events) == ("done", "done", ["done"])


def test_park_reaches_a_loop_in_the_queries_of_its_first_tick(box):
    loop = Task(box, "!sh query")
    box.write("query", f"{shlex.join(PROGRAM)} park --all")
    assert (loop.tick(), loop.calls) == ("parked", 0)


def test_a_signal_keeps_what_the_agent_has_said(box):
    loop = Task(box, verify="touch verified")
    loop.agent("echo Filed issue 12; echo OUTCOME: escalate-park the database is corrupt; echo $$ > pid; sleep 60")
    tick = loop.spawn()
    assert (tick.stdout.readline(), tick.stdout.readline()[:8]) == ("Filed issue 12\n", "OUTCOME:")
    tick.terminate()
    tick.communicate()
    assert (tick.returncode, loop.status()["state"], (box.work / "verified").exists()) == (143, "asking", False)
    loop.answer("Fine.")
    assert (loop.tick(), "> Filed issue 12" in loop.prompt, loop.events) == ("sent", True, ["agent"])
    assert [entry["reason"] for entry in loop.log()] == ["interrupted by a signal", "no tick has completed yet"]


def denial(reply):
    return json.dumps({"type": "result", "result": reply, "permission_denials": [{"tool_name": "Edit"}]})


def test_a_batch_with_a_denial_comes_back_after_resume(box):
    loop = Monitor(box, fence("cat data", "key=id batch=5"))
    box.write("data", '[{"id": 1}, {"id": 2}]')
    loop.answer(denial("OUTCOME: dispatch labelled"))
    assert [loop.tick(), loop.tick(), loop.status()["set_aside"]] == ["sent", "empty", ["1", "2"]]
    assert "set aside, since tool calls were denied: 1, 2" in box.cli("status").stdout
    assert "recheck" not in loop.prompt
    box.cli("resume", "payload.md")
    loop.answer("OUTCOME: dispatch labelled")
    assert [loop.tick(), loop.tick(), loop.status()["state"]] == ["sent", "empty", "ok"]


def test_a_denial_needs_attention_though_the_loop_is_done(box):
    loop = Task(box, ping=PING, stop_on="DONE")
    loop.answer(denial("DONE"))
    assert (loop.tick(), loop.status()["state"], box.read("ping")) == ("done", "denied", "failing\n")


@pytest.mark.parametrize("during", ["agent", "verify"])
def test_a_stop_word_does_not_finish_a_loop_whose_answer_is_unseen(box, during):
    answer = f"[ -f answered ] || {{ touch answered; {shlex.join(PROGRAM)} resume payload.md -m Postgres; }}"
    loop = Task(box, stop_on="DONE", verify=answer if during == "verify" else "true")
    loop.agent(f"{answer if during == 'agent' else ':'} >&2; echo DONE")
    assert [loop.tick(), loop.tick(), "Postgres" in loop.prompt] == ["sent", "done", True]


def test_resume_shows_a_question_that_no_notice_has_told(box, clock):
    loop = Monitor(box)
    escalate(loop, "the disk is full")
    escalate(loop, "the database is corrupt")
    said = box.cli("resume", "payload.md").stdout
    assert ("the disk" in said, "the database is corrupt" in said) == (False, True)
    loop.answer("OUTCOME: dispatch x")
    loop.run()
    assert ("the database is corrupt" in loop.notices[1], "is parked" in loop.notices[1]) == (True, False)


def test_a_forwarded_reply_says_that_its_work_failed_the_check(box):
    loop = Task(box, notify_replies=True, verify="cat report; grep -q green report")
    loop.answer("I fixed it all")
    for report in ("2 tests fail", "green"):
        box.write("report", report)
        loop.run()
    assert ["2 tests fail" in notice for notice in loop.notices] == [True, False]


def test_a_stalled_task_is_told_with_the_end_of_its_reply(box):
    loop = Task(box, progress="true", park_threshold=1)
    loop.answer("Blocked: the deploy key is revoked")
    assert [loop.tick(), loop.tick(), loop.events] == ["sent", "escalated", ["stall"]]
    assert all("the deploy key is revoked" in text for text in (loop.notices[0], loop.status()["cause"]))


@pytest.mark.parametrize(("failures", "events"), [(2, ["done"]), (9, [])])
def test_every_retries_its_last_notices_before_it_exits(box, monkeypatch, failures, events):
    monkeypatch.setattr("payloadlint.loop.tick.repeating.PAUSES_BEFORE_RETRIES", (0, 0, 0))
    notify = f"echo >> tries; [ $(wc -l < tries) -gt {failures} ] && echo $PAYLOADLINT_EVENT >> events"
    loop = Monitor(box, notify=notify, stop_on="DONE")
    loop.answer("DONE")
    result = loop.run("--every", "1s")
    assert (result.exit_code, loop.events, "still fails" in result.stderr) == (0, events, not events)


def test_a_draft_of_a_plain_prompt_needs_no_flag(box):
    box.write("PROMPT.md", "Do the next task.\n")
    box.write("draft.md", "Do the next task, and test it.\n")
    box.cli("run", "PROMPT.md", "--", "true")
    result = box.cli("run", "draft.md", "--dry-run", "--as", "PROMPT.md")
    assert (result.exit_code, "and test it" in result.stdout, "- cycle: 2\n" in result.stdout) == (0, True, True)
