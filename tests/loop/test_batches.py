"""Queries with `batch=`: each item is handled once."""

import json

import pytest

from tests.simulations import Triage
from tests.support import TOKEN, Monitor, Task, fence


@pytest.mark.parametrize("kind", [Monitor, Task])
def test_each_key_is_handled_once_and_edits_wake_nothing(box, clock, kind):
    loop = kind(box, fence("cat data", "key=id batch=2"), park_threshold=1, progress="true")
    box.write("data", json.dumps([{"id": number, "title": "old"} for number in range(5)]))
    loop.run("--dry-run")
    assert loop.tick() == "sent"
    assert '```data\n{"id": 0, "title": "old"}\n{"id": 1, "title": "old"}\n```\n3 more items wait' in loop.prompt
    box.write("data", box.read("data").replace("old", "new"))
    box.write("payload.md", box.read("payload.md").replace("cat data", "cat < data"))
    assert [loop.tick() for _ in range(3)] == ["sent", "sent", "empty"]
    assert '```data\n{"id": 4, "title": "new"}\n```\n' in loop.prompt
    listed = box.read("data")
    for content in ("", listed):
        clock(days=2)
        box.write("data", content)
        assert (loop.tick(), loop.status()["stuck"], loop.events) == ("empty", [], [])


@pytest.mark.parametrize("bad", [{1}, {5}, {12}, {36}, {39}, {13, 14}, {7, 27}])
def test_an_item_that_keeps_failing_alone_is_set_aside_until_resume(box, clock, bad):
    loop = Triage(box, 40, crashing=bad)
    loop.drain(clock)
    assert (sorted(loop.handled), loop.calls <= 20 * len(bad)) == (sorted(set(range(1, 41)) - bad), True)
    assert (loop.status()["state"], set(map(int, loop.status()["set_aside"]))) == ("stuck", bad)
    assert loop.events.count("set-aside") == len(bad)
    loop.crash_on(())
    box.cli("resume", "payload.md")
    loop.drain(clock)
    assert (sorted(loop.handled), loop.status()["state"]) == (list(range(1, 41)), "ok")


@pytest.mark.parametrize("items", [11, 12, 30])
def test_an_outage_sets_nothing_aside(box, clock, items):
    loop = Triage(box, items)
    assert [loop.tick(), loop.tick()] == ["sent", "sent"]
    loop.crash_on(range(100))
    for _ in range(15):
        assert loop.tick("--force") == "failed"
    loop.crash_on(())
    loop.drain(clock)
    assert (sorted(loop.handled), loop.events) == (list(range(1, items + 1)), ["failing", "recovered"])


def test_an_item_that_fails_with_no_other_to_compare_is_a_failing_loop_until_there_is(box, clock):
    loop = Triage(box, 5, crashing=[5])
    assert [loop.tick("--force") for _ in range(8)][-4:] == ["failed"] * 4
    assert (loop.status()["state"], loop.status()["set_aside"]) == ("failing", [])
    box.write("data", box.read("data").replace("]", ', {"number": 6}]'))
    loop.drain(clock)
    assert (loop.handled, loop.status()["set_aside"]) == ([1, 2, 3, 4, 6], ["5"])


def test_a_batch_that_the_agent_escalates_comes_back_with_the_answer(box):
    script = 'if [ ! -s "$PAYLOADLINT_CURSOR" ]; then cat data; fi; echo 1 > "$PAYLOADLINT_CURSOR"'
    loop = Task(box, fence(script, "key=id batch=2"))
    box.write("data", '{"id": 1} {"id": 2} {"id": 3}')
    loop.answer("OUTCOME: escalate-park token revoked")
    assert [loop.tick() for _ in range(3)] == ["escalated", "escalated", "empty"]
    assert (loop.status()["set_aside"], "set-aside" in loop.events) == (["1", "2", "3"], False)
    box.cli("resume", "payload.md", "-m", "It is renewed.")
    loop.answer("Done.")
    assert (loop.tick(), '{"id": 1}\n{"id": 2}' in loop.prompt, "It is renewed." in loop.prompt) == ("sent", True, True)
    assert [loop.tick(), loop.tick()] == ["sent", "empty"]


def test_max_bytes_limits_what_is_shown_and_not_the_list(box):
    loop = Task(box, fence("cat data", "key=id batch=5 max-bytes=300"), max_prompt_bytes=2000)
    bodies = [f"{TOKEN} " + "x" * 1000, *["y" * 100] * 3000]
    box.write("data", json.dumps([{"id": number, "body": body} for number, body in enumerate(bodies)]))
    assert (loop.tick(), "truncated" in loop.prompt, "[masked] xx" in loop.prompt) == ("sent", True, True)
    assert (loop.tick(), "2998 more items wait" in loop.prompt) == ("sent", True)


def test_a_place_stays_while_items_wait(box, clock):
    script = 'if [ ! -s "$PAYLOADLINT_CURSOR" ]; then cat data; fi; echo 1 > "$PAYLOADLINT_CURSOR"'
    loop = Task(box, fence(script + "; echo <timestamp> >> asked", "key=id batch=1"))
    box.write("data", '{"id": 1} {"id": 2}')
    results = []
    for _ in range(3):
        results.append(loop.tick("--no-check"))
        clock(hours=1)
    first, second, third = box.read("asked").split()
    assert (results, first == second, third[:16]) == (["sent", "sent", "empty"], True, "2026-05-04T09:00")


def test_the_handled_keys_are_bounded_and_those_still_listed_are_kept(box, monkeypatch):
    monkeypatch.setattr("payloadlint.loop.change.batches.HANDLED_REMEMBERED", 1)
    loop = Task(box, fence("cat data", "key=id batch=5"))
    results = []
    for key in "abcba":
        box.write("data", json.dumps([{"id": "kept"}, {"id": key}]))
        results.append(loop.tick())
    assert (results, "kept" in loop.prompt) == (["sent", "sent", "sent", "empty", "sent"], False)


@pytest.mark.parametrize("options", ["batch=5", "key=id batch=0", "key=id batch=5 truncate=head"])
def test_a_batch_that_cannot_work_is_refused(box, options):
    assert Task(box, fence("cat data", options)).run().exit_code == 2


def test_a_batch_that_was_not_full_is_halved_too(box, clock):
    loop = Triage(box, 2, crashing={2})
    assert [loop.tick(), loop.tick(), loop.handled] == ["failed", "sent", [1]]
