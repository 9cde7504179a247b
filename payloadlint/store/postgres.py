"""State that several machines share. Every write of a tick is fenced by its lease."""

import contextlib
import zlib
from collections.abc import Iterator

from payloadlint.errors import StateError
from payloadlint.store import lease
from payloadlint.store.address import Address
from payloadlint.store.base import FORMAT, TABLES, Access, Row, Store
from payloadlint.store.connection import Connection, Refused, Unreachable
from payloadlint.store.schema import PendingTick
from payloadlint.system import signals

_PREFIX = "payloadlint_"
_LOCK_SPACE = 0x504C4E54
_FIRST_FORMAT = 2
_STEP = 0.2
_UNDEFINED = ("42P01", "42703")  # a table, a column
_NOT_ALLOWED = ("42501", "3F000")  # a privilege is lacking; no schema may be used
_GRANT_ADVICE = (
    f". This role must be able to create and use the {_PREFIX}* tables. Have an administrator make it the "
    "database's owner, or run: GRANT USAGE, CREATE ON SCHEMA public TO the_role"
)


class PostgresStore(Store):
    shared = True
    how_to_start_afresh = f"drop the {_PREFIX}* tables to start every loop afresh"

    def __init__(self, address: Address) -> None:
        self.place = address.url.partition("?")[0]
        self._address = address
        self._lease_length = lease.lease_length()
        self._connection = Connection(address, patience=max(self._lease_length, 10))
        self._leases: list[lease.Lease] = []
        self._in_transaction = False

    def open(self, access: Access) -> bool:
        """Return whether there is state here, once it is made or upgraded as far as `access` allows."""
        create = access is Access.CREATE
        if create and not self._has_tables():
            with self.transaction(""):
                if not self._has_tables():  # another machine may have been quicker
                    for table in (*TABLES, lease.TABLE, "CREATE TABLE @format (version INTEGER NOT NULL)"):
                        self.execute(table)
                    self.execute("INSERT INTO @format VALUES (?)", FORMAT)
        elif not create and not self._has_tables():
            return False
        version = self.execute("SELECT max(version) FROM @format")[0][0] or 0
        if version > FORMAT:
            raise self.too_new(f"it has format {version}, and this reads up to {FORMAT}")
        if version < _FIRST_FORMAT:
            raise self.damaged("its format is not one that was ever kept in PostgreSQL")
        if version < FORMAT and access is not Access.READ:
            self._upgrade()
        return True

    def _upgrade(self) -> None:
        """A tick of the earlier version could not record its end, so none may be running."""
        with self.transaction(""):
            self.execute("LOCK TABLE @leases IN EXCLUSIVE MODE")
            if self.execute("UPDATE @format SET version = ? WHERE version < ? RETURNING 1", FORMAT, FORMAT):
                for (loop_id,) in self.execute("SELECT loop FROM @leases WHERE expires > clock_timestamp()"):
                    raise self.not_upgraded_yet(loop_id)

    def close(self) -> None:
        self._connection.close()

    def execute(self, sql: str, *parameters: object) -> list[Row]:
        """Between transactions, a tick that holds a good lease waits for a server that is restarting."""
        statement = sql.replace("@", _PREFIX).replace("?", "%s")
        tries = 0
        while True:
            try:
                return self._connection.execute(statement, parameters)
            except Refused as error:
                if error.sqlstate in _UNDEFINED:
                    raise self.damaged(error) from None
                advice = _GRANT_ADVICE if error.sqlstate in _NOT_ALLOWED else ""
                raise StateError(f"cannot use the state in {self.place}: {error}{advice}") from None
            except Unreachable as error:
                signals.check()
                tries += 1
                if self._in_transaction or not self._leases or (tries > 1 and self.lock_trouble()):
                    raise StateError(f"cannot reach the state in {self.place}: {error}") from None
                signals.pause(_STEP)

    @contextlib.contextmanager
    def transaction(self, loop_id: str) -> Iterator[None]:
        # The server ends the transaction of a frozen client, which would otherwise keep its successor out.
        self.execute(
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL idle_in_transaction_session_timeout = {int(max(self._lease_length / 2, 5) * 1000)}"
        )
        self._in_transaction = True
        try:
            for name in sorted({loop_id, *(held.loop_id for held in self._leases)}):
                self.execute(f"SELECT pg_advisory_xact_lock({_LOCK_SPACE}, {zlib.crc32(name.encode()) >> 1})")
            for held in self._leases:
                if not self.execute("SELECT 1 FROM @leases WHERE loop = ? AND holder = ?", held.loop_id, held.holder):
                    raise StateError(
                        "this tick's lease lapsed and another tick took the loop, so it wrote nothing more"
                    )
            yield
            self.execute("COMMIT")
        except BaseException:
            self._connection.close()
            raise
        finally:
            self._in_transaction = False

    @contextlib.contextmanager
    def lock(self, loop_id: str, wait: float = 0) -> Iterator[bool]:
        while not (held := self._acquire(loop_id)) and wait > 0:
            signals.pause(_STEP)
            wait -= _STEP
        if held is None:
            yield False
            return
        self._leases.append(held)
        try:
            held.keep_renewing(Connection(self._address, patience=max(self._lease_length / 6, 1)))
            yield True
        finally:
            held.end()
            self._leases.remove(held)
            with contextlib.suppress(StateError):  # then it lapses
                self.execute("DELETE FROM @leases WHERE loop = ? AND holder = ?", loop_id, held.holder)

    def lock_trouble(self) -> str | None:
        return next(filter(None, (held.trouble() for held in self._leases)), None)

    def is_running(self, loop_id: str, pending: PendingTick) -> bool:
        return bool(self.execute("SELECT 1 FROM @leases WHERE loop = ? AND expires > clock_timestamp()", loop_id))

    def now(self) -> float:
        return float(self.execute("SELECT extract(epoch FROM clock_timestamp())")[0][0])

    def _has_tables(self) -> bool:
        # Not to_regclass, whose cache may not show what was made while we waited for the lock.
        return bool(
            self.execute(
                "SELECT 1 FROM pg_class WHERE relname IN ('@format', '@loops', '@documents') AND relnamespace IN "
                "(SELECT oid FROM pg_namespace WHERE nspname = ANY (current_schemas(false)))"
            )
        )

    def _acquire(self, loop_id: str) -> lease.Lease | None:
        with self.transaction(loop_id):
            wanted = lease.Lease(loop_id, self._lease_length)
            taken = self.execute(
                "INSERT INTO @leases VALUES (?, ?, clock_timestamp() + ? * interval '1 second') ON CONFLICT (loop) "
                "DO UPDATE SET holder = excluded.holder, expires = excluded.expires "
                "WHERE @leases.expires < clock_timestamp() RETURNING 1",
                *(loop_id, wanted.holder, self._lease_length),
            )
        return wanted if taken else None
