"""The state of one machine: a SQLite file, and a lock file for each loop."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator

from payloadlint.errors import StateError
from payloadlint.store.base import FORMAT, TABLES, Access, Row, Store
from payloadlint.store.location import FOLDER_VARIABLE
from payloadlint.store.schema import PendingTick
from payloadlint.system import liveness, process, signals

_APPLICATION_ID = 0x504C4E54
_FIRST_FORMAT_WITH = {1: {"loops", "snapshots", "progress", "journal", "panes"}, 2: {"loops", "documents"}}
_STEP = 0.05
_BUSY_SECONDS = 120
# After a signal there is still a tick's end to record, so another writer is given a moment to finish.
_BUSY_SECONDS_AFTER_A_SIGNAL = 1
_UNWRITABLE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")


class SqliteStore(Store):
    shared = False

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.place = os.path.join(folder, "state.sqlite3")
        self.how_to_start_afresh = f"move the whole folder {folder} aside to start every loop afresh"
        self._connection = _connect(":memory:")

    def open(self, access: Access) -> None:
        process.require_posix()
        with self._explained():
            if access is Access.CREATE and not os.path.exists(self.place):
                self._create()
            try:
                size = os.stat(self.place).st_size
            except FileNotFoundError:
                self.stand_in()
                return
            if not size:
                raise self.damaged("the file is empty")
            self._use(_connect(self.place))
            if self._format() < FORMAT:
                self._migrate(in_memory=access is Access.READ)

    def stand_in(self) -> None:
        """Be an empty store in memory, for state that does not exist yet."""
        _make_tables(self._connection)

    def close(self) -> None:
        self._connection.close()

    def execute(self, sql: str, *parameters: object) -> list[Row]:
        # SQLite's own waiting cannot be interrupted, so it waits one step at a time.
        waited = 0.0
        with self._explained():
            while True:
                try:
                    return self._connection.execute(sql.replace("@", ""), parameters).fetchall()
                except sqlite3.OperationalError as error:
                    if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY" or waited > _BUSY_SECONDS:
                        raise
                waited += _STEP
                if waited > _BUSY_SECONDS_AFTER_A_SIGNAL:
                    signals.check()

    @contextlib.contextmanager
    def transaction(self, loop_id: str) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

    @contextlib.contextmanager
    def lock(self, loop_id: str, wait: float = 0) -> Iterator[bool]:
        """Lock a file for this loop. No child inherits the lock, and the kernel drops it if we are killed."""
        with self._explained():
            os.makedirs(os.path.join(self._folder, "locks"), mode=0o700, exist_ok=True)
            handle = os.open(os.path.join(self._folder, "locks", loop_id), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            while not (held := _try_lock(handle)) and wait > 0:
                signals.pause(_STEP)
                wait -= _STEP
            yield held
        finally:
            os.close(handle)

    def is_running(self, loop_id: str, pending: PendingTick) -> bool:
        # Trying the lock would make a tick that came just then skip itself.
        return liveness.is_alive(liveness.ProcessId(*pending.owner))

    def now(self) -> float:
        return time.time()

    def confirm_absent(self, loop_id: str) -> None:
        self._require_sound("(loops)")
        super().confirm_absent(loop_id)

    def _use(self, connection: sqlite3.Connection) -> None:
        self._connection.close()
        self._connection = connection

    def _format(self) -> int:
        version: int = self.execute("PRAGMA user_version")[0][0]
        application = self.execute("PRAGMA application_id")[0][0]
        if not version and not application:  # a dump keeps neither, so the tables say what it is a dump of
            tables = {name for (name,) in self.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            version = next((number for number, names in _FIRST_FORMAT_WITH.items() if tables == names), 0)
        if application not in (0, _APPLICATION_ID) or version < 1:
            raise self.damaged("it is not payloadlint's database")
        if version > FORMAT:
            raise self.too_new(f"it has format {version}, and this reads up to {FORMAT}")
        return version

    def _require_sound(self, table: str = "") -> None:
        verdict = self.execute(f"PRAGMA integrity_check{table}")[0][0]
        if verdict != "ok":
            raise self.damaged(verdict.splitlines()[-1])

    def _migrate(self, in_memory: bool) -> None:
        from payloadlint.store.migrations import MIGRATIONS

        if in_memory:
            copy = _connect(":memory:")
            self._connection.backup(copy, progress=lambda *_: signals.check())
            self._use(copy)
        with self.transaction(""), self.decoding():
            for version in range(self._format(), FORMAT):  # read again, since another process may have been quicker
                self._require_sound()
                if not in_memory:
                    self._require_no_ticks()
                MIGRATIONS[version](self)
                self.execute(f"PRAGMA user_version = {version + 1}")
                self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def _require_no_ticks(self) -> None:
        """A tick of the earlier version could not record its end, and its agent's work would be asked for again."""
        for (loop_id,) in self.execute("SELECT id FROM loops"):
            with self.lock(os.path.basename(str(loop_id))) as is_free:
                if not is_free:
                    raise self.not_upgraded_yet(loop_id)

    def _create(self) -> None:
        """Build it aside and move it into place, so that the file is never seen empty or half made."""
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        with self.lock("new", wait=_BUSY_SECONDS) as held:
            if not held or os.path.exists(self.place):
                return
            # SQLite would replay the journal of a database that was moved aside into the new one.
            with contextlib.suppress(FileNotFoundError):
                os.replace(f"{self.place}-journal", f"{self.place}-journal.old")
            draft = f"{self.place}.new"
            os.close(os.open(draft, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600))
            with contextlib.closing(_connect(draft)) as connection:
                _make_tables(connection)
            os.replace(draft, self.place)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._unwritable(error.strerror) from None
        except (sqlite3.Error, UnicodeError, MemoryError) as error:  # a flipped length can ask for gigabytes
            if getattr(error, "sqlite_errorname", "").startswith(_UNWRITABLE):
                raise self._unwritable(error) from None
            raise self.damaged(str(error)[:200]) from None

    def _unwritable(self, cause: object) -> StateError:
        advice = f"Free some space, fix the permissions or set {FOLDER_VARIABLE}"
        return StateError(f"cannot write the state in {self.place}: {cause}. {advice}")


def _connect(path: str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_STEP, isolation_level=None)


def _make_tables(connection: sqlite3.Connection) -> None:
    header = f"PRAGMA application_id = {_APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}"
    connection.executescript(";".join(("BEGIN", *header, *TABLES, "COMMIT")).replace("@", ""))


def _try_lock(handle: int) -> bool:
    import fcntl  # Windows has none, and must still be able to list the commands

    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
