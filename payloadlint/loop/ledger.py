"""One loop's record in the store. Every change is read, made and written in one transaction."""

import contextlib
import time
from collections.abc import Iterator

from payloadlint.loop import notices, policy
from payloadlint.loop.model import LoggedTick, Loop, LoopIdentity
from payloadlint.loop.outcome import Outcome
from payloadlint.store.sqlite import Store


class Ledger:
    """`loop` is the state as last read. `park`, `resume` and `outcome` may change it at any moment."""

    def __init__(self, store: Store, label: LoopIdentity) -> None:
        self.store = store
        self.label = label
        stored = store.find(label.id)
        self.is_new = stored is None
        if self.is_new:
            store.confirm_absent(label.id)
        self.loop = policy.at_time(stored or Loop(), time.time())

    @contextlib.contextmanager
    def change(self) -> Iterator[None]:
        """Within this, `loop` is fresh, and what it is set to is saved."""
        with self.store.transaction():
            self.loop = policy.at_time(self.store.find(self.label.id) or Loop(), time.time())
            yield
            self.store.save(self.label, self.loop)

    def log(self, entry: LoggedTick) -> int:
        return self.store.append(self.label.id, entry)

    def amend(self, number: int, **fields: object) -> None:
        self.store.amend(self.label.id, number, **fields)

    def log_outcome(self, number: int, outcome: Outcome) -> bool:
        """Add an outcome to a tick's entry. Returns whether it escalates."""
        escalates = outcome.word == "escalate-park" and self.loop.kind == "monitor"
        self.amend(number, outcome=outcome.word, detail=outcome.detail, **{"result": "escalated"} if escalates else {})
        return escalates

    def notify(self, notifier: notices.Notifier) -> None:
        for kind in notices.due(self.loop, notifier.settings, self.loop.clock):
            if notifier.send(kind, self.loop):
                with self.change():
                    self.loop = notices.mark_told(self.loop, kind, self.loop.clock)
