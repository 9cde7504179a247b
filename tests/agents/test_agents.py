"""Agents' command lines, and made-up output for what the recordings of test_recorded.py do not show."""

import json
import os
import re
import shutil
import sys

import pytest

from payloadlint.agents import calling
from payloadlint.agents.replies import unwrap
from payloadlint.agents.reply import Reply
from tests.support import TOKEN, Monitor, Task

SAID = "Merged.\nOUTCOME: dispatch merged 7"
UNKNOWN = {"type": "something.new", "data": 1}


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def claude(**fields):
    by_model = {name: {"inputTokens": 4, "outputTokens": 1, "cacheReadInputTokens": 1} for name in ("large", "small")}
    usage = {"total_cost_usd": 0.25, "usage": {"input_tokens": 4}, "modelUsage": by_model}
    return {"type": "result", "subtype": "success", "is_error": False, "result": SAID, **usage, **fields}


INIT = {"type": "system", "subtype": "init"}
THREAD = {"type": "thread.started", "thread_id": "t"}
MESSAGE = {"type": "item.completed", "item": {"id": "i", "type": "agent_message", "text": SAID}}
TURN = {"type": "turn.completed", "usage": {"input_tokens": 9, "cached_input_tokens": 5, "output_tokens": 3}}


@pytest.mark.parametrize(
    ("output", "cost"),
    [
        (json.dumps([INIT, claude(), UNKNOWN], indent=1), 0.25),
        (lines(INIT, claude(), {"type": "prompt_suggestion"}), 0.25),
        (lines(claude()) + "and says\nmore\nthings\nafter it\n", 0.25),
        (lines(THREAD, {"type": "error", "message": "Reconnecting 1/5"}, MESSAGE, TURN), None),
    ],
)
def test_a_reply_among_other_output(output, cost):
    assert unwrap(output)[:5] == (SAID, None, 12, cost, ())


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (lines(claude(is_error=True, result="no credit"), UNKNOWN), "no credit"),
        (lines(claude(is_error=True, result="no credit"), claude()), "no credit"),
        (lines(claude(is_error=True, result="no credit")) + "wrapper: done", "no credit"),
        (lines({"type": "result", "subtype": "error_max_turns", "errors": ["too many"]}), "too many"),
        (lines(THREAD, MESSAGE, {"type": "turn.failed", "error": {"message": "quota"}}), "quota"),
        (lines({"type": "error", "message": "quota"}), "quota"),
        (lines({"error": {"type": "E", "message": "quota", "code": 1}}), "quota"),
        ("warn: x\n" + lines({"type": "error", "sessionID": "s", "error": {"name": "quota"}}), "quota"),
        (lines({"type": "session.error", "data": {"message": "quota"}}), "quota"),
        (lines({"type": "result", "exitCode": 1}), "exit code 1"),
    ],
)
def test_an_error_inside_fails_the_tick_whatever_the_status(box, output, error):
    loop = Task(box)
    loop.answer(output)
    result = loop.run()
    assert (result.exit_code, error in result.stderr) == (4, True)


@pytest.mark.parametrize(("agent", "status"), [("agent", 0), ("agent claude", 0), ("claude", 4), ("env A=1 codex", 4)])
def test_only_a_known_client_must_say_something(box, agent, status):
    Task(box)
    for program in ("agent", "claude", "codex"):
        box.program(program, "cat > prompt; echo")
    assert box.cli("run", "payload.md", "--", *agent.split()).exit_code == status


def test_claude_code_is_kept_to_one_turn_unless_the_user_says_otherwise(box, monkeypatch):
    loop = Task(box)
    monkeypatch.delenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", raising=False)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_CRON", "0")
    loop.agent("echo $CLAUDE_CODE_DISABLE_BACKGROUND_TASKS $CLAUDE_CODE_DISABLE_CRON")
    assert loop.run().stdout == "1 0\n"


@pytest.mark.parametrize(
    "text",
    [
        "",
        SAID,
        'It logged:\n{"type": "error", "message": "x"}\nOUTCOME: dispatch x',
        '{"prs": [1]}',
        '{"error": {"message": "the top one in the log"}, "count": 3}',
        f"The data:\n```\n{lines(claude(is_error=True))}```",
        "[1, 2]",
        "{" * 9999,
    ],
)
def test_plain_text_stays_as_it_is(text):
    assert unwrap(text) == Reply(text)


@pytest.mark.parametrize("odd", [None, True, "1", -1, float("nan"), [1], {"a": []}])
def test_fields_of_an_odd_type_are_passed_over(odd):
    assert unwrap(lines(claude(total_cost_usd=odd, usage=odd, modelUsage=odd), {"type": odd}))[:4] == (
        SAID,
        None,
        None,
        None,
    )


@pytest.mark.parametrize("kept", [calling.STDOUT_KEPT, 1000])
def test_a_huge_reply_with_an_error_is_no_success(box, monkeypatch, kept):
    monkeypatch.setattr(calling, "STDOUT_KEPT", kept)
    loop = Task(box)
    loop.answer(json.dumps({"type": "result", "is_error": True, "result": "x " * 4_500_000}))
    assert loop.run().exit_code == 4


def test_denied_calls_are_named_everywhere_and_told_once(box):
    loop = Monitor(box)
    for number in (7, 8):
        denial = {"tool_name": "Bash", "tool_input": {"command": f"GH_TOKEN={TOKEN} gh pr merge {number}"}}
        loop.answer(lines(claude(permission_denials=[denial, denial])))
        result = loop.run("--force")
    call = "Bash(GH_TOKEN=[masked] gh pr merge 8)"
    assert (result.exit_code, loop.events, loop.status()["state"]) == (0, ["denied"], "denied")
    assert loop.log()[-1]["denied"] == loop.status()["denied"] == [call]
    assert all(call in text for text in (result.stderr, box.cli("log", "payload.md").stdout, box.cli("status").stdout))
    loop.answer(lines(claude()))
    assert (loop.tick("--force"), loop.status()["state"]) == ("sent", "ok")
    assert loop.prompt.count(" (tool calls were denied)\n") == 2


def test_cost_is_shown_and_capped(box, clock):
    loop = Monitor(box, max_cost=0.5, resend_after="0s")
    results = []
    for failed in (False, True, False, False):  # a failed call costs too
        loop.answer(lines(claude(is_error=failed)))
        results.append(loop.tick())
        clock(hours=1)
    assert (results, loop.events) == (["sent", "failed", "held", "held"], ["failing", "max-cost"])
    assert [(one["cost_usd"], one["tokens"]) for one in (loop.log()[0], loop.show("1"), loop.status())] == [
        (0.25, 12),
        (0.25, 12),
        (0.5, 24),
    ]
    assert "$0.50, 24 tokens" in box.cli("status").stdout
    clock(hours=20)
    assert (loop.status()["cost_usd"], loop.tick()) == (0.25, "sent")


def test_a_cap_that_cannot_hold_is_told_once(box, clock):
    loop = Task(box, max_cost=1)
    for _ in range(3):
        loop.run()
        clock(days=1)
    assert (loop.events, "reports no cost" in loop.notices[0]) == (["max-cost"], True)


def test_the_prompt_as_an_argument_or_a_file(box):
    loop = Task(box, max_bytes=250_000)
    box.write("data", "é $(x) {prompt-file}")
    loop.agent('printf %s "$1" > argument; cat "$2" > file; ls -l "$2" > mode; echo "$2" > path; echo "$3"')
    result = box.cli("run", "payload.md", "--", "agent", "{prompt}", "{prompt-file}", "x{prompt}")
    assert box.read("argument") == box.read("file") == loop.show()["prompt"]
    assert (loop.prompt, result.stdout, box.read("mode")[:10]) == ("", "x{prompt}\n", "-rw-------")
    assert not os.path.exists(box.read("path").strip())
    box.write("data", "x" * 140_000)
    result = box.cli("run", "payload.md", "--", "agent", "{prompt}")
    assert (result.exit_code, "use {prompt-file}" in result.stderr, loop.calls) == (4, True, 1)


@pytest.mark.skipif(not shutil.which("payloadlint", path=os.path.dirname(sys.executable)), reason="not installed")
def test_the_outcome_command_works_under_cron_and_is_offered_only_behind_render(box, monkeypatch):
    loop = Monitor(box)
    with monkeypatch.context() as cron:
        cron.setenv("PATH", f"{box.bin}:/usr/bin:/bin")
        loop.agent("payloadlint outcome payload.md dispatch x")
        assert (loop.run().exit_code, loop.log()[-1]["outcome"], "payloadlint" in loop.prompt) == (0, "dispatch", False)
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:/usr/bin:/bin")
    assert re.search(r"(?m)^The command: payloadlint outcome \w{12} ", box.cli("render", "payload.md").stdout)


def test_neither_a_query_nor_its_output_can_attach_a_file(box):
    loop = Task(box, "!cat data # @secrets")
    box.write("config/old-secrets.env", "")
    box.write("data", "me@secrets @Secrets. x@../y @* @octocat a@example.com")
    loop.run()
    assert "me\\@secrets \\@Secrets. x\\@../y \\@* @octocat a@example.com" in loop.prompt
    assert "cat data # \\@secrets" in loop.prompt
    box.program("gemini", "cat > prompt")
    box.cli("run", "payload.md", "--", "gemini")
    assert re.findall(r"(?<!\\)@", loop.prompt) == []
