"""The cursor and the last-… times move only with a query that succeeded."""

import pytest

from tests.support import Monitor, fence

SINCE = "cat up; echo <{}> >> asked"


def asked(box):
    return [time[5:16] for time in box.read("asked").split()]


@pytest.mark.parametrize("field", ["last-action-timestamp", "last-genuine-dispatch-time"])
def test_an_optional_query_that_failed_asks_for_that_stretch_again(box, clock, field):
    loop = Monitor(box, fence(SINCE.format(field), "optional") + "\n!echo <last-action-timestamp> >> others")
    loop.answer("OUTCOME: dispatch x")
    for is_up in (True, False, False, True, True):
        box.write("up", "")
        if not is_up:
            (box.work / "up").unlink()
        assert loop.tick("--no-check", "--force") == "sent"
        clock(hours=1)
    assert asked(box) == ["05-03T08:00", *["05-04T08:00"] * 3, "05-04T11:00"]
    assert box.read("others").split()[3][5:16] == "05-04T10:00"


def test_the_stretch_that_a_fast_clock_skipped_is_asked_for(box, clock):
    loop = Monitor(box, fence(SINCE.format("last-action-timestamp")))
    box.write("up", "")
    # The second tick is really at 08:05.
    for step in (125, -115, 5, 0):
        loop.run("--no-check", "--force")
        clock(minutes=step)
    assert asked(box)[2] <= "05-04T08:05"
    assert asked(box)[3] == "05-04T08:10"


def test_bad_items_do_not_move_the_cursor(box):
    script = 'cat "$PAYLOADLINT_CURSOR" >> asked || true; echo moved > "$PAYLOADLINT_CURSOR"; cat data'
    loop = Monitor(box, fence(script, "optional key=id"))
    for content in ("Bad gateway", '{"id": 1}', '{"id": 2}'):
        box.write("data", content)
        loop.run("--no-check")
    assert box.read("asked") == "moved\n"


MOVE = 'cat "$PAYLOADLINT_CURSOR" >> asked || true; echo $RANDOM$$ > "$PAYLOADLINT_CURSOR"; '
ASK = "echo <last-action-timestamp> >> asked; "


@pytest.mark.parametrize(
    ("query", "is_asked_again"),
    [
        (ASK + "api <last-action-timestamp> || echo FAILED", True),
        (MOVE + 'if out=$(echo "$PAYLOADLINT_CURSOR" | api); then echo $out; else echo FAILED; fi', True),
        (MOVE + 'if [ -n "$(api "$PAYLOADLINT_CURSOR" 2>/dev/null)" ]; then echo new; fi', True),
        (ASK + "api <last-action-timestamp> || true", False),
        # A probe or a fallback beside it may fail for ever.
        (ASK + "tag=$(api || echo untagged); echo $tag", False),
        (ASK + "api <last-action-timestamp> || echo <last-action-timestamp>", False),
        (MOVE + "echo line | api || echo unreadable", False),
    ],
)
def test_a_handled_error_keeps_the_place_that_it_asked_from(box, clock, query, is_asked_again):
    loop = Monitor(box, fence(query))
    for status in (0, 22, 0):
        box.program("api", f"echo event; exit {status}")
        assert loop.tick("--no-check", "--force") == "sent"
        assert ("FAILED with status 22" in loop.prompt) == (is_asked_again and status > 0)
        clock(hours=1)
    *_, during_the_error, afterwards = box.read("asked").split()
    assert (afterwards == during_the_error) == is_asked_again


def test_a_cursor_that_cannot_be_parsed_is_replaced(box):
    loop = Monitor(box, fence('jq .n "$PAYLOADLINT_CURSOR" || echo start; cat data > "$PAYLOADLINT_CURSOR"'))
    for content in ("garbage", '{"n": 7}', "{}"):
        box.write("data", content)
        loop.run("--no-check", "--force")
    assert "```data\n7\n```" in loop.prompt


def test_a_cursor_that_cannot_be_read_yet_still_starts(box):
    loop = Monitor(box, fence('sed 1q "$PAYLOADLINT_CURSOR" || echo start; echo moved > "$PAYLOADLINT_CURSOR"'))
    loop.run("--no-check")
    loop.run("--no-check")
    assert "```data\nmoved\n```" in loop.prompt
