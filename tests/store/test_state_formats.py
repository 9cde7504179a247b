"""State that any release stored must open whole. Never edit a file in tests/state; add one for a new format."""

import contextlib
import fcntl
import json
import re
import sqlite3
import zlib

import psycopg
import pytest
from freezegun import freeze_time

from payloadlint.loop.request import Request
from payloadlint.store.base import FORMAT
from tests import postgres
from tests.support import NOTIFY, ROOT, Monitor, fence

# Format 1's dump is of this monitor after two dispatches and a skipped tick at 09:10, with `7` in `done`.
PANES = "payloadlint panes --list-command 'echo pane' --read-command cat --idle-after 0s"
QUERIES = f"!cat data\n!{PANES}"
STORED_PATH = "/srv/app/payload.md"
STORED_ID = "d09219cc71e9"


def test_a_loop_keeps_its_id():
    assert Request(STORED_PATH).load().identity.id == STORED_ID
    assert Request(STORED_PATH, {"repo": "acme/app"}, "k", ("a",)).load().identity.id == "6cd8c7483334"


def restore(box, version, edit=lambda dump: dump):
    box.state.mkdir()
    with contextlib.closing(sqlite3.connect(box.state / "state.sqlite3")) as database:
        database.executescript(edit((ROOT / f"tests/state/format-{version}.sql").read_text("utf-8")))


def format_1_loop(box, edit=lambda dump: dump):
    monitor = Monitor(box, QUERIES, notify="cat >> notices; echo ==== >> notices")
    box.write("data", "two\n")
    box.write("done", "7\n")
    box.write("pane", ">\n")
    here = Request("payload.md").load().identity
    restore(box, 1, lambda dump: edit(dump).replace(STORED_ID, here.id).replace(STORED_PATH, here.path))
    return monitor


def test_every_format_has_a_dump():
    assert len(list((ROOT / "tests/state").iterdir())) == FORMAT


def test_a_format_1_loop_carries_on(box):
    monitor = format_1_loop(box)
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
        "10m ago: dispatch asked",
    ):
        assert line in monitor.prompt.split("\n")
    assert "pane pane idle:" in monitor.prompt
    assert monitor.status()["calls_saved"] == 2


def test_reading_format_1_does_not_upgrade_it(box):
    monitor = format_1_loop(box)
    before = (box.state / "state.sqlite3").read_bytes()
    with freeze_time("2026-12-25 09:15:00"):
        assert (len(monitor.log()), "(unchanged)" in monitor.run("--dry-run").stderr) == (3, True)
    assert (box.state / "state.sqlite3").read_bytes() == before


@pytest.mark.parametrize(
    ("sound", "damaged"), [('"cycle": 3, "clock"', '"cycle": 0, "clock"'), ('{"panes"', '{panes"')]
)
def test_damaged_format_1_is_not_upgraded(box, sound, damaged):
    monitor = format_1_loop(box, lambda dump: dump.replace(sound, damaged))
    before = (box.state / "state.sqlite3").read_bytes()
    assert (monitor.run().exit_code, (box.state / "state.sqlite3").read_bytes()) == (7, before)


def test_a_format_2_loop_carries_on(box):
    """It was sent on two days, the second time at 09:00, and told of its stuck item."""
    monitor = Monitor(box, fence("cat data", "name=prs key=id") + f"\n!{PANES}", name="queue", notify="tee -a notices")
    box.write("data", '{"id": 7, "state": "DIRTY"}')
    box.write("done", "7\n")
    box.write("pane", ">\n")
    restore(box, 2)
    with freeze_time("2026-12-25 09:15:00"):
        assert [monitor.tick(), box.read("notices")] == ["unchanged", ""]
        status = monitor.status()
        assert (status["stuck"][0]["seconds"], status["cost_usd"], status["denied"]) == (87300, 0.25, ["Edit"])
        assert "7: unchanged for 1d" in box.cli("render", "payload.md", "--replay", "2").stdout
        box.write("data", '{"id": 7, "state": "CLEAN"}')
        assert monitor.tick() == "sent"
    assert {"- cycle: 4", "15m ago: dispatch asked", "7 state: DIRTY → CLEAN"} <= set(monitor.prompt.split("\n"))
    assert (monitor.show("1")["reply"], monitor.log()[0]["tokens"]) == ("OUTCOME: dispatch asked", 12)


def test_the_upgrade_waits_for_a_running_tick(box):
    monitor = format_1_loop(box)
    (box.state / "locks").mkdir()
    with open(box.state / "locks" / Request("payload.md").load().identity.id, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = monitor.run()
        assert (result.exit_code, "has ended its tick" in result.stderr, len(monitor.log())) == (7, True, 3)
    assert monitor.run().exit_code == 0


def test_a_format_1_loop_with_no_snapshot_opens(box):
    monitor = format_1_loop(box, lambda dump: re.sub(r'INSERT INTO "snapshots".*', "", dump))
    assert (monitor.tick("--force"), "- cycle: 4\n" in monitor.prompt) == ("sent", True)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_restored_dump_opens_though_it_lacks_the_header(box, version):
    restore(box, version, lambda dump: re.sub(r"PRAGMA .*", "", dump))
    (loop,) = box.json_lines("status")[0]["loops"]
    assert box.cli("park", loop["id"]).exit_code == 0
    assert [one["cycle"] for one in box.json_lines("status")[0]["loops"]] == [loop["cycle"]]


def edit_loop(box, **fields):
    with contextlib.closing(sqlite3.connect(box.state / "state.sqlite3")) as database, database:
        state = json.dumps(json.loads(database.execute("SELECT state FROM loops").fetchone()[0]) | fields)
        database.execute("UPDATE loops SET state = ?, checksum = ?", (state, zlib.crc32(state.encode())))


@pytest.mark.parametrize(("is_untold", "events"), [(True, ["recovered", "agent"]), (False, ["recovered"])])
def test_what_format_2_had_not_told_is_told(box, is_untold, events):
    monitor = Monitor(box, name="queue")
    restore(box, 2)
    told = {"denied Edit": 1798189200, **({} if is_untold else {"parked": 1798189200, "escalation": 1798189200})}
    flags = {"escalation_untold": is_untold, "recovery_untold": True, "told": told}
    edit_loop(box, parked="agent", parked_at=1798189200, escalation="escalate-park the disk is full", **flags)
    with freeze_time("2026-12-25 09:15:00"):
        monitor.run()
        assert (monitor.events, monitor.status()["cause"]) == (events, "the agent asks: the disk is full")


def test_format_2_in_postgres_is_read_as_it_is_and_upgraded_once_no_tick_runs(box, shared):
    monitor = Monitor(box, name="queue")
    monitor.run()
    restore(box, 2)
    with contextlib.closing(sqlite3.connect(box.state / "state.sqlite3")) as old, psycopg.connect(shared) as new:
        for table in ("loops", "documents"):
            new.execute(f"DELETE FROM payloadlint_{table}")
            for row in old.execute(f"SELECT * FROM {table}"):
                new.execute(f"INSERT INTO payloadlint_{table} VALUES (%s, %s, %s, %s, %s)", row)
        new.execute("UPDATE payloadlint_format SET version = 2")
        new.execute("INSERT INTO payloadlint_leases VALUES ('other', 'x', now() + interval '1 hour')")
    assert (len(box.json_lines("log", "queue")), "has ended its tick" in monitor.run().stderr) == (2, True)
    assert postgres.sql(shared, "SELECT version FROM payloadlint_format") == [(2,)]
    postgres.sql(shared, "DELETE FROM payloadlint_leases")
    assert (monitor.tick(), "- cycle: 3\n" in monitor.prompt) == ("sent", True)
    assert postgres.sql(shared, "SELECT version FROM payloadlint_format") == [(FORMAT,)]


def format_3_payload(box):
    notify = f"test -f online && {{ {NOTIFY}; }}"
    settings = {"name": "queue", "notify": notify, "verify": "cat report; test ! -s report"}
    monitor = Monitor(box, fence("cat data", "name=issues key=id batch=2"), **settings)
    box.write("data", json.dumps([{"id": number} for number in range(1, 6)]))
    return monitor


def test_a_format_3_loop_carries_on(box):
    """It handled two items, escalated on the next two, was answered, and failed. So did `verify` and `notify`."""
    monitor = format_3_payload(box)
    box.write("report", "")
    box.write("online", "")
    restore(box, 3)
    with freeze_time("2026-12-25 10:15:00"):
        assert (monitor.tick(), monitor.status()["cause"]) == ("sent", "the agent asks: the disk is full")
    assert {'{"id": 3}', "2 more items wait for later ticks. Handle only those shown here."} <= set(
        monitor.prompt.split("\n")
    )
    assert {"- cycle: 4", "> Filed issue 12.", "red", "Postgres."} <= set(monitor.prompt.split("\n"))
    assert (monitor.events, "Postgres or SQLite?" in monitor.notices[0]) == (["agent", "agent"], True)
