"""Ticks whose agent prints what a real client printed. tests/conformance/record.py makes the recordings."""

import re

import pytest

from tests.agents.cases import CASES
from tests.support import Task


def replaying(box, case, edit=str):
    """Make a task, and a program with the client's name that replays the case."""
    status, stdout, stderr = re.split(r"\n--- std(?:out|err)\n", case.recording.read_text("utf-8"))
    box.write("stdout", edit(stdout))
    box.write("stderr", stderr)
    box.program(case.client, f"cat > prompt; cat stdout; cat stderr >&2; exit {status}")
    return Task(box)


def named(name):
    return next(case for case in CASES if str(case) == name)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_tick(box, case):
    loop = replaying(box, case)
    result = box.cli("run", "payload.md", "--", case.client)
    case.verify(result.exit_code, loop.log()[-1])


@pytest.mark.parametrize("name", ["claude-merges", "codex-merges", "gemini-json-one-denied", "opencode-merges"])
def test_what_a_wrapper_prints_is_passed_over(box, name):
    case = named(name)
    loop = replaying(box, case, lambda stdout: f"a wrapper\nsays\nthings\n{stdout}")
    case.verify(box.cli("run", "payload.md", "--", case.client).exit_code, loop.log()[-1])


@pytest.mark.parametrize("name", ["claude-stream-two-turns", "codex-merges", "gemini-merges", "copilot-merges"])
def test_a_stream_that_lacks_its_result_fails(box, name):
    case = named(name)
    replaying(box, case, lambda stdout: re.sub(r'.*"type":"(?:result|turn.completed)".*\n', "", stdout))
    result = box.cli("run", "payload.md", "--", case.client)
    assert (result.exit_code, "ended before its result" in result.stderr) == (4, True)


@pytest.mark.parametrize("edit", [('"tool_calls"', '"unknown"'), ('"result_index":0', '"result_index":1')])
def test_denials_do_not_fail_a_tick_if_other_calls_may_have_run(box, edit):
    case = named("claude-all-denied")
    loop = replaying(box, case, lambda stdout: stdout.replace(*edit))
    case._replace(failure=None).verify(box.cli("run", "payload.md", "--", "claude").exit_code, loop.log()[-1])


# Only the stream shows that no tool was called.
@pytest.mark.parametrize(("name", "may_have_acted"), [("gemini-bad-key", False), ("gemini-json-bad-key", True)])
def test_geminis_status_145_is_not_taken_for_a_kill(box, name, may_have_acted):
    loop = replaying(box, named(name))
    for _ in range(2):
        box.cli("run", "payload.md", "--force", "--", "gemini")
    assert ("The previous tick failed" in loop.prompt) is may_have_acted
    assert "interrupted" not in loop.prompt
