"""The guards that any prompt gets: plain prompts, the stop word, the caps, and parking for tasks."""

import pytest

from tests.support import FRAME, NOTIFY, TOKEN, Monitor, Task, fence

STOP = "<promise>COMPLETE</promise>"
PLAIN = "Read PLAN.md and do the next task.\n"
FRAME_START = "\n\nTick frame:\n- now: "


class Ralph(Task):
    """An unedited prompt, with all else on the command line."""

    def __init__(self, box, *flags, text=PLAIN, path="PROMPT.md"):
        super().__init__(box)
        self.path, self.flags = path, ("--notify", NOTIFY, *flags)
        box.write(path, text)
        self.answer("Did one.")

    def run(self, *flags):
        return self.box.cli("run", self.path, *self.flags, *flags, "--", "agent")

    def log(self):
        return self.box.json_lines("log", self.path)

    def status(self):
        return self.box.json_lines("status", self.path)[0]["loops"][0]


def test_a_plain_prompt_is_sent_word_for_word_and_then_a_frame(box):
    text = f"---\ntitle: x\n---\nFill <cycle> {{{{ now }}}} $1 $ARGUMENTS with {TOKEN}.\n\n<!-- kept -->"
    loop = Ralph(box, text=text + "\n")
    assert loop.run().exit_code == 0
    assert loop.prompt.startswith(text + FRAME_START)
    assert loop.prompt.endswith("\n- cycle: 1\n- last-action-timestamp: never\n")
    assert TOKEN not in (box.state / "state.sqlite3").read_text("latin-1") + loop.run("--dry-run").stdout


@pytest.mark.parametrize("text", ["!touch ran\n!`touch ran`", FRAME + "- park-threshold: <N>", "```!\ntouch ran"])
def test_any_text_is_plain_with_the_flag(box, text):
    loop = Ralph(box, "--host", "verbatim", text=text, path="notes.md")
    assert (loop.run().exit_code, loop.prompt.startswith(text + FRAME_START)) == (0, True)
    assert (loop.status()["kind"], (box.work / "ran").exists()) == ("task", False)


def test_the_error_on_a_bare_text_names_the_flag(box):
    result = Ralph(box, path="notes.md").run()
    assert (result.exit_code, "add --host verbatim" in result.stderr) == (1, True)


def test_a_slash_command_gets_no_frame_and_our_settings_are_not_sent(box):
    loop = Ralph(box, text="---\npayloadlint: {host: verbatim}\n---\n/queue 41\n")
    assert (loop.run().exit_code, loop.prompt) == (0, "/queue 41\n")


def test_a_stale_claim_still_stops_a_plain_prompt(box):
    assert Ralph(box, text=PLAIN + "PR 41 is blocked.\n").run().exit_code == 1


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (f"All done.\n{STOP}\n\n", "done"),
        (f"**{STOP}**", "done"),
        (f"{STOP}\nOUTCOME: dispatch the last one", "done"),
        (f"{STOP}\nOUTCOME: escalate-park but the token is revoked", "escalated"),
        (f"I will not say {STOP}", "sent"),
        (f"{STOP}\nis what I say when I am done.", "sent"),
        (f"```\n{STOP}\n```", "sent"),
    ],
)
def test_the_stop_word_counts_as_the_last_line(box, reply, result):
    loop = Ralph(box, "--stop-on", STOP)
    loop.answer(reply)
    assert (loop.tick(), loop.tick() == "done") == (result, result == "done")
    assert (f"is done, on the agent's word: {STOP}" in box.read("notices")) == (result == "done")


@pytest.mark.parametrize("script", ["cat prompt", f"echo '{STOP}'; exit 1"])
def test_an_echo_or_a_failed_agent_finishes_nothing(box, script):
    loop = Ralph(box, "--stop-on", STOP, "--host", "verbatim", text=f"/go\n{STOP}")
    loop.agent(script)
    loop.run()
    assert loop.status()["state"] != "done"


def test_a_monitor_may_end_in_its_stop_word_alone(box):
    loop = Monitor(box, stop_on="FINISHED")
    loop.answer("FINISHED")
    assert (loop.run().exit_code, loop.status()["state"]) == (0, "done")
    box.cli("resume", "payload.md")
    loop.answer("OUTCOME: dispatch more")
    assert loop.tick() == "sent"


def test_stop_after_parks_until_resume(box):
    loop = Ralph(box, "--stop-after", "2")
    assert [loop.run("--every", "0s").exit_code, loop.calls, loop.events] == [6, 2, ["stop-after"]]
    assert (loop.tick("--force"), loop.status()["cause"]) == ("parked", "stop-after (2 agent calls) is reached")
    assert "start that again" not in box.cli("resume", "PROMPT.md").stdout
    assert [loop.tick() for _ in range(3)] == ["sent", "sent", "parked"]


def test_the_last_call_that_stop_after_allows_can_finish_the_loop(box):
    loop = Task(box, stop_after=1, until="test -f finished")
    loop.agent("touch finished")
    assert (loop.run("--every", "1h").exit_code, loop.events) == (0, ["done"])


def test_a_task_with_progress_parks_as_a_monitor_does(box):
    loop = Ralph(box, "--progress", "cat done")
    assert (loop.run("--every", "0s").exit_code, loop.calls, loop.events) == (6, 9, ["stall"])
    assert ("Name the exact blocker" in loop.prompt, loop.tick()) == (True, "parked")
    box.write("done", "1")
    assert (loop.tick(), "OUTCOME" in loop.prompt) == ("sent", False)


@pytest.mark.parametrize("in_frame", [False, True])
def test_a_watch_that_never_parks(box, in_frame):
    loop = Monitor(box, resend_after="0s", park_threshold=1 if in_frame else "never")
    if in_frame:
        box.write("payload.md", box.read("payload.md").replace("park-threshold: <N>", "park-threshold: never"))
    assert {loop.tick() for _ in range(10)} == {"sent"}
    assert ("- park-threshold: never\n" in loop.prompt, loop.status()["park_threshold"]) == (True, None)


def test_a_task_may_escalate(box):
    loop = Ralph(box)
    loop.answer("OUTCOME: dispatch tried\nOUTCOME: escalate-park token revoked")
    assert (loop.run().exit_code, loop.status()["state"], loop.tick()) == (6, "asking", "parked")
    assert (loop.events, "token revoked" in loop.notices[0]) == (["agent"], True)


def test_the_work_that_a_failed_reply_tells_of_outlasts_a_later_outage(box):
    loop = Ralph(box)
    for reply in (f"Filed issue 12 with {TOKEN}.", "limit 1", "limit 2", "limit 3", ""):
        loop.answer(reply, status=1)
        loop.run("--force")
    assert ("> Filed issue 12 with [masked]." in loop.prompt, "> limit 3" in loop.prompt) == (True, True)


@pytest.mark.parametrize("flag", ["--verify", "--progress", "--stop-on", "--stop-after"])
def test_an_empty_guard_is_refused(box, flag):
    assert Ralph(box, flag, "").run().exit_code == 2


def test_a_stalled_loop_sends_a_change_to_an_item_at_once_and_any_other_within_the_hour(box, clock):
    loop = Monitor(box, fence("cat data", "key=id") + "\n!cat other", park_threshold=1, resend_after="6h")

    def tick(state, other):
        box.write("data", f'{{"id": 1, "state": "{state}"}}')
        box.write("other", other)
        clock(minutes=5)
        return loop.tick()

    assert [tick(state, "") for state in "abcde"] == ["sent", "escalated", "sent", "sent", "sent"]
    assert [tick("e", "news") for _ in range(11)] == [*["parked"] * 10, "sent"]


def test_items_that_only_arrive_do_not_count_towards_parking(box):
    loop = Monitor(box, fence("cat data", "key=id"), park_threshold=2, transient={"state": ["UNKNOWN"]})
    settled = ""
    for number in range(4):
        for state in ("UNKNOWN", "BLOCKED"):
            line = f'{{"id": {number}, "state": "{state}"}}\n'
            box.write("data", settled + line)
            assert loop.tick() == "sent"
        settled += line
    assert loop.status()["no_change"] == 1
