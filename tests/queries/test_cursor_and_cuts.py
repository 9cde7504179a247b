"""Neither a failed attempt nor a cut loses an event."""

import os

import pytest

import payloadlint
from payloadlint.prompt.values import Frame, Values
from payloadlint.queries.running import Runner
from tests.support import Task, fence

READ_NEW_LINES = """seen=$(cat "$PAYLOADLINT_CURSOR" 2>/dev/null || echo 0)
tail -n +$((seen + 1)) data
wc -l < data > "$PAYLOADLINT_CURSOR"
if [ -f broken ]; then rm broken; exit 7; fi"""


def test_a_retry_reads_what_the_failed_attempt_read(box):
    loop = Task(box, fence(READ_NEW_LINES, "retries=1"))
    loop.run("--no-check")
    box.write("data", "one\nFATAL disk full\n")
    box.write("broken", "")
    loop.run("--no-check")
    assert "```data\nFATAL disk full\n```" in loop.prompt


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_failed_optional_query_leaves_the_cursor_where_it_was(box, jobs):
    loop = Task(box, f"{fence(READ_NEW_LINES, 'optional')}\n\n!sleep 0.1; echo other", jobs=jobs)
    loop.run("--no-check")
    box.write("data", "one\nFATAL disk full\n")
    box.write("broken", "")
    loop.run("--no-check")
    loop.run("--no-check")
    assert "```data\nFATAL disk full\n```" in loop.prompt


def test_a_failure_beside_it_does_not_undo_a_move(box):
    failing = fence("until [ -f moved ]; do sleep 0.01; done; sleep 0.1; exit 1", "optional")
    loop = Task(box, f"{failing}\n\n{fence(READ_NEW_LINES + '; touch moved')}", jobs=2)
    loop.run("--no-check")
    box.write("data", "one\ntwo\n")
    loop.run("--no-check")
    assert "```data\ntwo\n```" in loop.prompt


@pytest.mark.parametrize("keep", ["head", "tail"])
def test_a_change_past_the_cut_changes_the_digest(box, keep):
    def output(middle, options=f"max-bytes=20 truncate={keep}"):
        payload = payloadlint.parse(fence(f"seq 20000; echo {middle}; seq 20000", options))
        with Runner(payload, Values(Frame(0, 1, None, None, 0, 0, 3), {}, []), os.environ) as runner:
            return runner.run(payload.queries)[0]

    first, same, other = output("a"), output("a"), output("b")
    assert first.text == other.text
    assert first.whole_digest == same.whole_digest != other.whole_digest
    assert output("a", f"max-bytes=999999 truncate={keep}").whole_digest == ""
