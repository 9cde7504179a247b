"""Which stored loop a request continues, once its payload has been named, moved or deployed anew."""

import os

from payloadlint.config.project import git_root_of
from payloadlint.loop.change.digests import digest
from payloadlint.loop.policy import interventions
from payloadlint.loop.request import LoadedPayload
from payloadlint.payload.model import Payload
from payloadlint.store.base import Store
from payloadlint.store.schema import Loop, LoopIdentity


def identity_in(store: Store, loaded: LoadedPayload) -> LoopIdentity:
    """Find the loop of a request. A payload that cannot be read gives no name, so its loop is found by its path."""
    own = loaded.identity
    if loaded.payload or store.find(own.id):
        return own
    for other in _with_same_values(store, loaded):
        if own.name is None and (other.path == own.path or other.given_path == own.given_path):
            return other
    return own


def predecessor(store: Store, loaded: LoadedPayload) -> LoopIdentity | None:
    """Return the loop that this one takes over, if this one has had no good tick of its own yet."""
    own, stored = loaded.identity, store.find(loaded.identity.id)
    if loaded.payload is None or (stored and stored.cycle):
        return None
    unnamed = [other for other in _with_same_values(store, loaded) if other.name is None and other.id != own.id]
    if at_this_path := next((other for other in unnamed if other.path == own.path), None):
        return at_this_path
    # What is gone from this machine's disk may be alive and well on another.
    local = [other for other in unnamed if not store.shared or other.machine == own.machine]
    relinked = [other for other in local if other.given_path == own.given_path]
    moved = [other for other in local if not os.path.exists(other.path) and _has_text(store, other, loaded.payload)]
    return max(relinked or moved, key=lambda other: getattr(store.find(other.id), "last_action", 0) or 0, default=None)


def take_over(store: Store, earlier: LoopIdentity, loaded: LoadedPayload) -> None:
    with store.transaction(loaded.identity.id):
        if loop := store.find(earlier.id):
            store.hand_over(earlier.id, loaded.identity, as_continued(loop, earlier, loaded))


def as_continued(loop: Loop, earlier: LoopIdentity, loaded: LoadedPayload) -> Loop:
    """Return an earlier loop's state as this payload takes it over. Done in another folder is not done here."""
    return loop if _is_same_place(earlier, loaded) else interventions.reopen(loop)


def is_doubtful(earlier: LoopIdentity, loaded: LoadedPayload) -> bool:
    """Whether a takeover crosses from one folder to another, with only the same text to go by."""
    return not _is_same_place(earlier, loaded) and earlier.given_path != loaded.identity.given_path


def last_identity(store: Store, loaded: LoadedPayload) -> LoopIdentity | None:
    """Return the other file on this machine that last ticked under this payload's name, if there is one."""
    own = loaded.identity
    if own.name is None or loaded.payload is None:
        return None
    last = store.identity(own.id)
    return last if last and last.machine == own.machine and last.path != own.path else None


def is_namesake(last: LoopIdentity, loaded: LoadedPayload) -> bool:
    """Whether that file is still in use beside this one, and was not moved here or replaced by a deploy."""
    return last.given_path != loaded.identity.given_path and os.path.exists(last.path)


def _is_same_place(earlier: LoopIdentity, loaded: LoadedPayload) -> bool:
    """Whether that loop's file is this one, or lies where this one works and in no repository nested there."""
    cwd = os.path.realpath(loaded.require_payload().cwd)
    is_inside = earlier.path.startswith(os.path.join(cwd, ""))
    is_same_repository = git_root_of(os.path.dirname(earlier.path)) == git_root_of(cwd)
    return earlier.path == loaded.identity.path or (is_inside and is_same_repository)


def _with_same_values(store: Store, loaded: LoadedPayload) -> list[LoopIdentity]:
    """Return the loops with this request's values. Stored values are masked, so they are compared through the id."""
    return [other for other in store.identities() if loaded.request.loop_id(other.path, other.name) == other.id]


def _has_text(store: Store, identity: LoopIdentity, payload: Payload) -> bool:
    loop = store.find(identity.id)
    return loop is not None and loop.text == digest(payload.source.text)
