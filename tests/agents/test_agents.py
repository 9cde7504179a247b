"""Agents' command lines, and each client's output in its documented shape. No real client is run."""

import json
import os
import re
import shutil
import sys

import pytest

from payloadlint.agents import calling
from payloadlint.agents.replies import unwrap
from tests.support import TOKEN, Monitor, Task

SAID = "Merged.\nOUTCOME: dispatch merged 7"
UNKNOWN = {"type": "something.new", "data": 1}


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def claude(**fields):
    by_model = {name: {"inputTokens": 4, "outputTokens": 1, "cacheReadInputTokens": 1} for name in ("large", "small")}
    usage = {"total_cost_usd": 0.25, "usage": {"input_tokens": 4}, "modelUsage": by_model}
    return {"type": "result", "subtype": "success", "is_error": False, "result": SAID, **usage, **fields}


def codex(kind, **fields):
    return {"type": "item.completed", "item": {"id": "i", "type": kind, **fields}}


def gemini(text, role="assistant"):
    return {"type": "message", "role": role, "content": text, "delta": True}


def opencode(kind, **fields):
    return {"type": kind, "timestamp": 1, "sessionID": "s", **fields}


INIT = {"type": "system", "subtype": "init"}
THREAD = {"type": "thread.started", "thread_id": "t"}
TURN = {"type": "turn.completed", "usage": {"input_tokens": 9, "cached_input_tokens": 5, "output_tokens": 3}}
GEMINI = {"session_id": "s", "response": SAID, "stats": {"models": {"m": {"tokens": {"total": 12}}}}}
GEMINI_RESULT = {"type": "result", "status": "success", "stats": {"total_tokens": 12}}
STEP = opencode("step_finish", part={"cost": 0.125, "tokens": {"input": 3, "output": 1, "cache": {"read": 2}}})
COPILOT = {"type": "assistant.message", "data": {"content": SAID, "outputTokens": 12}}


@pytest.mark.parametrize(
    ("output", "cost"),
    [
        (lines(claude()), 0.25),
        (json.dumps([INIT, claude(), UNKNOWN], indent=1), 0.25),
        (lines(INIT, claude(result="first"), claude(), {"type": "prompt_suggestion"}), 0.25),
        ("a wrapper\nsays\nthings\n" + lines(claude()), 0.25),
        (
            lines(THREAD, codex("agent_message", text="Hm"), codex("error"), codex("agent_message", text=SAID), TURN),
            None,
        ),
        (
            lines(THREAD, {"type": "error", "message": "Reconnecting 1/5"}, codex("agent_message", text=SAID), TURN),
            None,
        ),
        (lines(claude()) + "and says\nmore\nthings\nafter it\n", 0.25),
        (json.dumps(GEMINI, indent=2), None),
        ("Loaded credentials.\n" + json.dumps(GEMINI, indent=2), None),
        (
            lines(
                gemini("Go", "user"),
                gemini("Merged."),
                {"type": "tool_use"},
                gemini(SAID[8:12]),
                gemini(SAID[12:]),
                GEMINI_RESULT,
            ),
            None,
        ),
        (
            lines(
                opencode("text", part={"text": "Merged."}),
                STEP,
                opencode("text", part={"text": SAID[8:]}),
                STEP,
                UNKNOWN,
            ),
            0.25,
        ),
        ("a warning\n" + lines(UNKNOWN, COPILOT, {"type": "result", "exitCode": 0, "usage": {}}), None),
    ],
)
def test_a_reply(output, cost):
    assert unwrap(output) == (SAID, None, 12, cost, ())


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (lines(claude(is_error=True, result="no credit"), UNKNOWN), "no credit"),
        (lines({"type": "result", "subtype": "error_max_turns", "errors": ["too many"]}), "too many"),
        (lines(INIT, {"type": "assistant"}), "ended before its result"),
        (
            lines(THREAD, codex("agent_message", text=SAID), {"type": "turn.failed", "error": {"message": "quota"}}),
            "quota",
        ),
        (lines({"type": "error", "message": "quota"}), "quota"),
        (lines(THREAD, codex("agent_message", text=SAID)), "ended before its result"),
        (lines({"error": {"type": "E", "message": "quota", "code": 1}}), "quota"),
        (lines(gemini(SAID), {"type": "result", "status": "error", "error": {"message": "quota"}}), "quota"),
        ("warn: x\n" + lines(opencode("error", error={"name": "quota"})), "quota"),
        (lines(claude(is_error=True, result="no credit")) + "wrapper: done", "no credit"),
        (lines(gemini(SAID)), "ended before its result"),
        (
            lines(opencode("text", part={"text": SAID}), opencode("error", error={"data": {"message": "quota"}})),
            "quota",
        ),
        (lines(COPILOT, {"type": "session.error", "data": {"message": "quota"}}), "quota"),
        (lines(COPILOT, {"type": "result", "exitCode": 1}), "exit code 1"),
    ],
)
def test_an_error_inside_fails_the_tick(box, output, error):
    loop = Task(box)
    loop.answer(output)
    result = loop.run()
    assert (result.exit_code, error in result.stderr) == (4, True)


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
    assert unwrap(text) == (text, None, None, None, ())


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


def test_output_cannot_attach_a_file_in_gemini(box):
    loop = Task(box)
    box.write("config/old-secrets.env", "")
    box.write("data", "me@secrets @Secrets. x@../y @* @octocat a@example.com")
    loop.run()
    assert "me\\@secrets \\@Secrets. x\\@../y \\@* @octocat a@example.com" in loop.prompt
    box.program("gemini", "cat > prompt")
    box.cli("run", "payload.md", "--", "gemini")
    assert re.findall(r"(?<!\\)@", loop.prompt) == []
