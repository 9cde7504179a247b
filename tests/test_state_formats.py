"""State that any release stored must open whole. Never edit a file in tests/state; add one for a new format."""

import contextlib
import sqlite3

import pytest
from freezegun import freeze_time

from payloadlint.loop.request import Request
from payloadlint.store.base import FORMAT
from tests.support import ROOT, Monitor

# Each dump is of this monitor after two dispatches and a skipped tick at 09:10, with `7` in `done`.
PANES = "payloadlint panes --list-command 'echo pane' --read-command cat --idle-after 0s"
QUERIES = f"!cat data\n!{PANES}"
STORED_PATH = "/srv/app/payload.md"
STORED_ID = "d09219cc71e9"


def test_a_loop_keeps_its_id():
    assert Request(STORED_PATH).load().identity.id == STORED_ID
    assert Request(STORED_PATH, {"repo": "acme/app"}, "k", ("a",)).load().identity.id == "6cd8c7483334"


@pytest.mark.parametrize("version", range(1, FORMAT))
def test_a_stored_loop_carries_on(box, version):
    monitor = Monitor(box, QUERIES)
    box.write("data", "two\n")
    box.write("done", "7\n")
    box.write("pane", ">\n")
    dump = (ROOT / f"tests/state/format-{version}.sql").read_text("utf-8")
    box.state.mkdir()
    with contextlib.closing(sqlite3.connect(box.state / "state.sqlite3")) as database:
        here = Request("payload.md").load().identity
        database.executescript(dump.replace(STORED_ID, here.id).replace(STORED_PATH, here.path))

    with freeze_time("2026-12-25 09:15:00"):
        assert monitor.tick() == "unchanged"
        box.write("data", "three\n")
        assert monitor.tick() == "sent"
    assert [tick["result"] for tick in monitor.log()[:3]] == ["sent", "sent", "unchanged"]
    for line in (
        "- cycle: 5",
        "- consecutive-no-change-ticks: 2",
        "- consecutive-no-push-ticks: 0",
        "- two",
        "+ three",
    ):
        assert line in monitor.prompt.split("\n")
    assert "pane pane idle:" in monitor.prompt
    assert monitor.status()["calls_saved"] == 2
