"""One loop in the store. Every change is read, made and written in one transaction."""

import contextlib
from collections.abc import Iterator
from typing import Any

from payloadlint.loop.policy.clock import at_time
from payloadlint.store.base import Store
from payloadlint.store.schema import LoggedTick, Loop, LoopIdentity, Memory, Record


class Ledger:
    """One loop's stored state. `loop` is that state as last read; `park` or `resume` may change it at any moment."""

    def __init__(self, store: Store, identity: LoopIdentity) -> None:
        self.store = store
        self.identity = identity
        self.is_new = not self._read()

    @contextlib.contextmanager
    def change(self) -> Iterator[None]:
        """Open a transaction. Inside it `loop` is freshly read, and whatever it is set to is saved."""
        with self.store.transaction(self.identity.id):
            if not self._read():
                self.save_memory(Memory())
            yield
            self.store.save(self.identity, self.loop)

    def memory(self) -> Memory:
        return Memory() if self.is_new else self.store.memory(self.identity.id)

    def save_memory(self, memory: Memory) -> None:
        self.store.save_memory(self.identity.id, memory)

    def log(self, tick: LoggedTick) -> int:
        return self.store.append(self.identity.id, tick)

    def amend(self, number: int, **fields: Any) -> None:
        self.store.amend(self.identity.id, number, **fields)

    def _read(self) -> bool:
        stored = self.store.find(self.identity.id)
        if stored is None:
            self.store.confirm_absent(self.identity.id)
        self.loop = at_time(stored or Loop(), self.store.now())
        return stored is not None


class LogEntry:
    """One tick's line in a loop's log, and the record of what it sent, as the tick fills them in."""

    record: Record  # once `keep` has been called

    def __init__(self, ledger: Ledger, records_kept: int) -> None:
        self._ledger = ledger
        self._records_kept = records_kept
        self.number = 0
        self.logged: LoggedTick | None = None

    def begin(self, tick: LoggedTick) -> None:
        self.logged, self.number = tick, self._ledger.log(tick)

    def amend(self, **fields: Any) -> None:
        self.logged = self.logged and self.logged._replace(**fields)
        self._ledger.amend(self.number, **fields)

    def keep(self, record: Record) -> None:
        self.record = record
        self._ledger.store.save_record(self._ledger.identity.id, record, self._records_kept)
