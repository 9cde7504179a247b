"""The one place where SQLite is touched. Damaged or newer state is refused, and never reads as a fresh loop."""

import contextlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from payloadlint.errors import StateError
from payloadlint.loop.model import LoggedTick, Loop, LoopIdentity, PendingTick
from payloadlint.store.folder import make_private, state_folder, unwritable

VERSION = 1
JOURNAL_LENGTH = 2500  # ticks a loop: over a week of five-minute ticks
RUNNING = "running"
_APPLICATION_ID = 0x504C4E54
_BUSY_SECONDS = 120
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE loops (id TEXT PRIMARY KEY, label TEXT NOT NULL, state TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE snapshots (loop TEXT PRIMARY KEY, content TEXT NOT NULL);
CREATE TABLE progress (loop TEXT, digest BLOB, PRIMARY KEY (loop, digest)) WITHOUT ROWID;
CREATE TABLE journal (
    loop TEXT, number INTEGER, at REAL NOT NULL, cycle INTEGER NOT NULL, result TEXT NOT NULL, reason TEXT NOT NULL,
    outcome TEXT, detail TEXT, query_seconds REAL, agent_seconds REAL, PRIMARY KEY (loop, number)
) WITHOUT ROWID;
CREATE TABLE panes (scope TEXT PRIMARY KEY, content TEXT NOT NULL);
"""
_ENTRY_COLUMNS = ", ".join(LoggedTick._fields)


class _Damaged(Exception):
    pass


@contextlib.contextmanager
def open_store(create: bool) -> Iterator["Store"]:
    """Without `create`, state that does not exist yet reads as empty and nothing is written."""
    path = os.path.join(state_folder(), "state.sqlite3")
    try:
        with contextlib.closing(_connect(path, create)) as connection:
            yield Store(connection)
    except (sqlite3.Error, _Damaged) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
            raise unwritable(path, error) from None
        raise StateError(
            f"the state in {path} is damaged ({error}) and was left untouched. "
            "To recover, restore it from a backup, or move it aside to start every loop afresh"
        ) from None


def _connect(path: str, create: bool) -> sqlite3.Connection:
    try:
        if not os.stat(path).st_size:
            raise _Damaged("the file is empty")
    except FileNotFoundError:
        if not create:
            empty = sqlite3.connect(":memory:", isolation_level=None)
            empty.executescript(_SCHEMA)
            return empty
        _create(path)
    except OSError as error:
        raise unwritable(path, error.strerror) from error
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
    try:
        version, application = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("user_version", "application_id")
        )
        if version > VERSION:
            raise StateError(
                f"the state in {path} has format {version}, newer than this payloadlint's {VERSION}, and was left "
                "untouched. To recover, upgrade payloadlint, or move the file aside to start every loop afresh"
            )
        if (version, application) != (VERSION, _APPLICATION_ID):
            raise _Damaged("it is not payloadlint's database")
    except BaseException:
        connection.close()
        raise
    return connection


def _create(path: str) -> None:
    """Build it aside and link it into place, so that the file is never seen empty or half made."""
    make_private(os.path.dirname(path))
    draft = f"{path}.{os.urandom(6).hex()}.new"
    try:
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(f"BEGIN;{_SCHEMA}COMMIT;")
        with contextlib.suppress(FileExistsError):
            os.link(draft, path)
    except OSError as error:
        raise unwritable(path, error.strerror) from error
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError):
        raise _Damaged("a record is not JSON") from None


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def _loop(text: str, checksum: int) -> Loop:
    if not isinstance(text, str) or zlib.crc32(text.encode()) != checksum:
        raise _Damaged("a loop's record does not match its checksum")
    fields = _tuples(_decoded(text))
    return Loop(**fields)._replace(flight=fields["flight"] and PendingTick(**_tuples(fields["flight"])))


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE")
        try:
            yield
            self._run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self._run("ROLLBACK")

    def find(self, loop_id: str) -> Loop | None:
        row = self._run("SELECT state, checksum FROM loops WHERE id = ?", (loop_id,)).fetchone()
        return _loop(*row) if row else None

    def confirm_absent(self, loop_id: str) -> None:
        """Before a loop is taken for new: damage must not be what hides it."""
        verdict = self._run("PRAGMA integrity_check(loops)").fetchone()[0]
        if verdict != "ok":
            raise _Damaged(verdict.splitlines()[-1])
        orphaned = "SELECT 1 FROM journal WHERE loop = ? AND NOT EXISTS (SELECT 1 FROM loops WHERE id = ?) LIMIT 1"
        if self._run(orphaned, (loop_id, loop_id)).fetchone():
            raise _Damaged("a loop has ticks but no record")

    def save(self, label: LoopIdentity, loop: Loop) -> None:
        text = json.dumps(loop._asdict() | {"flight": loop.flight and loop.flight._asdict()})
        self._run(
            "INSERT INTO loops VALUES (?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET state = excluded.state, checksum = excluded.checksum",
            (label.id, json.dumps(label._asdict()), text, zlib.crc32(text.encode())),
        )

    def labels(self) -> list[LoopIdentity]:
        try:
            labels = [
                LoopIdentity(**_tuples(_decoded(text))) for (text,) in self._run("SELECT label FROM loops").fetchall()
            ]
            return sorted(labels, key=str)
        except (TypeError, AttributeError):
            raise _Damaged("a loop's label is malformed") from None

    def unseen(self, loop_id: str, digests: Iterable[bytes]) -> list[bytes]:
        query = "SELECT 1 FROM progress WHERE loop = ? AND digest = ?"
        return [digest for digest in digests if not self._run(query, (loop_id, digest)).fetchone()]

    def remember(self, loop_id: str, digests: Iterable[bytes]) -> None:
        self._connection.executemany(
            "INSERT OR IGNORE INTO progress VALUES (?, ?)", ((loop_id, one) for one in digests)
        )

    def snapshot(self, loop_id: str) -> dict[str, str] | None:
        row = self._run("SELECT content FROM snapshots WHERE loop = ?", (loop_id,)).fetchone()
        return _decoded(row[0]) if row else None

    def save_snapshot(self, loop_id: str, content: dict[str, str]) -> None:
        self._run("INSERT OR REPLACE INTO snapshots VALUES (?, ?)", (loop_id, json.dumps(content)))

    def panes(self, scope: str) -> dict[str, Any]:
        row = self._run("SELECT content FROM panes WHERE scope = ?", (scope,)).fetchone()
        return _decoded(row[0]) if row else {}

    def save_panes(self, scope: str, content: dict[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO panes VALUES (?, ?)", (scope, json.dumps(content)))

    def append(self, loop_id: str, entry: LoggedTick) -> int:
        last = self._run("SELECT max(number) FROM journal WHERE loop = ?", (loop_id,)).fetchone()[0]
        number: int = (last or 0) + 1
        self._run("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (loop_id, number, *entry))
        self._run("DELETE FROM journal WHERE loop = ? AND number <= ?", (loop_id, number - JOURNAL_LENGTH))
        return number

    def amend(self, loop_id: str, number: int, **fields: object) -> None:
        assert fields.keys() <= set(LoggedTick._fields)
        assignments = ", ".join(f"{name} = ?" for name in fields)
        self._run(
            f"UPDATE journal SET {assignments} WHERE loop = ? AND number = ?", (*fields.values(), loop_id, number)
        )

    def journal(self, loop_id: str) -> list[LoggedTick]:
        """Oldest first."""
        rows = self._run(f"SELECT {_ENTRY_COLUMNS} FROM journal WHERE loop = ? ORDER BY number", (loop_id,))
        return [LoggedTick(*row) for row in rows.fetchall()]
