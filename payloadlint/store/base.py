"""The one interface to stored state. Damaged or newer state is refused, and never reads as a fresh loop.

A loop is a row of `loops`, and all else about it is numbered documents. Every row has a checksum.
"""

import contextlib
import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import Any

from payloadlint.errors import StateError
from payloadlint.store.codec import Stored, UnknownField, decode, encode
from payloadlint.store.schema import LoggedTick, Loop, LoopIdentity, Memory, PendingTick, Record

FORMAT = 3
JOURNAL_LENGTH = 2500  # ticks a loop: over a week of five-minute ticks
MEMORY, TICK, RECORD = "memory", "tick", "record"
# Both databases read this SQL, once `@` is replaced by the prefix of their tables.
TABLES = (
    "CREATE TABLE @loops (id TEXT PRIMARY KEY, label TEXT NOT NULL, state TEXT NOT NULL, "
    "checksum BIGINT NOT NULL, label_checksum BIGINT NOT NULL)",
    "CREATE TABLE @documents (loop TEXT, part TEXT, number BIGINT, content TEXT NOT NULL, checksum BIGINT NOT NULL, "
    "PRIMARY KEY (loop, part, number))",
)
Row = Sequence[Any]


class Access(Enum):
    READ = auto()  # nothing is written, not even a migration
    UPDATE = auto()  # state that does not exist yet reads as empty
    CREATE = auto()


def checksum(*parts: object) -> int:
    return zlib.crc32(" ".join(map(str, parts)).encode())


class Store(ABC):
    place: str  # for messages
    shared: bool  # between machines
    how_to_start_afresh: str

    @abstractmethod
    def execute(self, sql: str, *parameters: object) -> list[Row]: ...

    @abstractmethod
    def transaction(self, loop_id: str) -> AbstractContextManager[None]:
        """Open a transaction in which nobody else writes to this loop. It does not wait for the loop's lock."""

    @abstractmethod
    def lock(self, loop_id: str, wait: float = 0) -> AbstractContextManager[bool]:
        """Take the lock that lets one tick of a loop run at a time, and give whether that worked."""

    @abstractmethod
    def is_running(self, loop_id: str, pending: PendingTick) -> bool:
        """Whether the process that began this tick is still at it."""

    @abstractmethod
    def now(self) -> float:
        """Return the time, by a clock that every user of this state shares."""

    def lock_trouble(self) -> str | None:
        """Say why a lock that we hold may soon be someone else's. It never waits."""
        return None

    def confirm_absent(self, loop_id: str) -> None:
        """Raise an error if damage is hiding this loop, which would otherwise be taken for a new one."""
        if self.execute(
            "SELECT 1 FROM @documents WHERE loop = ? AND part IN (?, ?) "
            "AND NOT EXISTS (SELECT 1 FROM @loops WHERE id = ?) LIMIT 1",
            *(loop_id, MEMORY, TICK, loop_id),
        ):
            raise self.damaged("a loop has ticks but no record")

    def damaged(self, cause: object) -> StateError:
        return StateError(
            f"the state in {self.place} is damaged ({cause}) and was left untouched. "
            f"To recover, restore it from a backup, or {self.how_to_start_afresh}"
        )

    def too_new(self, sign: str) -> StateError:
        return StateError(
            f"the state in {self.place} is newer than this payloadlint ({sign}) and was left untouched. "
            f"To recover, upgrade payloadlint, or {self.how_to_start_afresh}"
        )

    def not_upgraded_yet(self, running: str) -> StateError:
        return StateError(f"{self.place} is upgraded once loop {running} has ended its tick; try again then")

    @contextlib.contextmanager
    def decoding(self) -> Iterator[None]:
        try:
            yield
        except UnknownField as field:
            raise self.too_new(f"a record has the field `{field}`") from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise self.damaged("a record is malformed") from None

    def find(self, loop_id: str) -> Loop | None:
        rows = self.execute("SELECT state, checksum FROM @loops WHERE id = ?", loop_id)
        return self._verified(Loop, *rows[0]) if rows else None

    def identity(self, loop_id: str) -> LoopIdentity | None:
        rows = self.execute("SELECT label, label_checksum FROM @loops WHERE id = ?", loop_id)
        return self._verified(LoopIdentity, *rows[0]) if rows else None

    def identities(self) -> list[LoopIdentity]:
        found = []
        for loop_id, label, expected in self.execute("SELECT id, label, label_checksum FROM @loops"):
            found.append(self._verified(LoopIdentity, label, expected))
            if found[-1].id != loop_id:
                raise self.damaged("a loop is filed under another's id")
        return sorted(found, key=str)

    def save(self, identity: LoopIdentity, loop: Loop) -> None:
        label, state = encode(identity), encode(loop)
        self.execute(
            "INSERT INTO @loops VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET label = excluded.label, "
            "state = excluded.state, checksum = excluded.checksum, label_checksum = excluded.label_checksum",
            *(identity.id, label, state, checksum(state), checksum(label)),
        )

    def forget(self, loop_id: str) -> None:
        self.execute("DELETE FROM @loops WHERE id = ?", loop_id)
        self.execute("DELETE FROM @documents WHERE loop = ?", loop_id)

    def hand_over(self, old_id: str, identity: LoopIdentity, loop: Loop) -> None:
        """File a loop and its history under another identity."""
        self.forget(identity.id)
        self.execute("UPDATE @documents SET loop = ? WHERE loop = ?", identity.id, old_id)
        self.forget(old_id)
        self.save(identity, loop)

    def copy_from(self, other: "Store", identity: LoopIdentity, loop: Loop) -> None:
        self.forget(identity.id)
        self.save(identity, loop)
        rows = other.execute("SELECT part, number, content, checksum FROM @documents WHERE loop = ?", identity.id)
        for part, number, content, expected in rows:
            other._verify(expected, part, number, content)
        for start in range(0, len(rows), 100):  # a round trip for each row would take minutes
            batch = [(identity.id, *row) for row in rows[start : start + 100]]
            slots = ", ".join(["(?, ?, ?, ?, ?)"] * len(batch))
            self.execute(f"INSERT INTO @documents VALUES {slots}", *(value for row in batch for value in row))

    def memory(self, loop_id: str) -> Memory:
        for memory in self._read(Memory, loop_id, MEMORY, 0).values():
            return memory
        raise self.damaged("a loop's memory is missing")

    def save_memory(self, loop_id: str, memory: Memory) -> None:
        self.write(loop_id, MEMORY, 0, encode(memory))

    def journal(self, loop_id: str) -> list[LoggedTick]:
        """Return a loop's logged ticks, oldest first."""
        ticks = self._read(LoggedTick, loop_id, TICK)
        if ticks and max(ticks) - min(ticks) >= len(ticks):
            raise self.damaged("ticks are missing from a loop's log")
        return list(ticks.values())

    def append(self, loop_id: str, tick: LoggedTick) -> int:
        number = 1 + max(self._latest(loop_id, TICK, 1), default=0)
        self.write(loop_id, TICK, number, encode(tick))
        self._drop_before(loop_id, TICK, number + 1 - JOURNAL_LENGTH)
        return number

    def amend(self, loop_id: str, number: int, **fields: Any) -> None:
        for tick in self._read(LoggedTick, loop_id, TICK, number).values():
            self.write(loop_id, TICK, number, encode(tick._replace(**fields)))

    def kept_cycles(self, loop_id: str) -> list[int]:
        """Return the cycles that have a record, the latest first."""
        return self._latest(loop_id, RECORD, 2**31 - 1)

    def record(self, loop_id: str, cycle: int) -> Record | None:
        return self._read(Record, loop_id, RECORD, cycle).get(cycle)

    def save_record(self, loop_id: str, record: Record, keep: int) -> None:
        if keep:
            self.write(loop_id, RECORD, record.cycle, encode(record))
        oldest = min(self._latest(loop_id, RECORD, min(keep, 2**31 - 1)), default=record.cycle + 1)
        self._drop_before(loop_id, RECORD, oldest)

    def panes(self, loop_id: str, source: str) -> dict[str, Any]:
        with self.decoding():
            return dict(json.loads(self._texts(loop_id, f"panes {source}", 0).get(0, "{}")))

    def save_panes(self, loop_id: str, source: str, content: dict[str, Any]) -> None:
        self.write(loop_id, f"panes {source}", 0, json.dumps(content))

    def write(self, loop_id: str, part: str, number: int, content: str) -> None:
        self.execute(
            "INSERT INTO @documents VALUES (?, ?, ?, ?, ?) ON CONFLICT (loop, part, number) "
            "DO UPDATE SET content = excluded.content, checksum = excluded.checksum",
            *(loop_id, part, number, content, checksum(part, number, content)),
        )

    def _read(self, shape: type[Stored], loop_id: str, part: str, number: int | None = None) -> dict[int, Stored]:
        with self.decoding():
            return {found: decode(shape, text) for found, text in self._texts(loop_id, part, number).items()}

    def _texts(self, loop_id: str, part: str, number: int | None) -> dict[int, str]:
        """Return one numbered document of a part, or all of them in order."""
        select = "SELECT number, content, checksum FROM @documents WHERE loop = ? AND part = ?"
        if number is None:
            rows = self.execute(f"{select} ORDER BY number", loop_id, part)
        else:
            rows = self.execute(f"{select} AND number = ?", loop_id, part, number)
        for found, content, expected in rows:
            self._verify(expected, part, found, content)
        return {found: content for found, content, _ in rows}

    def _latest(self, loop_id: str, part: str, count: int) -> list[int]:
        select = "SELECT number FROM @documents WHERE loop = ? AND part = ? ORDER BY number DESC LIMIT ?"
        numbers = [number for (number,) in self.execute(select, loop_id, part, count)]
        if not all(isinstance(number, int) and 0 <= number < 2**53 for number in numbers):
            raise self.damaged("a record has no number")
        return numbers

    def _drop_before(self, loop_id: str, part: str, number: int) -> None:
        self.execute("DELETE FROM @documents WHERE loop = ? AND part = ? AND number < ?", loop_id, part, number)

    def _verified(self, shape: type[Stored], text: str, expected: int) -> Stored:
        self._verify(expected, text)
        with self.decoding():
            return decode(shape, text)

    def _verify(self, expected: int, *parts: object) -> None:
        if checksum(*parts) != expected:
            raise self.damaged("a record does not match its checksum")
