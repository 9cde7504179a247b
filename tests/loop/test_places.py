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


@pytest.mark.parametrize(("ending", "is_asked_again"), [("echo FAILED", True), ("true", False)])
@pytest.mark.parametrize(
    "query",
    [
        "echo <last-action-timestamp> >> asked; api || {}",
        'cat "$PAYLOADLINT_CURSOR" >> asked || true; echo $RANDOM$$ > "$PAYLOADLINT_CURSOR"; api || {}',
    ],
)
def test_an_error_that_the_query_handles_keeps_its_place(box, clock, query, ending, is_asked_again):
    loop = Monitor(box, fence(query.format(ending)))
    for status in (0, 22, 0):
        box.program("api", f"echo event; exit {status}")
        assert loop.tick("--no-check", "--force") == "sent"
        clock(hours=1)
    *_, during_the_error, afterwards = box.read("asked").split()
    assert (afterwards == during_the_error) == is_asked_again


def test_a_cursor_that_cannot_be_read_yet_still_starts(box):
    loop = Monitor(box, fence('sed 1q "$PAYLOADLINT_CURSOR" || echo start; echo moved > "$PAYLOADLINT_CURSOR"'))
    loop.run("--no-check")
    loop.run("--no-check")
    assert "```data\nmoved\n```" in loop.prompt
