"""From each older SQLite format to the next. A migration runs in one transaction, so a failed one changes nothing."""

import json
from collections.abc import Callable

from payloadlint.store.base import TABLES, TICK, Store, checksum
from payloadlint.store.codec import decode, encode
from payloadlint.store.schema import LoggedTick, Loop, LoopIdentity, Memory, RememberedOutcome, Result


def _from_format_1(store: Store) -> None:
    """Snapshots, progress, the journal and panes each had a table, with no checksums."""
    loops = store.execute("SELECT id, label, state, checksum FROM loops")
    if store.execute("SELECT 1 FROM journal WHERE loop NOT IN (SELECT id FROM loops) LIMIT 1"):
        raise store.damaged("a loop has ticks but no record")
    store.execute("DROP TABLE loops")
    for table in TABLES:
        store.execute(table)
    for loop_id, label, state, expected in loops:
        identity = decode(LoopIdentity, label)
        if checksum(state) != expected or identity.id != loop_id:
            raise store.damaged("a record does not match its checksum")
        _carry_over(store, identity, decode(Loop, state))
    for scope, content in store.execute("SELECT scope, content FROM panes"):
        loop_id, _, source = scope.partition(":")
        store.save_panes(loop_id, source, json.loads(content))
    for table in ("snapshots", "progress", "journal", "panes"):
        store.execute(f"DROP TABLE {table}")


def _carry_over(store: Store, identity: LoopIdentity, loop: Loop) -> None:
    outcomes = []
    columns = "number, at, cycle, result, reason, outcome, detail, query_seconds, agent_seconds"
    for number, at, cycle, result, *rest in store.execute(
        f"SELECT {columns} FROM journal WHERE loop = ? ORDER BY number", identity.id
    ):
        tick = LoggedTick(at, cycle, Result(result), *rest)
        store.write(identity.id, TICK, number, encode(tick))
        if tick.outcome:
            outcomes.append(RememberedOutcome(at, f"{tick.outcome} {tick.detail}".strip()))
    snapshots = store.execute("SELECT content FROM snapshots WHERE loop = ?", identity.id)
    snapshot = json.loads(snapshots[0][0]) if snapshots else None
    progress = store.execute("SELECT digest FROM progress WHERE loop = ?", identity.id)
    store.save_memory(identity.id, Memory(snapshot, progress=tuple(digest.hex() for (digest,) in progress)))
    text = snapshot["(the payload's text)"] if snapshot else ""
    store.save(identity, loop._replace(text=text, outcomes=tuple(outcomes[-5:])))


def _from_format_2(store: Store) -> None:
    """The tables are the same, and `codec` reads the older records. The new number keeps older versions out."""


MIGRATIONS: dict[int, Callable[[Store], None]] = {1: _from_format_1, 2: _from_format_2}
