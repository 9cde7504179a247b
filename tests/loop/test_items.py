"""Queries with `key=` and `as=table`."""

import json

import pytest

from tests.support import TOKEN, Monitor, Task, fence

QUERY = fence("cat data", "name=prs key=number")


def tick(loop, *items):
    loop.box.write("data", json.dumps([{"number": number, **fields} for number, fields in items]))
    return loop.tick()


def changes(loop):
    return loop.prompt.rpartition("Changes since")[2].split("```data\nprs:\n")[1].split("\n```")[0].split("\n")


def test_order_and_form_are_no_change(box):
    loop = Monitor(box, QUERY)
    assert [tick(loop, (1, {}), (2, {"a": 1, "b": 2})), tick(loop, (2, {"b": 2, "a": 1}), (1, {}))] == [
        "sent",
        "unchanged",
    ]
    box.write("data", '{"number": 1}\n{\n"number": 2, "a": 1, "b": 2}\n')
    assert loop.tick() == "unchanged"


@pytest.mark.parametrize("kind", [Monitor, Task])
def test_the_prompt_says_what_is_new_gone_and_changed(box, kind):
    loop = kind(box, QUERY)
    tick(loop, (101, {}), (103, {"title": "old", "body": "x" * 500 + " yes"}))
    tick(loop, (103, {"title": "new", "body": "x" * 500 + " no", "draft": True}), (104, {}), (105, {}))
    assert changes(loop) == [
        "new: 104, 105",
        "gone: 101",
        "103 title: old → new",
        f"103 body: …{'x' * 14} yes → …{'x' * 14} no",
        "103 draft: (absent) → true",
    ]


def test_a_change_that_the_agent_missed_is_listed_again(box):
    loop = Monitor(box, QUERY)
    tick(loop, (1, {}))
    loop.answer("", status=1)
    assert tick(loop, (1, {}), (2, {})) == "failed"
    loop.answer("OUTCOME: dispatch x")
    assert (tick(loop, (1, {}), (2, {})), changes(loop)) == ("sent", ["new: 2"])


def test_a_transient_value_is_shown_and_counts_as_the_last_steady_one(box):
    loop = Monitor(box, QUERY, transient={"state": ["UNKNOWN"]})
    states = ["UNKNOWN", "CLEAN", "UNKNOWN", "CLEAN", "UNKNOWN", "DIRTY"]
    assert [tick(loop, (1, {"state": state})) for state in states] == ["sent", "sent", *["unchanged"] * 3, "sent"]
    assert changes(loop) == ["1 state: CLEAN → DIRTY"]
    tick(loop, (1, {"state": "UNKNOWN"}), (2, {}))
    assert ('"state": "UNKNOWN"' in loop.prompt, changes(loop)) == (True, ["new: 2"])


def test_a_stuck_item_is_named_once_until_it_moves(box, clock):
    loop = Monitor(box, QUERY, volatile=["updated", r"/\d+ min/"], park_threshold=100)

    def run(hours, state):
        for hour in range(hours):
            noise = {"updated": hour, "note": f"{hour} min"}
            tick(loop, (1, {"state": state, **noise}), (2, {"state": state}), (3, {"state": hour}))
            clock(hours=12)

    run(2, "DIRTY")
    assert (loop.events, box.cli("status").exit_code) == ([], 0)
    run(3, "DIRTY")
    assert (loop.events, "1, 2: unchanged for 1d\n" in loop.notices[0]) == (["stuck"], True)
    assert "1, 2: unchanged for 2d\n" in loop.prompt
    status = box.cli("status")
    assert (status.exit_code, "stuck: 1, 2: unchanged for 2d12h" in status.stdout) == (1, True)
    assert loop.status()["stuck"][0] == {"query": "prs", "key": "1", "since": loop.log()[0]["at"], "seconds": 216000}
    run(1, "BEHIND")
    assert (loop.status()["stuck"], loop.status()["state"]) == ([], "ok")
    run(3, "BEHIND")
    assert loop.events == ["stuck", "stuck"]


def test_a_stuck_notice_that_fails_is_sent_later(box, clock):
    loop = Monitor(box, QUERY, notify="test -f online && cat >> notices")
    for _ in range(2):
        tick(loop, (1, {}))
        clock(days=1)
    box.write("online", "")
    loop.run()
    assert "1: unchanged for 1d\nThis notice is late. It is from 2026-05-05" in box.read("notices")


def test_a_clock_that_steps_back_does_not_unstick_an_item(box, clock):
    loop = Monitor(box, QUERY)
    for step in (20, -240, 5, 0):
        tick(loop, (1, {}))
        clock(hours=step)
    assert loop.status()["stuck"][0]["seconds"] == 25 * 3600


def test_a_failed_optional_query_does_not_lose_its_items(box, clock):
    loop = Monitor(box, fence("cat data", "name=prs key=number optional"))
    tick(loop, (1, {}))
    box.write("data", "Bad gateway")
    assert (loop.tick(), "needs JSON objects" in loop.prompt, "gone" in loop.prompt) == ("sent", True, False)
    clock(days=1)
    assert (loop.tick(), loop.events) == ("sent", [])
    for _ in range(2):
        tick(loop, (1, {}))
        box.write("data", "Bad gateway")
        loop.run()
    assert loop.events == ["stuck"]


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("Bad gateway", "needs JSON objects"),
        ("[1, 2]", "needs JSON objects"),
        ('[{"number": 1}', "needs JSON objects"),
        ("[" * 5000, "needs JSON objects"),
        ('[{"id": 1}]', "item 1 is missing its key `number`; it has id"),
        ('[{"number": 1}, {"number": null}]', "item 2 is missing its key `number`; it is empty"),
        ('[{"number": 1}, {"number": "1"}]', "is repeated"),
    ],
)
def test_bad_items_fail_the_query_and_lose_nothing(box, output, cause):
    loop = Monitor(box, QUERY)
    tick(loop, (1, {}))
    box.write("data", output)
    result = loop.run()
    assert (result.exit_code, cause in result.stderr, tick(loop, (1, {}))) == (3, True, "unchanged")


def test_odd_values_are_steady_and_secrets_are_not_stored(box):
    loop = Monitor(box, QUERY)
    hidden = "\\u0067" + TOKEN[1:]
    for ending in ("a", "b"):
        box.write("data", f'{{"number": "{TOKEN}", "load": NaN, "name": "\\ud800\\u001b", "key": "{hidden}{ending}"}}')
        assert [loop.tick(), loop.tick()] == ["sent", "unchanged"]
    assert changes(loop) == ["[masked] key: (only a masked value changed)"]
    assert TOKEN not in (box.state / "state.sqlite3").read_text("latin-1")


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ('[{"a": 1.10, "b": "x y"}, {"b": null, "c": true}]', "a\tb\tc\n1.10\tx y\t\n\tnull\ttrue"),
        ('{"a": "1", "b": "", "c": "true", "d": " x"}', 'a\tb\tc\td\n"1"\t""\t"true"\t" x"'),
        ('{"a": "x\\ty\\n", "b": "\\u202e", "c": "é"}', 'a\tb\tc\n"x\\ty\\n"\t"\\u202e"\té'),
        ('{"a": [1]}', '{"a": [1]}'),
        ("[]", "[]"),
        ("text", "text"),
    ],
)
def test_a_table_loses_nothing(box, output, shown):
    box.write("data", output)
    assert box.output(fence("cat data", "as=table")) == shown


def test_every_changed_item_is_named(box):
    loop = Monitor(box, QUERY)
    for state in ("CLEAN", "BEHIND"):
        tick(loop, *((number, {"state": state}) for number in range(53)))
    assert changes(loop)[-2:] == ["49 state: CLEAN → BEHIND", "also changed: 50, 51, 52"]
