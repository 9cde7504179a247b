"""A tick's surroundings: the store, the lock, what a killed tick left, and the notices and ping that end it."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence

from payloadlint.errors import InputError, Interrupted, LintError, ParkedError, QueryError, StateError
from payloadlint.loop import lineage
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.notifier import Notifier
from payloadlint.loop.policy import notices, transitions
from payloadlint.loop.policy.sending import TickOptions
from payloadlint.loop.request import LoadedPayload, Request
from payloadlint.loop.tick.stages import Ending, Tick
from payloadlint.store import location
from payloadlint.store.base import Access, Store
from payloadlint.store.model import LoggedTick, Result
from payloadlint.store.opening import open_store
from payloadlint.system import context, signals

_RENDER_WAIT = 10


def run(request: Request, agent: Sequence[str], force: bool) -> Ending:
    return _one_tick(request, 0, lambda tick: tick.run(agent, TickOptions(force)))


def render(request: Request, deliver: Callable[[str], None], rehearse_in: Mapping[str, str] | None = None) -> Ending:
    """With an environment to rehearse in, no state changes. A loop that is done delivers nothing."""
    if rehearse_in is None:
        ending = _one_tick(request, _RENDER_WAIT, lambda tick: tick.render(deliver))
    else:
        from payloadlint.loop.tick.rehearsal import rehearse

        decision, loop_id, prompt = rehearse(request, rehearse_in, TickOptions(render_only=True))
        deliver(prompt)
        ending = Ending(decision.result, decision.reason, loop_id=loop_id)
    if ending.result is Result.BUSY:
        raise InputError(f"{request.path}: busy: {ending.reason}")
    if ending.result is Result.PARKED:
        raise ParkedError(f"{request.path} is {ending.how_to_restart()}")
    return ending


def _one_tick(request: Request, wait: float, act: Callable[[Tick], Ending]) -> Ending:
    loaded = request.load()
    with location.scratch_folder(loaded.identity.id) as scratch:
        notifier = Notifier(loaded, scratch)
        try:
            with open_store(Access.CREATE) as store, _claimed(store, loaded, wait) as (ledger, busy):
                try:
                    ending = (
                        _pass_busy(ledger, notifier, busy) if busy else _attempt(loaded, ledger, notifier, scratch, act)
                    )
                except (InputError, LintError, QueryError, OSError):
                    notifier.ping(ledger, failed=True)
                    raise
                notifier.ping(ledger)
                return ending
        except StateError as error:
            notifier.report_lost_state(error)
            raise


@contextlib.contextmanager
def _claimed(store: Store, loaded: LoadedPayload, wait: float) -> Iterator[tuple[Ledger, str | None]]:
    """The loop under its lock, or with the reason why it is busy."""
    identity = lineage.identity_in(store, loaded)
    context.refuse_recursion(identity.id, loaded.request.path)
    with store.lock(identity.id, wait) as locked:
        if locked and (earlier := lineage.predecessor(store, loaded)):
            with store.lock(earlier.id, wait) as is_free:
                if not is_free:
                    yield Ledger(store, earlier), "another tick is running"
                    return
                lineage.take_over(store, earlier, loaded)
            if lineage.is_doubtful(earlier, loaded):
                sys.stderr.write(
                    f"payloadlint: this continues the loop of {earlier.path}, which had the same text and is gone. "
                    f"To start afresh: payloadlint forget {identity.id}\n"
                )
        ledger = Ledger(store, identity)
        yield ledger, _settle_killed_tick(ledger) if locked else "another tick is running"


def _settle_killed_tick(ledger: Ledger) -> str | None:
    """Close the books of a tick that was killed. Returns why the loop is busy, if its agent still runs."""
    pending = ledger.loop.pending
    if pending is None:
        return None
    from payloadlint.agents import lifetime

    if pending.agent and ledger.loop.clock >= pending.deadline:
        lifetime.end_orphan(pending.agent)
    if pending.agent and (orphan := lifetime.survivor(pending.agent)):
        return f"the agent of a killed tick still runs, as process {orphan}"
    with ledger.change():
        ledger.amend(pending.log_number, result=Result.FAILED, reason=transitions.KILLED)
        ledger.loop = transitions.settle_killed(ledger.loop)
    return None


def _pass_busy(ledger: Ledger, notifier: Notifier, reason: str) -> Ending:
    with ledger.change():
        ledger.log(LoggedTick(ledger.loop.clock, ledger.loop.cycle, Result.BUSY, reason))
        ledger.loop = transitions.found_busy(ledger.loop)
    if notice := notices.about_hanging(ledger.loop):
        notifier.send(notice, ledger)
    return Ending(Result.BUSY, reason)


def _attempt(
    loaded: LoadedPayload, ledger: Ledger, notifier: Notifier, scratch: str, act: Callable[[Tick], Ending]
) -> Ending:
    """However the tick ends, that is recorded and due notices go out."""
    _warn_of_passing_state(loaded, ledger)
    if last := lineage.last_identity(ledger.store, loaded):
        if lineage.is_namesake(last, loaded):
            sys.stderr.write(f"payloadlint: {last.path} has the name `{last.name}` too, so the two share one loop\n")
        with ledger.change():
            ledger.loop = lineage.as_continued(ledger.loop, last, loaded)
    if ledger.loop.interrupted:
        location.remove_abandoned_scratch(ledger.identity.id, scratch)
    tick = Tick(loaded, ledger, scratch)
    try:
        ending = act(tick)
    except (InputError, LintError, QueryError, Interrupted, OSError) as error:
        # A mistyped command must not leave a loop behind that fails for ever in `status`.
        if not (ledger.is_new and isinstance(error, InputError) and ledger.loop.pending is None):
            tick.record_failure(error)
            signals.check()
            notifier.send_due(ledger)
        raise
    notifier.send_due(ledger)
    return ending


def _warn_of_passing_state(loaded: LoadedPayload, ledger: Ledger) -> None:
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    if in_ci and ledger.is_new and not ledger.store.shared and loaded.payload and loaded.payload.kind == "monitor":
        sys.stderr.write(
            "payloadlint: this is a new loop on local state under CI. Unless the state folder is kept, it will not "
            f"remember this tick, and will never skip or park; set {location.URL_VARIABLE} to keep it in PostgreSQL\n"
        )
