"""Local state that is damaged, newer or locked."""

import contextlib
import random
import signal
import sqlite3
import zlib

import pytest

from payloadlint.store import base as store
from tests.support import Monitor, is_running, wait_for


def test_state_is_private_and_its_journal_bounded(box, monkeypatch):
    monkeypatch.setattr(store, "JOURNAL_LENGTH", 3)
    loop = Monitor(box)
    for _ in range(5):
        loop.run()
    assert [entry["cycle"] for entry in loop.log()] == [3, 4, 5]
    assert all(path.stat().st_mode & 0o077 == 0 for path in (box.state, *box.state.rglob("*")))


def sql(statement):
    def damage(path):
        with sqlite3.connect(path) as connection:
            connection.execute(statement)
        connection.close()

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"garbage" * 1000),
        lambda path: path.write_bytes(path.read_bytes()[:6000]),
        sql("PRAGMA user_version = 99"),
        sql("DELETE FROM loops"),
        sql("DROP TABLE loops"),
        sql("PRAGMA application_id = 7"),
        sql("DELETE FROM documents WHERE part = 'memory'"),
        sql("UPDATE documents SET content = replace(content, 'one', 'two') WHERE part = 'memory'"),
        sql("UPDATE loops SET state = replace(state, '\"cycle\": 1', '\"cycle\": 0')"),
    ],
)
def test_damaged_state_is_refused_and_left_alone(box, damage):
    loop = Monitor(box)
    loop.run()
    path = box.state / "state.sqlite3"
    damage(path)
    before = path.read_bytes()
    for result in (loop.run(), box.cli("render", "payload.md", "--dry-run")):
        assert (result.exit_code, result.stdout, "To recover" in result.stderr) == (7, "", True)
    assert (path.read_bytes(), loop.calls) == (before, 1)


def test_a_record_from_a_later_version_is_refused(box):
    loop = Monitor(box)
    loop.run()
    with contextlib.closing(sqlite3.connect(box.state / "state.sqlite3")) as database, database:
        state = database.execute("SELECT state FROM loops").fetchone()[0].replace("{", '{"mood": 1, ', 1)
        database.execute("UPDATE loops SET state = ?, checksum = ?", (state, zlib.crc32(state.encode())))
    for result in (loop.run(), box.cli("status")):
        assert (result.exit_code, "newer" in result.stderr, "`mood`" in result.stderr) == (7, True, True)


def test_a_loop_that_its_index_has_lost_is_not_taken_for_new(box):
    loop = Monitor(box)
    loop.run()
    path, loop_id = box.state / "state.sqlite3", loop.status()["id"].encode()
    sql("DELETE FROM documents")(path)
    content = path.read_bytes()
    in_index = content.index(loop_id, 2 * 4096)
    path.write_bytes(content[:in_index] + b"z" + content[in_index + 1 :])
    assert (loop.run().exit_code, loop.calls) == (7, 1)


def test_ticks_missing_from_the_log_are_noticed(box):
    loop = Monitor(box)
    for _ in range(3):
        loop.run()
    sql("DELETE FROM documents WHERE part = 'tick' AND number = 2")(box.state / "state.sqlite3")
    assert box.cli("log", "payload.md").exit_code == 7


def test_a_flipped_byte_is_harmless_or_refused(box):
    loop = Monitor(box, keep=0, notify=None)
    box.write("done", "1\n2\n3\n")
    for _ in range(3):
        loop.run("--force")
    path = box.state / "state.sqlite3"
    sound, chance = path.read_bytes(), random.Random(1)
    for offset in chance.sample([offset for offset, byte in enumerate(sound) if byte], 60):
        path.write_bytes(sound[:offset] + bytes([sound[offset] ^ chance.randrange(1, 256)]) + sound[offset + 1 :])
        statuses = {loop.run().exit_code, box.cli("status").exit_code}
        assert 7 in statuses or (statuses, loop.status()["no_change"], loop.calls) == ({0}, 3, 3), offset


def test_a_signal_ends_the_wait_for_the_write_lock(box):
    loop = Monitor(box, "!cat data; echo $$ > pid; until [ -f go ]; do sleep 0.02; done")
    tick = loop.spawn("--no-check")
    box.pid("pid")
    with contextlib.closing(sqlite3.connect(box.state / "state.sqlite3", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        box.write("go", "")
        wait_for(lambda: not is_running(box.pid("pid")))
        tick.send_signal(signal.SIGTERM)
        assert (tick.communicate()[1], tick.returncode) == ("payloadlint: interrupted\n", 143)


def test_the_journal_of_a_database_that_was_moved_aside_is_not_replayed(box):
    loop = Monitor(box)
    loop.run()
    path = box.state / "state.sqlite3"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as killed:
        # Once the second change overflows the cache, the journal holds the pages of the first for good.
        killed.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM loops; CREATE TABLE t AS SELECT zeroblob(1e6)")
        journal = path.with_name("state.sqlite3-journal").read_bytes()
    path.rename(box.root / "aside")
    path.with_name("state.sqlite3-journal").write_bytes(journal)
    assert (loop.tick(), loop.status()["cycle"]) == ("sent", 1)
