"""What every store must do."""

import pytest

from payloadlint.store import base
from payloadlint.store.base import Access
from payloadlint.store.opening import open_local, open_store
from payloadlint.store.schema import LoggedTick, Loop, LoopIdentity, Memory, Outcome, PendingTick, Result, StuckItem

IDENTITY = LoopIdentity("a" * 12, "/srv/ü?%s@.md", None, {"x": "\0"}, ("1",))


@pytest.fixture
def store(each_store):
    with open_store(Access.CREATE) as opened:
        yield opened


def test_records_come_back_whole(store):
    pending = PendingTick(1, 2.5, 3.5, 4, (5, "b"), (6, "c"), outcome=Outcome("dispatch", "\ud800", 60))
    loop = Loop(pending=pending, notified={"parked": 1.5}, stuck=(StuckItem("q", "7", 1.25),), sends=(1.0,))
    memory = Memory({"q": "text"}, {"q": {"7": {"a": [1]}}}, {"q": {"7": (1.5, {"a": [1]})}}, ("id",), "cursor")
    tick = LoggedTick(1.5, 0, Result.SENT, "", cost_usd=0, denied=("Edit",))
    with store.transaction(IDENTITY.id):
        store.save(IDENTITY, loop)
        store.save_memory(IDENTITY.id, memory)
        store.append(IDENTITY.id, tick)
    with open_store(Access.READ) as other:
        assert (other.identities(), other.find(IDENTITY.id)) == ([IDENTITY], loop)
        assert (other.memory(IDENTITY.id), other.journal(IDENTITY.id)) == (memory, [tick])


def test_a_transaction_that_fails_writes_nothing(store):
    with pytest.raises(KeyError), store.transaction(IDENTITY.id):
        store.save(IDENTITY, Loop())
        store.append(IDENTITY.id, LoggedTick(0, 0, Result.SENT, ""))
        raise KeyError
    assert (store.identities(), store.journal(IDENTITY.id)) == ([], [])


def test_a_lock_has_one_holder(store):
    with open_store(Access.CREATE) as other:
        with store.lock("a") as first, other.lock("a", wait=0.1) as second, other.lock("b") as unrelated:
            assert (first, second, unrelated) == (True, False, True)
        with other.lock("a") as afterwards:
            assert afterwards


def test_the_journal_is_bounded(store, monkeypatch):
    monkeypatch.setattr(base, "JOURNAL_LENGTH", 3)
    with store.transaction("a"):
        numbers = [store.append(loop, LoggedTick(0, cycle, Result.SENT, "")) for cycle in range(5) for loop in "ab"]
        store.amend("a", numbers[-1], reason="amended")
        store.amend("a", numbers[0], reason="gone")
    assert [(tick.cycle, tick.reason) for tick in store.journal("a")] == [(2, ""), (3, ""), (4, "amended")]


def test_reading_state_that_does_not_exist_makes_none(box, each_store):
    assert box.cli("status").stdout == "No loops yet.\n"
    with open_store(Access.READ) as store:
        assert (store.shared, box.state.exists()) == (False, False)


def test_a_copy_is_whole(box, store):
    ticks = [LoggedTick(0, cycle, Result.SENT, "") for cycle in range(250)]
    with open_local(str(box.root / "source"), Access.CREATE) as source:
        with source.transaction(IDENTITY.id):
            source.save_panes(IDENTITY.id, "tmux", {"number": 1})
            for tick in ticks:
                source.append(IDENTITY.id, tick)
        with store.transaction(IDENTITY.id):
            store.copy_from(source, IDENTITY, Loop(cycle=7))
    assert (store.find(IDENTITY.id).cycle, store.journal(IDENTITY.id)) == (7, ticks)
    assert (store.panes(IDENTITY.id, "tmux"), store.panes(IDENTITY.id, "other")) == ({"number": 1}, {})
