"""`show`, `render --replay` and `run --dry-run`."""

import pytest

from tests.support import TOKEN, Monitor, fence


def test_show(box, clock, each_store):
    loop = Monitor(box)
    loop.agent(f"echo thinking {TOKEN} >&2; cat reply")
    clock(seconds=2)
    loop.run()
    first = loop.prompt
    for _ in range(2):
        clock(minutes=10)
        loop.run()
        box.write("data", "two")
    shown = loop.show("1")
    assert (shown["prompt"], shown["reply"], shown["stderr"]) == (first, box.read("reply"), "thinking [masked]\n")
    assert (shown["at"], shown["cost_usd"], shown["tokens"]) == (loop.log()[0]["at"], None, None)
    times = ("08:00Z", "8:19+00:00", "2026-05-04T10:20+02:00", "2026-05-04")
    assert [loop.show("--at", time)["cycle"] for time in times] == [1, 1, 3, 3]
    assert f"=== Prompt ===\n{loop.prompt}\n=== Reply ===\nOUTCOME" in box.cli("show", "payload.md").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["2"], "no record of cycle 2: only sent ticks are kept, and those are 1"),
        (["x"], "is not a cycle"),
        (["9" * 30], "is not a cycle"),
        (["--at", "25:00"], "is not a time"),
        (["--at", "noon"], "is not a time"),
        (["--at", "2001-01-01"], "no record of a tick before"),
        (["1", "--at", "10:00"], "not both"),
    ],
)
def test_a_record_that_is_not_there(box, arguments, cause):
    loop = Monitor(box)
    assert [loop.tick(), loop.tick()] == ["sent", "unchanged"]
    result = box.cli("show", "payload.md", *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_keep(box, each_store):
    for keep, kept in ((2, [3, 4]), (0, [])):
        loop = Monitor(box, keep=keep)
        for _ in range(4):
            loop.run("--force")
        assert [cycle for cycle in range(9) if box.cli("show", "payload.md", str(cycle)).exit_code == 0] == kept


def test_a_failed_tick_is_kept_and_its_reply_bounded(box):
    loop = Monitor(box)
    loop.agent(f"yes {TOKEN} | head -n 10000; echo the end; exit 1")
    loop.run()
    shown = loop.show()
    assert (shown["result"], shown["reply"][:19], shown["reply"][-8:]) == (
        "failed",
        "[the start is cut]\n",
        "the end\n",
    )
    assert "a1B2" not in shown["reply"]
    assert len(shown["reply"]) < 66_000


def test_replay(box, clock):
    loop = Monitor(box, "!sh query\n" + fence("cat data", "as=table"))
    box.write("query", "echo >> ran; echo careful >&2")
    for state in ("a", "b"):
        box.write("data", f'{{"state": "{state}"}}')
        loop.run()
        clock(hours=1)
    state = (box.state / "state.sqlite3").read_bytes()
    assert box.cli("render", "payload.md", "--replay", "last").stdout == loop.prompt
    box.write("payload.md", box.read("payload.md").replace("Step 2:", "Step 2: be brief, and"))
    replayed = box.cli("render", "payload.md", "--replay", "1").stdout
    assert replayed == loop.show("1")["prompt"].replace("Step 2:", "Step 2: be brief, and")
    box.write("payload.md", box.read("payload.md") + "!ls\n")
    result = box.cli("render", "payload.md", "--replay", "1")
    assert (result.exit_code, "no record of the query `ls`" in result.stderr) == (2, True)
    assert (box.read("ran"), (box.state / "state.sqlite3").read_bytes()) == ("\n\n", state)


def test_a_dry_run_prints_the_very_prompt_and_changes_nothing(box, clock):
    loop = Monitor(box, ping="touch pinged", until="cat done")
    assert "would be sent: no tick has completed yet" in box.cli("run", "payload.md", "--dry-run").stderr
    assert (box.state.exists(), (box.work / "pinged").exists()) == (False, False)
    loop.run()
    result = loop.run("--dry-run")
    assert (result.exit_code, result.stdout, "would not be sent (unchanged)" in result.stderr) == (0, "", True)
    box.write("data", "two")
    rehearsed = loop.run("--dry-run").stdout
    assert (loop.tick(), loop.prompt, loop.calls) == ("sent", rehearsed, 2)
    box.write("done", "1")
    assert ("(done)" in loop.run("--dry-run").stderr, loop.status()["state"]) == (True, "ok")


def test_a_dry_run_notices_a_missing_agent(box):
    Monitor(box)
    result = box.cli("run", "payload.md", "--dry-run", "--", "nosuch")
    assert (result.exit_code, "was not found on PATH" in result.stderr) == (4, True)
