"""What surrounds a tick: the store, the lock, what a killed tick left, and the notices and ping at its end."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from payloadlint.errors import InputError, Interrupted, LintError, ParkedError, QueryError, StateError
from payloadlint.loop import lineage
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.notifier import Notifier
from payloadlint.loop.policy import closing, transitions
from payloadlint.loop.policy.sending import Ending, TickOptions
from payloadlint.loop.request import LoadedPayload, Request
from payloadlint.loop.tick.stages import Announce, Tick
from payloadlint.store import location
from payloadlint.store.base import Access, Store
from payloadlint.store.opening import open_store
from payloadlint.store.schema import LoggedTick, Loop, Result
from payloadlint.system import context, signals

_RENDER_WAIT = 10


class TickSummary(NamedTuple):
    """What the command that asked for a tick gets back."""

    ending: Ending
    loop_id: str
    loop: Loop  # as the tick left it
    logged: LoggedTick | None = None
    messages: Sequence[str] = ()  # for stderr

    def how_to_restart(self) -> str:
        state = Result.DONE if self.ending.result is Result.DONE else Result.PARKED
        return f"{state} ({self.ending.reason}); `payloadlint resume {self.loop_id}` restarts it"


def _announce_nothing(cycle: int, stage: str) -> None:
    pass


def run(request: Request, agent: Sequence[str], options: TickOptions, announce: Announce | None = None) -> TickSummary:
    return _one_tick(request, options, announce or _announce_nothing, lambda tick: tick.run(agent))


def render(request: Request, deliver: Callable[[str], None], rehearse_in: Mapping[str, str] | None = None) -> Ending:
    """Hand the prompt to `deliver`, unless the loop is done. With an environment to rehearse in, no state changes."""
    options = TickOptions(render_only=True)
    if rehearse_in is None:
        summary = _one_tick(request, options, _announce_nothing, lambda tick: tick.render(deliver))
    else:
        from payloadlint.loop.tick.rehearsal import rehearse

        ending, loop_id, prompt = rehearse(request, rehearse_in, options)
        deliver(prompt)
        summary = TickSummary(ending, loop_id, Loop())
    if summary.ending.result is Result.BUSY:
        raise InputError(f"{request.path}: busy: {summary.ending.reason}")
    if summary.ending.result is Result.PARKED:
        raise ParkedError(f"{request.path} is {summary.how_to_restart()}")
    return summary.ending


def _one_tick(request: Request, options: TickOptions, announce: Announce, act: Callable[[Tick], Ending]) -> TickSummary:
    loaded = request.load()
    wait = _RENDER_WAIT if options.render_only else 0
    with location.scratch_folder(loaded.identity.id) as scratch:
        notifier = Notifier(loaded, scratch)
        try:
            with open_store(Access.CREATE) as store, _claimed(store, loaded, wait) as (ledger, busy):
                tick = Tick(loaded, ledger, scratch, options, announce)
                try:
                    if busy:
                        ending = _pass_busy(ledger, notifier, busy)
                    else:
                        _tidy_and_warn(loaded, ledger, scratch)
                        ending = _attempt(tick, act, ledger, notifier)
                except (InputError, LintError, QueryError, OSError):
                    notifier.ping(ledger, failed=True)
                    raise
                notifier.ping(ledger)
                return TickSummary(ending, ledger.identity.id, ledger.loop, tick.entry.logged, tick.messages)
        except StateError as error:
            notifier.report_lost_state(error)
            raise


@contextlib.contextmanager
def _claimed(store: Store, loaded: LoadedPayload, wait: float) -> Iterator[tuple[Ledger, str | None]]:
    """Give the loop under its lock, or else with the reason why it is busy."""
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
        # It is read first, since any change files the loop under this payload's path.
        last = lineage.last_identity(store, loaded)
        ledger = Ledger(store, identity)
        if last and lineage.is_namesake(last, loaded):
            sys.stderr.write(f"payloadlint: {last.path} has the name `{last.name}` too, so the two share one loop\n")
        if last:
            with ledger.change():
                ledger.loop = lineage.as_continued(ledger.loop, last, loaded)
        yield ledger, _settle_killed_tick(ledger) if locked else "another tick is running"


def _settle_killed_tick(ledger: Ledger) -> str | None:
    """Record the end of a tick that was killed. Return why the loop is busy, if its agent still runs."""
    pending = ledger.loop.pending
    if pending is None:
        return None
    from payloadlint.agents import lifetime

    if pending.agent and ledger.loop.clock >= pending.deadline:
        lifetime.end_orphan(pending.agent)
    if pending.agent and (orphan := lifetime.survivor(pending.agent)):
        return f"the agent of a killed tick still runs, as process {orphan}"
    with ledger.change():
        if not pending.verifying:
            ledger.amend(pending.log_number, result=Result.FAILED, reason=closing.KILLED)
        ledger.loop = closing.abandon(ledger.loop)
    return None


def _pass_busy(ledger: Ledger, notifier: Notifier, reason: str) -> Ending:
    with ledger.change():
        made_before = ledger.loop.notices_made
        ledger.log(LoggedTick(ledger.loop.clock, ledger.loop.cycle, Result.BUSY, reason))
        ledger.loop = transitions.found_busy(ledger.loop)
    # Otherwise the tick that holds the lock may be delivering them just now.
    if ledger.loop.notices_made > made_before or ledger.loop.notify_error:
        notifier.deliver(ledger)
    return Ending(Result.BUSY, reason)


def _attempt(tick: Tick, act: Callable[[Tick], Ending], ledger: Ledger, notifier: Notifier) -> Ending:
    """However the tick ends, that is recorded and the notices go out."""
    try:
        ending = act(tick)
    except (InputError, LintError, QueryError, Interrupted, OSError) as error:
        # A mistyped command must not leave a loop behind that fails for ever in `status`.
        if ledger.is_new and isinstance(error, InputError) and not tick.entry.logged:
            with ledger.store.transaction(ledger.identity.id):
                ledger.store.forget(ledger.identity.id)
        else:
            tick.record_failure(error)
            signals.check()
            notifier.deliver(ledger)
        raise
    notifier.deliver(ledger)
    return ending


def _tidy_and_warn(loaded: LoadedPayload, ledger: Ledger, scratch: str) -> None:
    """Clear away what killed ticks left, and warn if this tick's state is unlikely to last."""
    if ledger.loop.interrupted or ledger.loop.verification.due:
        location.remove_abandoned_scratch(ledger.identity.id, scratch)
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    if in_ci and ledger.is_new and not ledger.store.shared and loaded.payload and loaded.payload.kind == "monitor":
        sys.stderr.write(
            "payloadlint: this is a new loop on local state under CI. Unless the state folder is kept, it will not "
            f"remember this tick, and will never skip or park; set {location.URL_VARIABLE} to keep it in PostgreSQL\n"
        )
